name: gemma3-1b
source: google/gemma-3-1b-it
family: gemma3_text
vocab_size: 262144
hidden_size: 1152
layers: 26
context: 32768
tie_embeddings: true
norm: centered_rms
attention:
  heads: 4
  kv_heads: 1
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 6912, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 512}}, mlp]
  global: [{attention: {rope: {base: 1000000}}}, mlp]
pattern: [{local: 5}, global]
