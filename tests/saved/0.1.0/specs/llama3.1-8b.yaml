name: llama3.1-8b
source: meta-llama/Llama-3.1-8B-Instruct
vocab_size: 128256
hidden_size: 4096
layers: 32
context: 131072
attention: {heads: 32, kv_heads: 8}
mlp: {width: 14336}
rope:
  base: 500000
  scaling: {type: llama3, factor: 8, original_context: 8192}
