name: mixtral-8x7b
source: mistralai/Mixtral-8x7B-v0.1
family: mixtral
vocab_size: 32000
hidden_size: 4096
layers: 32
context: 32768
attention: {heads: 32, kv_heads: 8}
moe: {experts: 8, top_k: 2, width: 14336}
rope: {base: 1000000}
