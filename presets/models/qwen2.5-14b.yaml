name: qwen2.5-14b
source: Qwen/Qwen2.5-14B
family: qwen2
vocab_size: 152064
hidden_size: 5120
layers: 48
context: 131072
attention: {heads: 40, kv_heads: 8, bias: qkv}
mlp: {width: 13824}
rope: {base: 1000000}
