"""Solar Open: experts beside a shared one, in every layer."""

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    moe_with_shared_experts,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.rope import read_rope


def read_solar_open(config: Config) -> Architecture:
    bias, rope = config.flag("attention_bias") and "qkv", read_rope(config, partial=True)
    attention = grouped_attention(config, bias=bias, rope=rope)
    return Architecture(stack(config, attention, moe_with_shared_experts(config)))


SOLAR_OPEN = Family(
    types=("solar_open",),
    read=read_solar_open,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 196_608,
        "hidden_size": 4096,
        "num_hidden_layers": 48,
        "max_position_embeddings": 131_072,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "moe_intermediate_size": 1280,
        "num_experts_per_tok": 8,
        "n_shared_experts": 1,
        "num_experts": 128,
        "rope_theta": 1_000_000,
    },
)
