name: glm5.3-flash
source: zai-org/GLM-5.3-Flash
family: glm5_next_text
vocab_size: 154880
hidden_size: 4096
layers: 45
context: 1048576
mla:
  heads: 64
  q_rank: 1536
  kv_rank: 512
  nope_dim: 256
  rope_dim: 0
  v_dim: 256
  top_k: 2048
  indexer: {heads: 32, head_dim: 128, pool: 4}
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
kda:
  heads: 64
  head_dim: 128
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
mlp:
  width: 12288
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
moe:
  experts: 288
  top_k: 8
  width: 2048
  shared_width: 2048
  shared_follows_width: true
  extra_weights:
  - {name: stream_mix, shape: [24, 4 x hidden_size]}
  - {name: stream_mix_bias, shape: [24]}
  - {name: stream_mix_scale, shape: [3]}
blocks:
  kda_dense: [kda, mlp]
  mla_indexer_sparse: [mla, moe]
  kda_sparse: [kda, moe]
first: [{kda_dense: 3}]
pattern: [mla_indexer_sparse, {kda_sparse: 3}]
quantization:
  format: fp8-block
  ignore: [lm_head, model.embed_tokens, router, weights_proj, 'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.b_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.f_a_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.f_b_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.g_a_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.g_b_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.k_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.o_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.q_proj',
    'model.layers.{0-2,4-6,8-10,12-14,16-18,20-22,24-26,28-30,32-34,36-38,40-42,44}.self_attn.v_proj',
    'model.layers.{3-45}.mlp.gate', 'model.layers.{3,7,11,15,19,23,27,31,35,39,43,45}.self_attn.indexer.index_kpool_compress_gate',
    'model.layers.{3,7,11,15,19,23,27,31,35,39,43,45}.self_attn.indexer.weights_proj',
    'model.layers.{3,7,11,15,19,23,27,31,35,39,43,45}.self_attn.indexer.wk', 'model.layers.{3,7,11,15,19,23,27,31,35,39,43,45}.self_attn.indexer.wq_b',
    'model.layers.{3,7,11,15,19,23,27,31,35,39,43,45}.self_attn.kv_b_proj']
omitted: [vision, mtp]
