vocab_size: 65536
hidden_size: 2048
layers: 16
context: 8192
tie_embeddings: true
attention: {heads: 16, kv_heads: 4}
mlp: {width: 7168}
rope: {base: 500000}
