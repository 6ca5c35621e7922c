name: llama4-scout
source: meta-llama/Llama-4-Scout-17B-16E-Instruct
vocab_size: 202048
hidden_size: 5120
layers: 48
context: 10485760
attention: {heads: 40, kv_heads: 8, head_dim: 128}
moe: {experts: 16, top_k: 1, width: 8192, shared_width: 8192}
rope:
  base: 500000
  scaling: {type: llama3, factor: 8, original_context: 8192}
blocks:
  chunked_rope: [{attention: {qk_norm: plain, chunk: 8192}}, moe]
  global: [{attention: {rope: null}}, moe]
pattern: [{chunked_rope: 3}, global]
extras: {vision: 871932416}
