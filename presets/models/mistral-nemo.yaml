name: mistral-nemo
source: mistralai/Mistral-Nemo-Instruct-2407
family: mistral
vocab_size: 131072
hidden_size: 5120
layers: 40
context: 131072
attention: {heads: 32, kv_heads: 8, head_dim: 128}
mlp: {width: 14336}
rope: {base: 1000000}
