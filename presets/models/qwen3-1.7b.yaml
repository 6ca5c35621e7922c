name: qwen3-1.7b
source: Qwen/Qwen3-1.7B
family: qwen3
vocab_size: 151936
hidden_size: 2048
layers: 28
context: 40960
tie_embeddings: true
attention: {heads: 16, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 6144}
rope: {base: 1000000}
