name: gemma3-4b
source: google/gemma-3-4b-it
vocab_size: 262208
hidden_size: 2560
layers: 34
context: 131072
tie_embeddings: true
norm: centered_rms
attention:
  heads: 8
  kv_heads: 4
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 10240, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 1024}}, mlp]
  global:
  - attention: {rope: {base: 1000000, scaling: {type: linear, factor: 8}}}
  - mlp
pattern: [{local: 5}, global]
extras: {vision: 419816304}
