name: qwen3-14b
source: Qwen/Qwen3-14B
family: qwen3
vocab_size: 151936
hidden_size: 5120
layers: 40
context: 40960
attention: {heads: 40, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 17408}
rope: {base: 1000000}
