name: llama3.1-405b
source: meta-llama/Llama-3.1-405B
family: llama
vocab_size: 128256
hidden_size: 16384
layers: 126
context: 131072
attention: {heads: 128, kv_heads: 8}
mlp: {width: 53248}
rope:
  base: 500000
  scaling: {type: llama3, factor: 8, original_context: 8192}
