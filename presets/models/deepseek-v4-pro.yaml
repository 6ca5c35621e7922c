name: deepseek-v4-pro
source: deepseek-ai/DeepSeek-V4-Pro
family: deepseek_v4
vocab_size: 129280
hidden_size: 7168
layers: 61
context: 1048576
compressed_attention:
  heads: 128
  head_dim: 512
  q_rank: 1536
  out_groups: 16
  out_rank: 1024
  window: 128
  ratio: 128
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
moe:
  experts: 384
  top_k: 6
  width: 3072
  shared_width: 3072
  shared_follows_width: true
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
rope:
  base: 160000
  dims: 64
  scaling: {type: yarn, factor: 16, original_context: 65536}
blocks:
  pool128: [compressed_attention, moe]
  pool4:
  - compressed_attention:
      ratio: 4
      overlap: true
      top_k: 1024
      indexer: {heads: 64, head_dim: 128}
  - moe
first: [pool128]
pattern: [pool128, pool4]
extra_weights:
- {name: stream_mix, shape: [4, 4 x hidden_size]}
- {name: stream_mix_bias, shape: [4]}
- {name: stream_mix_scale, shape: [1]}
quantization: [mxfp4, fp8-block]
omitted: [mtp]
