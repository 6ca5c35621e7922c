name: qwen2.5-7b
source: Qwen/Qwen2.5-7B-Instruct
family: qwen2
vocab_size: 152064
hidden_size: 3584
layers: 28
context: 32768
attention: {heads: 28, kv_heads: 4, bias: qkv}
mlp: {width: 18944}
rope: {base: 1000000}
