name: gemma4-e4b
source: google/gemma-4-E4B-it
vocab_size: 262144
hidden_size: 2560
layers: 42
context: 131072
tie_embeddings: true
logit_softcap: 30
attention:
  heads: 8
  kv_heads: 2
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 10240, norms: both}
layer_embedding: {width: 256, vocab_size: 262144, norms: after}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 512}}, mlp, layer_embedding]
  global:
  - attention:
      head_dim: 512
      rope: {base: 1000000, fraction: 0.25, proportional: true}
  - mlp
  - layer_embedding
  local_shared:
  - {attention: {window: 512, shared_kv: true}}
  - mlp
  - layer_embedding
  global_shared:
  - attention:
      head_dim: 512
      shared_kv: true
      rope: {base: 1000000, fraction: 0.25, proportional: true}
  - mlp
  - layer_embedding
first:
- {local: 5}
- global
- {local: 5}
- global
- {local: 5}
- global
- {local: 5}
- global
pattern: [{local_shared: 5}, global_shared]
extra_weights: [{name: layer_input_norm, shape: [256], component: norm}]
extras: {vision: 169330688}
omitted: [audio]
