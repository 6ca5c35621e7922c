"""OLMo 1 to 3, and OLMoE. From OLMo 2, the norms come after each part."""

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
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import write_llama
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.rope import rope_for
from llmsize.sources.hf.writers import Keys, attention_keys, moe_keys
from llmsize.specs.model import Model


def read_olmo(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), mlp(config)), norm="plain")


def read_olmo2(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full", norms="after")
    return Architecture(stack(config, attention, mlp(config, norms="after")))


def read_olmo3(config: Config) -> Architecture:
    rope = rope_for(config, "full_attention")
    full = grouped_attention(config, qk_norm="full", norms="after", rope=rope)
    local = windowed(config, full, rope=rope_for(config, "sliding_attention"))
    mixers = choose(local_layers(config, all_but_every(config, 4)), local, full)
    return Architecture(stack(config, mixers, mlp(config, norms="after")))


def read_olmoe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full")
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def write_olmoe(model: Model) -> Keys:
    return attention_keys(model) | moe_keys(model, "intermediate_size")


OLMO = Family(
    types=("olmo",),
    read=read_olmo,
    write=write_llama,
    defaults={
        "vocab_size": 50_304,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
    },
)


OLMO2 = Family(
    types=("olmo2",),
    read=read_olmo2,
    write=write_llama,
    gguf=("olmo2",),
    defaults=OLMO.defaults,
)


OLMO3 = Family(
    types=("olmo3",),
    read=read_olmo3,
    defaults={**OLMO.defaults, "sliding_window": 4096, "rope_theta": 500_000},
)


OLMOE = Family(
    types=("olmoe",),
    read=read_olmoe,
    write=write_olmoe,
    defaults={
        "vocab_size": 50_304,
        "hidden_size": 2048,
        "num_hidden_layers": 16,
        "max_position_embeddings": 4096,
        "intermediate_size": 2048,
        "num_attention_heads": 16,
        "num_experts_per_tok": 8,
        "num_experts": 64,
    },
)
