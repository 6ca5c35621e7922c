name: llama3.2-3b
source: meta-llama/Llama-3.2-3B-Instruct
family: llama
vocab_size: 128256
hidden_size: 3072
layers: 28
context: 131072
tie_embeddings: true
attention: {heads: 24, kv_heads: 8, head_dim: 128}
mlp: {width: 8192}
rope:
  base: 500000
  scaling: {type: llama3, factor: 32, original_context: 8192}
