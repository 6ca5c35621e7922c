name: gpt-oss-20b
source: openai/gpt-oss-20b
vocab_size: 201088
hidden_size: 2880
layers: 24
context: 131072
attention: {heads: 64, kv_heads: 8, head_dim: 64, bias: true, sinks: true}
moe:
  experts: 32
  top_k: 4
  width: 2880
  bias: true
  router_bias: true
rope:
  base: 150000
  scaling:
    type: yarn
    factor: 32
    original_context: 4096
    truncate: false
blocks:
  local: [{attention: {window: 128}}, moe]
  global: [attention, moe]
pattern: [local, global]
quantization:
  format: mxfp4
  ignore: [model.layers.*.self_attn, model.layers.*.mlp.router, model.embed_tokens,
    lm_head]
