name: nemotron3-super
source: nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-BF16
vocab_size: 131072
hidden_size: 4096
layers: 88
context: 262144
attention: {heads: 32, kv_heads: 2, head_dim: 128}
mamba2: {heads: 128, head_dim: 64, state: 128, groups: 8}
moe:
  experts: 512
  top_k: 22
  width: 2688
  shared_width: 5376
  latent_dim: 1024
  gated: false
blocks:
  mamba2: [mamba2]
  sparse: [moe]
  global: [attention]
first: [mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global]
pattern: [sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global, sparse,
  mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2,
  global, sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse,
  mamba2, global, sparse, mamba2]
omitted: [mtp]
