name: deepseek-v3.2
source: deepseek-ai/DeepSeek-V3.2
vocab_size: 129280
hidden_size: 7168
layers: 61
context: 163840
mla:
  heads: 128
  q_rank: 1536
  kv_rank: 512
  nope_dim: 128
  rope_dim: 64
  v_dim: 128
  top_k: 2048
  indexer: {heads: 64, head_dim: 128}
mlp: {width: 18432}
moe: {experts: 256, top_k: 8, width: 2048, shared_width: 2048}
rope:
  base: 10000
  scaling: {type: yarn, factor: 40, original_context: 4096}
blocks:
  dense: [mla, mlp]
  sparse: [mla, moe]
first: [{dense: 3}]
pattern: [sparse]
quantization: fp8-block
extras: {mtp_layers: 1}
