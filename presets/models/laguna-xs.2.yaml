name: laguna-xs.2
source: poolside/Laguna-XS.2
family: laguna
vocab_size: 100352
hidden_size: 2048
layers: 40
context: 262144
attention:
  heads: 48
  kv_heads: 8
  head_dim: 128
  qk_norm: head
  gate: head
mlp: {width: 8192}
moe:
  experts: 256
  top_k: 8
  width: 512
  shared_width: 512
  router_bias: true
rope:
  base: 500000
  fraction: 0.5
  scaling: {type: yarn, factor: 64, original_context: 4096, beta_fast: 64}
blocks:
  global_dense: [attention, mlp]
  local_sparse:
  - {attention: {heads: 64, window: 512, rope: {base: 10000}}}
  - moe
  global_sparse: [attention, moe]
first: [global_dense]
pattern: [{local_sparse: 3}, global_sparse]
