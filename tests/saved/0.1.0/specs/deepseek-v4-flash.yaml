name: deepseek-v4-flash
source: deepseek-ai/DeepSeek-V4-Flash
vocab_size: 129280
hidden_size: 4096
layers: 43
context: 1048576
compressed_attention:
  heads: 64
  head_dim: 512
  q_rank: 1024
  out_groups: 8
  out_rank: 1024
  window: 128
  extra_weights:
  - {name: stream_mix, shape: [24, 16384]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
moe:
  experts: 256
  top_k: 6
  width: 2048
  shared_width: 2048
  extra_weights:
  - {name: stream_mix, shape: [24, 16384]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
rope:
  base: 160000
  dims: 64
  scaling: {type: yarn, factor: 16, original_context: 65536}
blocks:
  local: [{compressed_attention: {rope: {base: 10000, dims: 64}}}, moe]
  pool4:
  - compressed_attention:
      ratio: 4
      overlap: true
      top_k: 512
      indexer: {heads: 64, head_dim: 128}
  - moe
  pool128: [{compressed_attention: {ratio: 128}}, moe]
first: [{local: 2}]
pattern: [pool4, pool128]
extra_weights:
- {name: stream_mix, shape: [4, 16384]}
- {name: stream_mix_bias, shape: [4]}
- {name: stream_mix_scale, shape: [1]}
quantization: [mxfp4, fp8-block]
omitted: [mtp]
