name: kimi-k3
source: moonshotai/Kimi-K3
family: kimi_k3
vocab_size: 163840
hidden_size: 7168
layers: 93
context: 1048576
mla:
  heads: 96
  q_rank: 1536
  kv_rank: 512
  nope_dim: 128
  rope_dim: 64
  v_dim: 128
  gate: channel
  extra_weights:
  - {name: residual_norm, shape: [hidden_size], component: norm}
  - {name: residual_query, shape: [1, hidden_size]}
kda:
  heads: 96
  head_dim: 128
  full_rank_gate: true
  extra_weights:
  - {name: residual_norm, shape: [hidden_size], component: norm}
  - {name: residual_query, shape: [1, hidden_size]}
mlp:
  width: 33792
  extra_weights:
  - {name: residual_norm, shape: [hidden_size], component: norm}
  - {name: residual_query, shape: [1, hidden_size]}
moe:
  experts: 896
  top_k: 16
  width: 3072
  shared_width: 6144
  shared_follows_width: true
  latent_dim: 3584
  extra_weights:
  - {name: residual_norm, shape: [hidden_size], component: norm}
  - {name: residual_query, shape: [1, hidden_size]}
  - {name: latent_norm, shape: [3584], component: norm}
blocks:
  kda_dense: [kda, mlp]
  kda_sparse: [kda, moe]
  mla_sparse: [mla, moe]
first: [kda_dense, {kda_sparse: 2}]
pattern:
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
- {kda_sparse: 3}
- mla_sparse
- {kda_sparse: 3}
- mla_sparse
extra_weights:
- {name: residual_norm, shape: [hidden_size], component: norm}
- {name: residual_query, shape: [1, hidden_size]}
quantization:
  format: mxfp4
  targets: [Linear]
  ignore: ['re:.*self_attn.*', 're:.*shared_experts.*', 're:.*mlp\.(gate|up|gate_up|down)_proj.*',
    're:.*lm_head.*']
omitted: [vision]
