name: gpt2-xl
source: openai-community/gpt2-xl
family: gpt2
vocab_size: 50257
hidden_size: 1600
layers: 48
context: 1024
tie_embeddings: true
norm: layer
learned_positions: true
dtype: fp32
attention: {heads: 25, bias: true, fused: true}
mlp: {expand: 4, gated: false, bias: true}
