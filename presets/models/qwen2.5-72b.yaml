name: qwen2.5-72b
source: Qwen/Qwen2.5-72B
family: qwen2
vocab_size: 152064
hidden_size: 8192
layers: 80
context: 131072
attention: {heads: 64, kv_heads: 8, bias: qkv}
mlp: {width: 29568}
rope: {base: 1000000}
