name: llama3.2-1b
source: meta-llama/Llama-3.2-1B-Instruct
family: llama
vocab_size: 128256
hidden_size: 2048
layers: 16
context: 131072
tie_embeddings: true
attention: {heads: 32, kv_heads: 8, head_dim: 64}
mlp: {width: 8192}
rope:
  base: 500000
  scaling: {type: llama3, factor: 32, original_context: 8192}
