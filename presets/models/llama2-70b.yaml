name: llama2-70b
source: meta-llama/Llama-2-70b-hf
family: llama
vocab_size: 32000
hidden_size: 8192
layers: 80
context: 4096
dtype: fp16
attention: {heads: 64, kv_heads: 8}
mlp: {width: 28672}
rope: {base: 10000}
