name: llama3-8b
source: meta-llama/Meta-Llama-3-8B-Instruct
family: llama
vocab_size: 128256
hidden_size: 4096
layers: 32
context: 8192
attention: {heads: 32, kv_heads: 8}
mlp: {width: 14336}
rope: {base: 500000}
