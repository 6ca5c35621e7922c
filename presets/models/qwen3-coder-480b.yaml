name: qwen3-coder-480b
source: Qwen/Qwen3-Coder-480B-A35B-Instruct
family: qwen3_moe
vocab_size: 151936
hidden_size: 6144
layers: 62
context: 262144
attention: {heads: 96, kv_heads: 8, head_dim: 128, qk_norm: head}
moe: {experts: 160, top_k: 8, width: 2560}
rope: {base: 10000000}
