name: qwen3-next-80b
source: Qwen/Qwen3-Next-80B-A3B-Instruct
vocab_size: 151936
hidden_size: 2048
layers: 48
context: 262144
norm: centered_rms
attention:
  heads: 16
  kv_heads: 2
  head_dim: 256
  qk_norm: head
  gate: true
deltanet:
  key_heads: 16
  value_heads: 32
  key_dim: 128
  value_dim: 128
  fused: true
moe:
  experts: 512
  top_k: 10
  width: 512
  shared_width: 512
  shared_gate: true
rope: {base: 10000000, fraction: 0.25}
blocks:
  deltanet: [deltanet, moe]
  global_rope: [attention, moe]
pattern: [{deltanet: 3}, global_rope]
