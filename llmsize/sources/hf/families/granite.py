"""Granite: Llama, with experts, and with Mamba 2 in most layers."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.families.mamba import expanded_mamba2_mixer
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.rope import read_rope


def read_granitemoe(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), moe(config, "intermediate_size")))


def read_granitemoehybrid(config: Config) -> Architecture:
    rope = read_rope(config) if config.text("position_embedding_type") == "rope" else None
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [True] * config.layers
    mixers = choose(recurrent, expanded_mamba2_mixer(config), grouped_attention(config, rope=rope))
    shared = "shared_intermediate_size"
    if not config.count("num_experts"):
        return Architecture(stack(config, mixers, mlp(config, shared, fused=True)))
    experts = moe(config, "intermediate_size", shared_width=config.count(shared))
    return Architecture(stack(config, mixers, experts))


GRANITE = Family(
    types=("granite",),
    read=read_llama,
    gguf=("granite",),
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
    },
)


GRANITEMOE = Family(
    types=("granitemoe",),
    read=read_granitemoe,
    gguf=("granitemoe",),
    defaults={**GRANITE.defaults, "num_experts": 8, "num_experts_per_tok": 2},
)


GRANITEMOEHYBRID = Family(
    types=("granitemoehybrid",),
    read=read_granitemoehybrid,
    defaults={
        **GRANITEMOE.defaults,
        "shared_intermediate_size": 1024,
        "mamba_n_heads": 128,
        "mamba_n_groups": 1,
        "mamba_d_state": 256,
        "mamba_d_conv": 4,
        "mamba_expand": 2,
        "mamba_conv_bias": True,
    },
)
