name: mistral-small4
source: mistralai/Mistral-Small-4-119B-2603
family: mistral4
vocab_size: 131072
hidden_size: 4096
layers: 36
context: 1048576
mla:
  heads: 32
  q_rank: 1024
  kv_rank: 256
  nope_dim: 64
  rope_dim: 64
  v_dim: 128
moe:
  experts: 128
  top_k: 4
  width: 2048
  shared_width: 2048
  shared_follows_width: true
rope:
  base: 10000
  scaling: {type: yarn, factor: 128, original_context: 8192}
quantization: fp8-tensor
extras: {vision: 428472320}
