name: gemma4-31b
source: google/gemma-4-31B-it
family: gemma4_text
vocab_size: 262144
hidden_size: 5376
layers: 60
context: 262144
tie_embeddings: true
logit_softcap: 30
attention:
  heads: 32
  kv_heads: 16
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 21504, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 1024}}, mlp]
  global:
  - attention:
      kv_heads: 4
      head_dim: 512
      keys_as_values: true
      rope: {base: 1000000, fraction: 0.25, proportional: true}
  - mlp
pattern: [{local: 5}, global]
extras: {vision: 575741232}
