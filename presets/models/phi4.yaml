name: phi4
source: microsoft/phi-4
family: phi3
vocab_size: 100352
hidden_size: 5120
layers: 40
context: 16384
attention: {heads: 40, kv_heads: 10, fused: true}
mlp: {width: 17920, fused: true}
rope: {base: 250000}
