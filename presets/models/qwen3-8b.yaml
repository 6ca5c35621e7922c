name: qwen3-8b
source: Qwen/Qwen3-8B
family: qwen3
vocab_size: 151936
hidden_size: 4096
layers: 36
context: 40960
attention: {heads: 32, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 12288}
rope: {base: 1000000}
