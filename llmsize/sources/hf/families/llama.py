"""Llama, and the families that differ from it in a detail."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope

_USES_ROPE = {1: True, 0: False}


def llama(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, grouped_attention(config), feedforward))


def mistral(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False)
    local = local_layers(config, [True] * config.layers)
    mixers = choose(local, windowed(config, attention), attention)
    return Architecture(stack(config, mixers, mlp(config)))


def mixtral(config: Config) -> Architecture:
    attention = windowed(config, grouped_attention(config, bias=False))
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def granitemoe(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), moe(config, "intermediate_size")))


def seed_oss(config: Config) -> Architecture:
    qkv, out = config.flag("attention_bias"), config.flag("attention_out_bias")
    attention = grouped_attention(config, bias=qkv if qkv == out else "qkv" if qkv else "out")
    return Architecture(stack(config, attention, mlp(config, bias=config.flag("mlp_bias"))))


def smollm3(config: Config) -> Architecture:
    rotating = _rotating_layers(config)
    use_window = config.flag("use_sliding_window")
    local = local_layers(config, [use_window and not rotates for rotates in rotating])
    window = config.tokens("sliding_window") if use_window else None
    base = grouped_attention(config)
    kinds = {
        (is_local, rotates): base.replace(
            window=window if is_local else None, rope=base.rope if rotates else None
        )
        for is_local, rotates in set(zip(local, rotating, strict=True))
    }
    mixers = [kinds[kind] for kind in zip(local, rotating, strict=True)]
    return Architecture(stack(config, mixers, mlp(config, bias=config.flag("mlp_bias"))))


def llama4(config: Config) -> Architecture:
    rotating = _rotating_layers(config)
    meanings = {"chunked_attention": True, "full_attention": False}
    chunked = config.per_layer("layer_types", meanings) or rotating
    base = grouped_attention(config, rope=None)
    rotary = {"rope": read_rope(config), "qk_norm": "plain" if config.flag("use_qk_norm") else None}
    chunk = config.tokens("attention_chunk_size")
    kinds = {
        (is_chunked, rotates): base.replace(
            chunk=chunk if is_chunked else None, **(rotary if rotates else {})
        )
        for is_chunked, rotates in set(zip(chunked, rotating, strict=True))
    }
    mixers = [kinds[kind] for kind in zip(chunked, rotating, strict=True)]

    sparse = config.indices("moe_layers")
    if sparse is None:
        step = config.size("interleave_moe_layer_step")
        sparse = frozenset(range(step - 1, config.layers, step))
    experts = with_shared_experts(moe(config, "intermediate_size"))
    is_sparse = (layer in sparse for layer in range(config.layers))
    feedforward = choose(is_sparse, experts, mlp(config, "intermediate_size_mlp"))
    return Architecture(stack(config, mixers, feedforward))


def _rotating_layers(config: Config) -> list[bool]:
    """Despite its name, `no_rope_layers` has a 1 for each layer that does use RoPE."""
    listed = config.per_layer("no_rope_layers", _USES_ROPE)
    return listed or all_but_every(config, config.size("no_rope_layer_interval"))
