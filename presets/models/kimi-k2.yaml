name: kimi-k2
source: moonshotai/Kimi-K2-Instruct
family: kimi_k2
vocab_size: 163840
hidden_size: 7168
layers: 61
context: 131072
mla:
  heads: 64
  q_rank: 1536
  kv_rank: 512
  nope_dim: 128
  rope_dim: 64
  v_dim: 128
mlp: {width: 18432}
moe:
  experts: 384
  top_k: 8
  width: 2048
  shared_width: 2048
  shared_follows_width: true
rope:
  base: 50000
  scaling: {type: yarn, factor: 32, original_context: 4096, beta_fast: 1}
blocks:
  dense: [mla, mlp]
  sparse: [mla, moe]
first: [dense]
pattern: [sparse]
quantization: fp8-block
