name: qwen3.6-27b
source: Qwen/Qwen3.6-27B
family: qwen3_5_text
vocab_size: 248320
hidden_size: 5120
layers: 64
context: 262144
norm: centered_rms
attention:
  heads: 24
  kv_heads: 4
  head_dim: 256
  qk_norm: head
  gate: true
deltanet: {key_heads: 16, value_heads: 48, key_dim: 128, value_dim: 128}
mlp: {width: 17408}
rope: {base: 10000000, fraction: 0.25}
blocks:
  deltanet: [deltanet, mlp]
  global_rope: [attention, mlp]
pattern: [{deltanet: 3}, global_rope]
extras: {vision: 460730096, mtp_layers: 1}
