name: nemotron3-ultra
source: nvidia/NVIDIA-Nemotron-3-Ultra-550B-A55B-BF16
family: nemotron_h
vocab_size: 131072
hidden_size: 8192
layers: 108
context: 262144
attention: {heads: 64, kv_heads: 2, head_dim: 128}
mamba2: {heads: 256, head_dim: 64, state: 128, groups: 8}
moe:
  experts: 512
  top_k: 22
  width: 5120
  shared_width: 10240
  latent_dim: 2048
  gated: false
blocks:
  mamba2: [mamba2]
  sparse: [moe]
  global: [attention]
first: [mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global, sparse, mamba2,
  sparse, mamba2, sparse, mamba2, global]
pattern: [sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global, sparse,
  mamba2, sparse, mamba2, sparse, mamba2, global, sparse, mamba2, sparse, mamba2,
  sparse, mamba2, sparse, mamba2, global, sparse, mamba2, sparse, mamba2, sparse,
  mamba2, sparse, mamba2, global, sparse, mamba2, sparse, mamba2, sparse, mamba2,
  global, sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global,
  sparse, mamba2, sparse, mamba2, sparse, mamba2, sparse, mamba2, global, sparse,
  mamba2, sparse, mamba2, sparse, mamba2, global, sparse, mamba2, sparse, mamba2,
  sparse, mamba2, sparse, mamba2, global, sparse, mamba2]
omitted: [mtp]
