name: smollm2-135m
source: HuggingFaceTB/SmolLM2-135M-Instruct
family: llama
vocab_size: 49152
hidden_size: 576
layers: 30
context: 8192
tie_embeddings: true
attention: {heads: 9, kv_heads: 3}
mlp: {width: 1536}
rope: {base: 100000}
