name: gemma3-27b
source: google/gemma-3-27b-it
family: gemma3_text
vocab_size: 262208
hidden_size: 5376
layers: 62
context: 131072
tie_embeddings: true
norm: centered_rms
attention:
  heads: 32
  kv_heads: 16
  head_dim: 128
  qk_norm: head
  norms: both
mlp: {width: 21504, norms: both}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 1024}}, mlp]
  global:
  - attention: {rope: {base: 1000000, scaling: {type: linear, factor: 8}}}
  - mlp
pattern: [{local: 5}, global]
extras: {vision: 423060336}
