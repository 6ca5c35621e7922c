name: kimi-k2.6
source: moonshotai/Kimi-K2.6
family: kimi_k2
vocab_size: 163840
hidden_size: 7168
layers: 61
context: 262144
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
  scaling: {type: yarn, factor: 64, original_context: 4096}
blocks:
  dense: [mla, mlp]
  sparse: [mla, moe]
first: [dense]
pattern: [sparse]
quantization:
  format: int
  bits: 4
  group_size: 32
  targets: [Linear]
  ignore: ['re:.*self_attn.*', 're:.*shared_experts.*', 're:.*mlp\.(gate|up|gate_up|down)_proj.*',
    're:.*lm_head.*', 're:vision_tower.*', 're:mm_projector.*']
extras: {vision: 471143920}
