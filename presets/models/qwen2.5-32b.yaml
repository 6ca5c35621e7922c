name: qwen2.5-32b
source: Qwen/Qwen2.5-32B
family: qwen2
vocab_size: 152064
hidden_size: 5120
layers: 64
context: 131072
attention: {heads: 40, kv_heads: 8, bias: qkv}
mlp: {width: 27648}
rope: {base: 1000000}
