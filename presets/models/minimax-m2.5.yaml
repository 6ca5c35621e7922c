name: minimax-m2.5
source: MiniMaxAI/MiniMax-M2.5
family: minimax_m2
vocab_size: 200064
hidden_size: 3072
layers: 62
context: 196608
attention: {heads: 48, kv_heads: 8, head_dim: 128, qk_norm: full}
moe: {experts: 256, top_k: 8, width: 1536}
rope: {base: 5000000, dims: 64}
quantization: {format: fp8-block, ignore: [gate, lm_head]}
omitted: [mtp]
