"""Granite: Llama, with experts, with windows and sinks, or with Mamba 2 in most layers."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.families.mamba import MAMBA2_GGUF_KEYS, expanded_mamba2_mixer
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, has
from llmsize.sources.hf.rope import read_rope, with_layer_bases
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe


def read_granitemoe(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), moe(config, "intermediate_size")))


def read_granitemoehybrid(config: Config) -> Architecture:
    rope = read_rope(config) if config.text("position_embedding_type") == "rope" else None
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [True] * config.layers
    mixers = choose(recurrent, expanded_mamba2_mixer(config), grouped_attention(config, rope=rope))
    if not config.count("num_experts"):
        dense = mlp(config, "shared_intermediate_size", fused=True)
        return Architecture(stack(config, mixers, dense))
    return Architecture(stack(config, mixers, _experts(config)))


def read_granitemoeshared(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), _experts(config)))


def read_granite_swa(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, _windows_with_sinks(config), feedforward))


def read_granitemoe_swa(config: Config) -> Architecture:
    return Architecture(stack(config, _windows_with_sinks(config), _experts(config)))


def _windows_with_sinks(config: Config) -> list[Attention]:
    full = grouped_attention(config, sinks=True)
    local = windowed(config, full)
    is_local = local_layers(config, [layer % 4 != 0 for layer in range(config.layers)])
    return with_layer_bases(config, [local if one else full for one in is_local])


def _experts(config: Config) -> Moe:
    return moe(config, "intermediate_size", shared_width=config.count("shared_intermediate_size"))


def _gguf_shared_width(file: Converted) -> int:
    """With no routed experts, the shared one is written as a plain MLP."""
    return file.rows("ffn_up_shexp") or file.rows("ffn_up")


def _gguf_positions(file: Converted) -> str:
    """llama.cpp borrows this key as a switch for RoPE (src/models/granite-hybrid.cpp)."""
    return "nope" if file.settings.raw("rope.scaling.finetuned") is False else "rope"


def _gguf_layer_bases(file: Converted) -> list[float] | None:
    base, rotating = (
        file.settings.number("rope.freq_base"),
        file.settings.raw("attention.rope_pattern"),
    )
    return [base if one else 0 for one in rotating] if base and isinstance(rotating, list) else None


_GGUF_KEYS: GgufKeys = {"shared_intermediate_size": _gguf_shared_width}


GRANITE = Family(
    types=("granite",),
    read=read_llama,
    gguf=Gguf(("granite",)),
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
    gguf=Gguf(("granitemoe",)),
    defaults={**GRANITE.defaults, "num_experts": 8, "num_experts_per_tok": 2},
)


GRANITEMOEHYBRID = Family(
    types=("granitemoehybrid",),
    read=read_granitemoehybrid,
    gguf=Gguf(
        ("granitehybrid",),
        {**_GGUF_KEYS, **MAMBA2_GGUF_KEYS, "position_embedding_type": _gguf_positions},
    ),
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


GRANITEMOESHARED = Family(
    types=("granitemoeshared",),
    read=read_granitemoeshared,
    gguf=Gguf(("granitemoe",), _GGUF_KEYS, when=has("ffn_up_shexp")),
    defaults=GRANITEMOE.defaults,
)


GRANITE_SWA = Family(
    types=("granite_swa",),
    read=read_granite_swa,
    gguf=Gguf(("granite_swa",), {"layer_rope_theta": _gguf_layer_bases}),
    defaults={
        "vocab_size": 100_352,
        "hidden_size": 2560,
        "num_hidden_layers": 24,
        "max_position_embeddings": 8192,
        "intermediate_size": 8192,
        "num_attention_heads": 20,
        "num_key_value_heads": 4,
        "tie_word_embeddings": True,
        "sliding_window": 128,
    },
)


GRANITEMOE_SWA = Family(
    types=("granitemoe_swa",),
    read=read_granitemoe_swa,
    gguf=Gguf(
        ("granite_swa",),
        {**_GGUF_KEYS, "layer_rope_theta": _gguf_layer_bases},
        when=has("ffn_gate_inp"),
    ),
    defaults={**GRANITEMOE.defaults, "sliding_window": 128},
)


GRANITE_DOCLING_TEXT = Family(
    types=("granite_docling_text",),
    read=read_llama,
    defaults={
        "vocab_size": 133_800,
        "hidden_size": 1024,
        "num_hidden_layers": 28,
        "max_position_embeddings": 32_768,
        "intermediate_size": 2048,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "tie_word_embeddings": True,
    },
)


GRANITE4_VISION_TEXT = Family(
    types=("granite4_vision_text",),
    read=read_llama,
    defaults=GRANITE.defaults,
)
