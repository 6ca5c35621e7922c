"""Laguna: gated attention, whose heads and RoPE differ from layer to layer."""

from functools import cache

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
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, two_ropes
from llmsize.units import parse_size


def read_laguna(config: Config) -> Architecture:
    usual = [False] * config.layers
    mixers = windows_by_layer_type(
        config, usual, partial=True, qk_norm="head", gate=head_or_channel_gate(config)
    )
    if heads := config.for_each_layer("num_attention_heads_per_layer", parse_size):
        with_heads = cache(lambda mixer, count: mixer.replace(heads=count))
        mixers = list(map(with_heads, mixers, heads))
    # Its router's balance bias is a parameter, where other families keep a buffer.
    shared_width = config.count("shared_expert_intermediate_size")
    experts = moe(config, shared_width=shared_width, router_bias=True)
    return Architecture(stack(config, mixers, choose(sparse_layers(config), experts, mlp(config))))


def head_or_channel_gate(config: Config) -> str:
    return "head" if config.raw("gating") in (True, "per-head") else "channel"


def has_gate_for_each_head(file: Converted) -> bool:
    return file.rows("attn_gate") < file.rows("attn_q")


def _gguf_layer_types(file: Converted) -> list[str]:
    """The order is fixed in llama.cpp's src/models/laguna.cpp."""
    has_window = file.settings.count("attention.sliding_window")
    return [
        "sliding_attention" if has_window and layer % 4 else "full_attention"
        for layer in range(file.layers)
    ]


_GGUF_KEYS: GgufKeys = {
    "gating": has_gate_for_each_head,
    "layer_types": _gguf_layer_types,
    "rope_parameters": two_ropes,
}


LAGUNA = Family(
    types=("laguna",),
    read=read_laguna,
    ignores=("mlp_only_layers",),
    gguf=Gguf(("laguna",), _GGUF_KEYS),
    defaults={
        "vocab_size": 100_352,
        "hidden_size": 2048,
        "num_hidden_layers": 40,
        "max_position_embeddings": 131_072,
        "intermediate_size": 8192,
        "num_attention_heads": 48,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "sliding_window": 512,
        "gating": True,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts": 256,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 1,
        "rope_parameters": {
            "full_attention": {"rope_theta": 500_000, "partial_rotary_factor": 0.5},
            "sliding_attention": {"rope_theta": 10_000, "partial_rotary_factor": 1},
        },
    },
)
