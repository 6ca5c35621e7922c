name: qwen3.6-35b-a3b
source: Qwen/Qwen3.6-35B-A3B
family: qwen3_5_moe_text
vocab_size: 248320
hidden_size: 2048
layers: 40
context: 262144
norm: centered_rms
attention:
  heads: 16
  kv_heads: 2
  head_dim: 256
  qk_norm: head
  gate: true
deltanet: {key_heads: 16, value_heads: 32, key_dim: 128, value_dim: 128}
moe:
  experts: 256
  top_k: 8
  width: 512
  shared_width: 512
  shared_gate: true
rope: {base: 10000000, fraction: 0.25}
blocks:
  deltanet: [deltanet, moe]
  global_rope: [attention, moe]
pattern: [{deltanet: 3}, global_rope]
extras: {vision: 446571248, mtp_layers: 1}
