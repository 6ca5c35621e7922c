name: qwen3-30b-a3b
source: Qwen/Qwen3-30B-A3B
family: qwen3_moe
vocab_size: 151936
hidden_size: 2048
layers: 48
context: 40960
attention: {heads: 32, kv_heads: 4, head_dim: 128, qk_norm: head}
moe: {experts: 128, top_k: 8, width: 768}
rope: {base: 1000000}
