"""Mellum 2: Qwen3 with experts, and a RoPE for each type of layer."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    mlp,
    moe,
    sparse_layers,
    stack,
    windows_by_layer_type,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, two_ropes


def read_mellum(config: Config) -> Architecture:
    mixers = windows_by_layer_type(config, [False] * config.layers, partial=True, qk_norm="head")
    return Architecture(
        stack(config, mixers, choose(sparse_layers(config), moe(config), mlp(config)))
    )


MELLUM = Family(
    types=("mellum",),
    read=read_mellum,
    gguf=Gguf(("mellum",), {"rope_parameters": two_ropes}),
    defaults={
        "vocab_size": 98_304,
        "hidden_size": 2304,
        "num_hidden_layers": 28,
        "max_position_embeddings": 131_072,
        "intermediate_size": 7168,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "sliding_window": 1024,
        "moe_intermediate_size": 896,
        "num_experts": 64,
        "num_experts_per_tok": 8,
        "rope_parameters": {
            "full_attention": {"rope_theta": 500_000},
            "sliding_attention": {"rope_theta": 10_000},
        },
    },
)
