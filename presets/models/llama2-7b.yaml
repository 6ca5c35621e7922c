name: llama2-7b
source: meta-llama/Llama-2-7b-hf
family: llama
vocab_size: 32000
hidden_size: 4096
layers: 32
context: 4096
dtype: fp16
attention: {heads: 32, kv_heads: 32}
mlp: {width: 11008}
rope: {base: 10000}
