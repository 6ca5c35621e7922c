name: glm4.7-flash
source: zai-org/GLM-4.7-Flash
family: glm4_moe_lite
vocab_size: 154880
hidden_size: 2048
layers: 47
context: 202752
mla:
  heads: 20
  q_rank: 768
  kv_rank: 512
  nope_dim: 192
  rope_dim: 64
  v_dim: 256
mlp: {width: 10240}
moe:
  experts: 64
  top_k: 4
  width: 1536
  shared_width: 1536
  shared_follows_width: true
rope: {base: 1000000}
blocks:
  dense: [mla, mlp]
  sparse: [mla, moe]
first: [dense]
pattern: [sparse]
extras: {mtp_layers: 1}
