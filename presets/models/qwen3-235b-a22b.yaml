name: qwen3-235b-a22b
source: Qwen/Qwen3-235B-A22B
family: qwen3_moe
vocab_size: 151936
hidden_size: 4096
layers: 94
context: 40960
attention: {heads: 64, kv_heads: 4, head_dim: 128, qk_norm: head}
moe: {experts: 128, top_k: 8, width: 1536}
rope: {base: 1000000}
