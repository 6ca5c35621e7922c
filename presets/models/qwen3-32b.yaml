name: qwen3-32b
source: Qwen/Qwen3-32B
family: qwen3
vocab_size: 151936
hidden_size: 5120
layers: 64
context: 40960
attention: {heads: 64, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 25600}
rope: {base: 1000000}
