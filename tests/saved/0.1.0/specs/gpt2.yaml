name: gpt2
source: openai-community/gpt2
vocab_size: 50257
hidden_size: 768
layers: 12
context: 1024
tie_embeddings: true
norm: layer
learned_positions: true
dtype: fp32
attention: {heads: 12, bias: true, fused: true}
mlp: {expand: 4, gated: false, bias: true}
