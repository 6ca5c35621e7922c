"""Other families with grouped-query attention and a mixture of experts."""

from functools import cache

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    moe_with_shared_experts,
    sparse_layers,
    stack,
    windowed,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope, rope_for
from llmsize.specs.feedforward import Moe
from llmsize.units import parse_size

_SET = {1: True, 0: False}


def gpt_oss(config: Config) -> Architecture:
    attention = grouped_attention(config, sinks=True)
    local = local_layers(config, all_but_every(config, 2))
    experts = moe(config, "intermediate_size", bias=True, router_bias=True)
    return Architecture(
        stack(config, choose(local, windowed(config, attention), attention), experts)
    )


def glm4_moe(config: Config) -> Architecture:
    attention = grouped_attention(
        config,
        bias=config.flag("attention_bias") and "qkv",
        qk_norm="head" if config.flag("use_qk_norm") else None,
        rope=read_rope(config, partial=True),
    )
    feedforward = choose(sparse_layers(config), moe_with_shared_experts(config), mlp(config))
    return Architecture(stack(config, attention, feedforward), mtp_like_layer=-1)


def ernie4_5_moe(config: Config) -> Architecture:
    bias, period = config.flag("use_bias"), config.size("moe_layer_interval")
    to_the_end = config.raw("moe_layer_end_index") == -1
    last = config.layers if to_the_end else config.count("moe_layer_end_index")
    first = config.count("moe_layer_start_index")
    sparse = [
        first <= layer <= last and (layer + 1) % period == 0 for layer in range(config.layers)
    ]
    # Its router's balance bias is a parameter, where other families keep a buffer.
    experts = moe_with_shared_experts(config, shared_bias=bias, router_bias=True)
    feedforward = choose(sparse, experts, mlp(config, bias=bias))
    return Architecture(
        stack(config, grouped_attention(config, bias=bias), feedforward), head_bias=bias
    )


def hunyuan_v1_moe(config: Config) -> Architecture:
    for key, what in (("use_cla", "cross-layer attention"), ("use_mla", "Hunyuan with MLA")):
        if config.flag(key):
            raise config.unsupported(key, what)
    width = config.size("intermediate_size")

    @cache
    def experts(count: int, top_k: int) -> Moe:
        return with_shared_experts(Moe(experts=count, top_k=top_k, width=width))

    counts, top_ks = (_each_layer(config, key) for key in ("num_experts", "num_experts_per_tok"))
    attention = grouped_attention(config, qk_norm="head")
    return Architecture(stack(config, attention, list(map(experts, counts, top_ks))))


def minimax_m2(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    if rope.fraction == 1 and not config.has("partial_rotary_factor"):
        rope = rope.replace(dims=config.optional_size("rotary_dim"))
    attention = grouped_attention(config, bias=False, qk_norm="full", rope=rope)
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def mimo_v2_flash(config: Config) -> Architecture:
    full = grouped_attention(
        config,
        v_dim=config.size("v_head_dim"),
        bias=config.flag("attention_bias") and "qkv",
        rope=rope_for(config, "full_attention", partial=True),
    )
    # The older key leaves out the token's own position.
    behind = config.tokens("sliding_window_size")
    local = full.replace(
        kv_heads=config.optional_size("swa_num_key_value_heads") or 2 * full.kv_head_count,
        window=behind + 1 if behind else config.tokens("sliding_window"),
        sinks=True,
        rope=rope_for(config, "sliding_attention", "swa_rope_theta", partial=True),
    )
    usual = [False, *all_but_every(config, 6)[1:]]
    is_local = local_layers(config, config.per_layer("hybrid_layer_pattern", _SET) or usual)
    sparse = config.per_layer("moe_layer_freq", _SET) or sparse_layers(config)
    feedforward = choose(sparse, moe(config), mlp(config))
    return Architecture(stack(config, choose(is_local, local, full), feedforward))


def _each_layer(config: Config, key: str) -> list[int]:
    """A size that is given once, or once for each layer."""
    if not isinstance(config.raw(key), list):
        return [config.size(key)] * config.layers
    sizes = config.listed(key, parse_size) or []
    return config.per_layer(key, dict(zip(config.raw(key), sizes, strict=True))) or [
        config.size(key)
    ]
