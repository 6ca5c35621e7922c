name: gemma4-26b-a4b
source: google/gemma-4-26B-A4B
vocab_size: 262144
hidden_size: 2816
layers: 30
context: 262144
tie_embeddings: true
logit_softcap: 30
attention:
  heads: 16
  kv_heads: 8
  head_dim: 256
  qk_norm: head
  norms: both
mlp: {width: 2112, norms: both}
moe:
  experts: 128
  top_k: 8
  width: 704
  norms: both
  parallel: true
  extra_weights:
  - {name: sum_norm, shape: [hidden_size], component: norm}
  - {name: router_scale, shape: [hidden_size], component: router}
  - {name: expert_scales, shape: [128], component: router}
rope: {base: 10000}
blocks:
  local: [{attention: {window: 1024}}, mlp, moe]
  global:
  - attention:
      kv_heads: 2
      head_dim: 512
      keys_as_values: true
      rope: {base: 1000000, fraction: 0.25, proportional: true}
  - mlp
  - moe
pattern: [{local: 5}, global]
extras: {vision: 572792112}
