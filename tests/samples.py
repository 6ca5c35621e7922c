"""Llama 3 8B in both input formats, for tests to vary."""

LLAMA_TOTAL = 8_030_261_248

LLAMA_CONFIG = {
    "model_type": "llama",
    "vocab_size": 128256,
    "hidden_size": 4096,
    "num_hidden_layers": 32,
    "max_position_embeddings": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "rope_theta": 500000.0,
    "torch_dtype": "bfloat16",
}

LLAMA_SPEC = """\
name: sample
vocab_size: 128256
hidden_size: 4096
layers: 32
context: 8192
attention: {heads: 32, kv_heads: 8}
mlp: {width: 14336}
rope: {base: 500000}
"""
