name: nemotron3-nano
source: nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16
family: nemotron_h
vocab_size: 131072
hidden_size: 2688
layers: 52
context: 262144
attention: {heads: 32, kv_heads: 2, head_dim: 128}
mamba2: {heads: 64, head_dim: 64, state: 128, groups: 8}
moe:
  experts: 128
  top_k: 6
  width: 1856
  shared_width: 3712
  gated: false
blocks:
  mamba2: [mamba2]
  sparse: [moe]
  global: [attention]
first: [mamba2, sparse, mamba2, sparse, mamba2, global, sparse, mamba2, sparse, mamba2,
  sparse, mamba2, global, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2, sparse, mamba2, sparse, mamba2, global, sparse, mamba2, sparse,
  mamba2, sparse, mamba2, global]
pattern: [sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2]
