"""Ling 1 and 2: grouped attention, and experts beside shared ones."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has
from llmsize.sources.hf.rope import read_rope


def read_bailing_moe(config: Config) -> Architecture:
    bias, rope = config.flag("use_bias"), read_rope(config, partial=True)
    if dims := config.optional_size("rotary_dim"):
        rope = rope.replace(fraction=1, dims=dims)
    attention = grouped_attention(
        config,
        bias=bias or (config.flag("use_qkv_bias") and "qkv"),
        qk_norm="head" if config.flag("use_qk_norm") else None,
        fused=True,
        rope=rope,
    )
    experts = moe_with_shared_experts(config, shared_bias=bias)
    if width := config.optional_size("moe_shared_expert_intermediate_size"):
        shared_width = width * config.count("n_shared_experts")
        experts = experts.replace(shared_width=shared_width, shared_follows_width=False)
    feedforward = choose(sparse_layers(config), experts, mlp(config, bias=bias))
    return Architecture(stack(config, attention, feedforward))


BAILING_MOE = Family(
    types=("bailing_moe",),
    read=read_bailing_moe,
    remote_code=True,
    gguf=Gguf(("bailingmoe", "bailingmoe2"), {"use_qkv_bias": has("attn_q.bias", "attn_qkv.bias")}),
    defaults={},
)
