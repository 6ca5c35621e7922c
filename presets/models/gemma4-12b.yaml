name: gemma4-12b
source: google/gemma-4-12B-it
family: gemma4_unified_text
vocab_size: 262144
hidden_size: 3840
layers: 48
context: 262144
tie_embeddings: true
logit_softcap: 30
attention:
  heads: 16
  kv_heads: 8
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 15360, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 1024}}, mlp]
  global:
  - attention:
      kv_heads: 1
      head_dim: 512
      keys_as_values: true
      rope: {base: 1000000, fraction: 0.25, proportional: true}
  - mlp
pattern: [{local: 5}, global]
omitted: [audio, vision]
