name: gemma3-12b
source: google/gemma-3-12b-it
family: gemma3_text
vocab_size: 262208
hidden_size: 3840
layers: 48
context: 131072
tie_embeddings: true
norm: centered_rms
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
  - attention: {rope: {base: 1000000, scaling: {type: linear, factor: 8}}}
  - mlp
pattern: [{local: 5}, global]
extras: {vision: 421290864}
