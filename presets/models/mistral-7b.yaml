name: mistral-7b
source: mistralai/Mistral-7B-Instruct-v0.3
family: mistral
vocab_size: 32768
hidden_size: 4096
layers: 32
context: 32768
attention: {heads: 32, kv_heads: 8}
mlp: {width: 14336}
rope: {base: 1000000}
