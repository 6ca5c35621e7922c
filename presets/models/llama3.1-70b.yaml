name: llama3.1-70b
source: meta-llama/Llama-3.1-70B-Instruct
family: llama
vocab_size: 128256
hidden_size: 8192
layers: 80
context: 131072
attention: {heads: 64, kv_heads: 8}
mlp: {width: 28672}
rope:
  base: 500000
  scaling: {type: llama3, factor: 8, original_context: 8192}
