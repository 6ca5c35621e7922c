name: qwen3-vl-8b
source: Qwen/Qwen3-VL-8B-Instruct
family: qwen3_vl_text
vocab_size: 151936
hidden_size: 4096
layers: 36
context: 262144
attention: {heads: 32, kv_heads: 8, head_dim: 128, qk_norm: head}
mlp: {width: 12288}
rope: {base: 5000000}
extras: {vision: 576388336}
