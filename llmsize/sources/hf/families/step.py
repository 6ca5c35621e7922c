"""Step 3.5 and 3.7: gated attention, with more heads in the layers that have a window."""

from functools import cache
from typing import Any

from llmsize.sources.hf.builders import (
    IS_SET,
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    sparse_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.laguna import has_gate_for_each_head, head_or_channel_gate
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, rows, two_ropes
from llmsize.sources.hf.rope import rope_for, rope_from, rope_section
from llmsize.specs.attention import Attention
from llmsize.specs.rope import Rope
from llmsize.units import parse_positive, parse_size


def read_step3p5(config: Config) -> Architecture:
    is_local = list(local_layers(config, [False] * config.layers))
    full = grouped_attention(config, qk_norm="head", gate=head_or_channel_gate(config), rope=None)
    local_heads = config.optional_size("num_sliding_attention_heads") or config.section(
        "attention_other_setting"
    ).optional_size("num_attention_heads")

    @cache
    def attention(has_window: bool) -> Attention:
        rope = _rope(config, is_local.index(has_window), has_window)
        if has_window:
            return windowed(config, full, heads=local_heads or full.heads, rope=rope)
        return full.replace(rope=rope)

    bias = config.flag("mlp_bias")
    experts = moe(config, shared_width=config.count("share_expert_dim"), shared_bias=bias)
    feedforward = choose(_sparse_layers(config), experts, mlp(config, bias=bias))
    layers = stack(config, list(map(attention, is_local)), feedforward)
    return Architecture(layers, norm="centered_rms")


def _rope(config: Config, layer: int, has_window: bool) -> Rope:
    """Published configs list a base and a rotating share for each layer, alike within a type."""
    layer_type = "sliding_attention" if has_window else "full_attention"
    section = rope_section(config)
    if section.raw(layer_type):
        return rope_for(config, layer_type, partial=True)
    listed = {
        "rope_theta": config.for_each_layer("rope_theta", parse_positive),
        "partial_rotary_factor": config.for_each_layer("partial_rotary_factors", parse_positive),
    }
    settings = {key: values[layer] for key, values in listed.items() if values}
    settings |= {} if has_window else section.data
    return rope_from(config, Config(settings, path=section.path), partial=True)


def _sparse_layers(config: Config) -> list[bool]:
    key = "moe_layers_enum"
    if config.raw("mlp_layer_types") or config.raw(key) is None:
        return config.per_layer("moe_layer_freq", IS_SET) or sparse_layers(config)
    sparse = config.optional(key, _parse_layers) or ()
    return [layer in sparse for layer in range(config.layers)]


def _parse_layers(value: object) -> set[int]:
    """A list, or its numbers joined by commas."""
    entries = value if isinstance(value, list) else filter(str.strip, str(value).split(","))
    return {parse_size(entry, minimum=0) for entry in entries}


def _gguf_ropes(file: Converted) -> dict[str, Any]:
    """llama.cpp rotates half of a head in full attention (src/models/step35.cpp). The divisors are
    for those layers, and older files have a whole head's, of which it uses half."""
    ropes = two_ropes(file)
    full = ropes["full_attention"] | {"partial_rotary_factor": 0.5}
    for key in full.keys() & {"short_factor", "long_factor"}:
        full[key] = full[key][: file.head_size() // 4]
    return ropes | {"full_attention": full}


_GGUF_KEYS: GgufKeys = {
    "gating": has_gate_for_each_head,
    "share_expert_dim": rows("ffn_up_shexp"),
    "rope_parameters": _gguf_ropes,
}


STEP3P5 = Family(
    types=("step3p5",),
    read=read_step3p5,
    aliases={
        "num_key_value_heads": ("num_attention_groups",),
        "num_experts": ("n_routed_experts", "moe_num_experts"),
        "num_experts_per_tok": ("moe_top_k",),
        "share_expert_dim": ("share_expert_dims",),
    },
    gguf=Gguf(("step35",), _GGUF_KEYS),
    defaults={
        "vocab_size": 128_815,
        "hidden_size": 4096,
        "num_hidden_layers": 45,
        "max_position_embeddings": 128_000,
        "intermediate_size": 11_264,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "gating": True,
        "moe_intermediate_size": 1280,
        "share_expert_dim": 1280,
        "num_experts": 288,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 3,
    },
)


STEP3P7 = Wrapper(types=("step3p7",), text=STEP3P5)
