name: kimi-linear-48b
source: moonshotai/Kimi-Linear-48B-A3B-Instruct
vocab_size: 163840
hidden_size: 2304
layers: 27
context: 1048576
mla:
  heads: 32
  kv_rank: 512
  nope_dim: 128
  rope_dim: 64
  v_dim: 128
kda: {heads: 32, head_dim: 128}
mlp: {width: 9216}
moe: {experts: 256, top_k: 8, width: 1024, shared_width: 1024}
blocks:
  kda_dense: [kda, mlp]
  kda_sparse: [kda, moe]
  mla_sparse: [mla, moe]
first: [kda_dense]
pattern:
- {kda_sparse: 2}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
