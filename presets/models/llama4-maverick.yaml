name: llama4-maverick
source: meta-llama/Llama-4-Maverick-17B-128E-Instruct
family: llama4_text
vocab_size: 202048
hidden_size: 5120
layers: 48
context: 1048576
attention: {heads: 40, kv_heads: 8, head_dim: 128}
mlp: {width: 16384}
moe:
  experts: 128
  top_k: 1
  width: 8192
  shared_width: 8192
  shared_follows_width: true
rope: {base: 500000}
blocks:
  chunked_rope_dense: [{attention: {chunk: 8192}}, mlp]
  chunked_rope_sparse: [{attention: {chunk: 8192}}, moe]
  global_sparse: [{attention: {rope: null}}, moe]
pattern: [chunked_rope_dense, chunked_rope_sparse, chunked_rope_dense, global_sparse]
extras: {vision: 871932416}
