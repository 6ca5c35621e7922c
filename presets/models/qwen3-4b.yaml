name: qwen3-4b
source: Qwen/Qwen3-4B
family: qwen3
vocab_size: 151936
hidden_size: 2560
layers: 36
context: 40960
tie_embeddings: true
attention: {heads: 32, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 9728}
rope: {base: 1000000}
