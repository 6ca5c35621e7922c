name: minimax-m3
source: MiniMaxAI/MiniMax-M3
family: minimax_m3_vl_text
vocab_size: 200064
hidden_size: 6144
layers: 60
context: 1048576
norm: centered_rms
attention: {heads: 64, kv_heads: 4, head_dim: 128, qk_norm: head}
mlp: {width: 12288}
moe: {experts: 128, top_k: 4, width: 3072, shared_width: 3072}
rope: {base: 5000000, fraction: 0.5}
blocks:
  dense: [attention, mlp]
  indexer_sparse:
  - {attention: {top_k: 2048, indexer: {heads: 4, head_dim: 128}}}
  - moe
first: [{dense: 3}]
pattern: [indexer_sparse]
omitted: [vision, mtp]
