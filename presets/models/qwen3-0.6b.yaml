name: qwen3-0.6b
source: Qwen/Qwen3-0.6B
family: qwen3
vocab_size: 151936
hidden_size: 1024
layers: 28
context: 40960
tie_embeddings: true
attention: {heads: 16, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 3072}
rope: {base: 1000000}
