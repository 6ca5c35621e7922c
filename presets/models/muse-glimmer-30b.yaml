name: muse-glimmer-30b
source: meta-models/Muse-Glimmer-30B
family: muse_glimmer_text
vocab_size: 202048
hidden_size: 6656
layers: 52
context: 131072
norm: centered_rms
logit_softcap: 20
attention:
  heads: 32
  kv_heads: 2
  head_dim: 128
  qk_norm: plain
  gate: channel
  norms: both
mlp: {width: 19968, norms: both}
rope: {base: 500000}
blocks:
  local_rope: [{attention: {window: 2048}}, mlp]
  global: [{attention: {rope: null}}, mlp]
pattern: [{local_rope: 3}, global]
omitted: [vision]
