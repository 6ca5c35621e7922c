name: mistral-small3.1
source: mistralai/Mistral-Small-3.1-24B-Instruct-2503
family: mistral
vocab_size: 131072
hidden_size: 5120
layers: 40
context: 131072
attention: {heads: 32, kv_heads: 8, head_dim: 128}
mlp: {width: 32768}
rope: {base: 1000000000}
extras: {vision: 438958080}
