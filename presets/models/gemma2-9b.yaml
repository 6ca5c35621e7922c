name: gemma2-9b
source: google/gemma-2-9b
family: gemma2
vocab_size: 256000
hidden_size: 3584
layers: 42
context: 8192
tie_embeddings: true
norm: centered_rms
logit_softcap: 30
dtype: fp32
attention:
  heads: 16
  kv_heads: 8
  head_dim: 256
  softcap: 50
  norms: both
mlp: {width: 14336, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 4096}}, mlp]
  global: [attention, mlp]
pattern: [local, global]
