name: qwen3.5-122b-a10b
source: Qwen/Qwen3.5-122B-A10B
family: qwen3_5_moe_text
vocab_size: 248320
hidden_size: 3072
layers: 48
context: 262144
norm: centered_rms
attention:
  heads: 32
  kv_heads: 2
  head_dim: 256
  qk_norm: head
  gate: true
deltanet: {key_heads: 16, value_heads: 64, key_dim: 128, value_dim: 128}
moe:
  experts: 256
  top_k: 8
  width: 1024
  shared_width: 1024
  shared_gate: true
rope: {base: 10000000, fraction: 0.25}
blocks:
  deltanet: [deltanet, moe]
  global_rope: [attention, moe]
pattern: [{deltanet: 3}, global_rope]
extras: {vision: 451290864, mtp_layers: 1}
