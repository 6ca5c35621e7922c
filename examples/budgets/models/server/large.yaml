vocab_size: 131072
hidden_size: 4096
layers: 32
context: 32768
attention: {heads: 32, kv_heads: 8}
mlp: {width: 14848}
rope: {base: 1000000}
