name: glm4.5-air
source: zai-org/GLM-4.5-Air
family: glm4_moe
vocab_size: 151552
hidden_size: 4096
layers: 46
context: 131072
attention: {heads: 96, kv_heads: 8, head_dim: 128, bias: qkv}
mlp: {width: 10944}
moe:
  experts: 128
  top_k: 8
  width: 1408
  shared_width: 1408
  shared_follows_width: true
rope: {base: 1000000, fraction: 0.5}
blocks:
  dense: [attention, mlp]
  sparse: [attention, moe]
first: [dense]
pattern: [sparse]
extras: {mtp_layers: 1}
