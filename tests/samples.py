"""Llama 3 8B in several input formats, and Pythia 70M, for tests to vary."""

from llmsize.sources.presets import preset_files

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

META_PARAMS = {
    "dim": 4096,
    "n_layers": 32,
    "n_heads": 32,
    "n_kv_heads": 8,
    "vocab_size": 128256,
    "multiple_of": 1024,
    "ffn_dim_multiplier": 1.3,
    "norm_eps": 1e-05,
    "rope_theta": 500000.0,
}

_SHAPE = {key: value for key, value in LLAMA_CONFIG.items() if key != "model_type"}
NANOTRON = {
    "model": {"dtype": "bfloat16", "model_config": _SHAPE | {"is_llama_config": True}},
    "parallelism": {"tp": 2},
}

LITGPT = {
    "name": "Llama-3-8B",
    **{"block_size": 8192, "n_layer": 32, "n_embd": 4096, "n_head": 32, "n_query_groups": 8},
    **{"vocab_size": 128_000, "padded_vocab_size": 128_256, "intermediate_size": 14_336},
    **{"bias": False, "parallel_residual": False, "rotary_percentage": 1.0, "rope_base": 500_000},
    **{"norm_class_name": "RMSNorm", "mlp_class_name": "LLaMAMLP"},
}
NEOX_LLAMA = {
    **{"num_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_kv_heads": 8},
    **{"seq_length": 8192, "pos_emb": "rotary", "rotary_emb_base": 500_000, "norm": "rmsnorm"},
    **{"activation": "swiglu", "intermediate_size": 43_008, "no_weight_tying": True},
    **{"use_bias_in_attn_linear": False, "use_bias_in_mlp": False, "padded_vocab_size": 128_256},
}

# Pythia 70M, whose tokenizer has 50,277 tokens.
NEOX_PYTHIA = {
    "num_layers": 6,
    "hidden_size": 512,
    "num_attention_heads": 8,
    "max_position_embeddings": 2048,
    "pos_emb": "rotary",
    "rotary_pct": 0.25,
    "no_weight_tying": True,
    "gpt_j_residual": True,
    "tokenizer_type": "HFTokenizer",
}

UNWRITTEN_PRESETS = {"glm5.3-flash", "kimi-k3", "laguna-xs.2", "minimax-m3", "muse-glimmer-30b"}
WRITTEN_PRESETS = [name for name in preset_files() if name not in UNWRITTEN_PRESETS]
