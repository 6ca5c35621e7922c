"""OLMo, dense, with experts and with DeltaNet. From OLMo 2, the norms come after each part."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    all_but_every,
    grouped_attention,
    mlp,
    moe,
    stack,
    windows_by_layer_type,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import write_llama
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, two_ropes
from llmsize.sources.hf.rope import read_rope, rope_section
from llmsize.sources.hf.writers import Keys, attention_keys, moe_keys
from llmsize.specs.model import Model
from llmsize.specs.recurrent import DeltaNet


def read_olmo(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), mlp(config)), norm="plain")


def read_olmo2(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full", norms="after")
    return Architecture(stack(config, attention, mlp(config, norms="after")))


def read_olmo3(config: Config) -> Architecture:
    mixers = windows_by_layer_type(config, all_but_every(config, 4), qk_norm="full", norms="after")
    return Architecture(stack(config, mixers, mlp(config, norms="after")))


def read_olmoe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full")
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def read_flex_olmo(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full", norms="after")
    return Architecture(stack(config, attention, moe(config, "intermediate_size", norms="after")))


def read_olmo_hybrid(config: Config) -> Architecture:
    """Its DeltaNet layers keep their norms before each part."""
    heads = config.size("num_attention_heads")
    key_heads = config.optional_size("linear_num_key_heads") or heads
    key_dim = config.optional_size("linear_key_head_dim") or 3 * config.hidden_size // (
        4 * key_heads
    )
    deltanet = DeltaNet(
        key_heads=key_heads,
        value_heads=config.optional_size("linear_num_value_heads") or heads,
        key_dim=key_dim,
        value_dim=config.optional_size("linear_value_head_dim") or 2 * key_dim,
        kernel=config.size("linear_conv_kernel_dim"),
    )
    # A base that is given as null turns RoPE off.
    holder = rope_section(config) if "rope_theta" in rope_section(config).data else config
    rope = None if holder.data.get("rope_theta", True) is None else read_rope(config)
    attention = grouped_attention(config, qk_norm="full", norms="after", rope=rope)
    usual = all_but_every(config, min(4, config.layers))
    linear, full = (deltanet, mlp(config)), (attention, mlp(config, norms="after"))
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or usual
    return Architecture([linear if is_recurrent else full for is_recurrent in recurrent])


def write_olmoe(model: Model) -> Keys:
    return attention_keys(model) | moe_keys(model, "intermediate_size")


OLMO = Family(
    types=("olmo",),
    read=read_olmo,
    writer=Writer(write_llama, "OlmoForCausalLM"),
    gguf=Gguf(("olmo",)),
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
    writer=Writer(write_llama, "Olmo2ForCausalLM"),
    gguf=Gguf(("olmo2",)),
    defaults=OLMO.defaults,
)


OLMO3 = Family(
    types=("olmo3",),
    read=read_olmo3,
    gguf=Gguf(
        ("olmo2",),
        {"rope_parameters": two_ropes},
        when=lambda file: file.settings.count("attention.sliding_window"),
    ),
    defaults={**OLMO.defaults, "sliding_window": 4096, "rope_theta": 500_000},
)


OLMOE = Family(
    types=("olmoe",),
    read=read_olmoe,
    writer=Writer(write_olmoe, "OlmoeForCausalLM"),
    gguf=Gguf(("olmoe",)),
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


FLEX_OLMO = Family(
    types=("flex_olmo",),
    read=read_flex_olmo,
    defaults={
        **OLMO.defaults,
        "vocab_size": 100_352,
        "max_position_embeddings": 4096,
        "num_experts": 7,
        "num_experts_per_tok": 5,
        "rope_theta": 500_000,
    },
)


OLMO_HYBRID = Family(
    types=("olmo_hybrid",),
    read=read_olmo_hybrid,
    defaults={
        "vocab_size": 100_352,
        "hidden_size": 3840,
        "num_hidden_layers": 32,
        "max_position_embeddings": 65_536,
        "intermediate_size": 11_008,
        "num_attention_heads": 30,
        "linear_conv_kernel_dim": 4,
    },
)
