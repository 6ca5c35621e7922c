name: glm5.3
source: zai-org/GLM-5.3
family: glm_moe_dsa
vocab_size: 154880
hidden_size: 6144
layers: 78
context: 1048576
mla:
  heads: 64
  q_rank: 2048
  kv_rank: 512
  nope_dim: 192
  rope_dim: 64
  v_dim: 256
  top_k: 2048
mlp: {width: 12288}
moe:
  experts: 256
  top_k: 8
  width: 2048
  shared_width: 2048
  shared_follows_width: true
rope: {base: 8000000}
blocks:
  indexer_dense: [{mla: {indexer: {heads: 32, head_dim: 128}}}, mlp]
  sparse: [mla, moe]
  indexer_sparse: [{mla: {indexer: {heads: 32, head_dim: 128}}}, moe]
first: [{indexer_dense: 3}]
pattern: [{sparse: 3}, indexer_sparse]
extras: {mtp_layers: 1, mtp_block: indexer_sparse}
