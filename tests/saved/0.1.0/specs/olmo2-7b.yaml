name: olmo2-7b
source: allenai/OLMo-2-1124-7B
vocab_size: 100352
hidden_size: 4096
layers: 32
context: 4096
dtype: fp32
attention: {heads: 32, kv_heads: 32, qk_norm: full, norms: after}
mlp: {width: 11008, norms: after}
rope: {base: 500000}
