"""Hunyuan, whose layers may each have their own number of experts."""

from functools import cache

from llmsize.sources.hf.builders import Architecture, grouped_attention, stack, with_shared_experts
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.specs.feedforward import Moe
from llmsize.units import parse_size


def read_hunyuan_v1_moe(config: Config) -> Architecture:
    for key, what in (("use_cla", "cross-layer attention"), ("use_mla", "Hunyuan with MLA")):
        if config.flag(key):
            raise config.unsupported(key, what)
    width = config.size("intermediate_size")

    @cache
    def experts(count: int, top_k: int) -> Moe:
        return with_shared_experts(Moe(experts=count, top_k=top_k, width=width))

    counts, top_ks = (
        _size_of_each_layer(config, key) for key in ("num_experts", "num_experts_per_tok")
    )
    attention = grouped_attention(config, qk_norm="head")
    return Architecture(stack(config, attention, list(map(experts, counts, top_ks))))


def _size_of_each_layer(config: Config, key: str) -> list[int]:
    """A size that is given once, or once for each layer."""
    if not isinstance(config.raw(key), list):
        return [config.size(key)] * config.layers
    sizes = config.listed(key, parse_size) or []
    return config.per_layer(key, dict(zip(config.raw(key), sizes, strict=True))) or [
        config.size(key)
    ]


HUNYUAN_V1_MOE = Family(
    types=("hunyuan_v1_moe",),
    read=read_hunyuan_v1_moe,
    aliases={"num_experts_per_tok": ("moe_topk",)},
    defaults={
        "vocab_size": 290_943,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
        "num_experts": 1,
        "num_experts_per_tok": 1,
    },
)
