name: deepseek-v2-lite
source: deepseek-ai/DeepSeek-V2-Lite
family: deepseek_v2
vocab_size: 102400
hidden_size: 2048
layers: 27
context: 163840
mla:
  heads: 16
  kv_rank: 512
  nope_dim: 128
  rope_dim: 64
  v_dim: 128
mlp: {width: 10944}
moe:
  experts: 64
  top_k: 6
  width: 1408
  shared_width: 2816
  shared_follows_width: true
rope:
  base: 10000
  scaling: {type: yarn, factor: 40, original_context: 4096}
blocks:
  dense: [mla, mlp]
  sparse: [mla, moe]
first: [dense]
pattern: [sparse]
