name: qwen2.5-0.5b
source: Qwen/Qwen2.5-0.5B
family: qwen2
vocab_size: 151936
hidden_size: 896
layers: 24
context: 32768
tie_embeddings: true
attention: {heads: 14, kv_heads: 2, bias: qkv}
mlp: {width: 4864}
rope: {base: 1000000}
