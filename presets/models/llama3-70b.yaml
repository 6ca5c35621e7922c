name: llama3-70b
source: meta-llama/Meta-Llama-3-70B-Instruct
family: llama
vocab_size: 128256
hidden_size: 8192
layers: 80
context: 8192
attention: {heads: 64, kv_heads: 8}
mlp: {width: 28672}
rope: {base: 500000}
