name: falcon-7b
source: tiiuae/falcon-7b
vocab_size: 65024
hidden_size: 4544
layers: 32
context: 2048
tie_embeddings: true
norm: layer
attention: {heads: 71, kv_heads: 1, fused: true}
mlp: {expand: 4, gated: false, norms: none, parallel: true}
rope: {base: 10000}
