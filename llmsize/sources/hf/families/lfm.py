"""LFM 2 and 3: a short convolution in most layers, and attention in the rest."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    sparse_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, has, two_ropes
from llmsize.sources.hf.rope import rope_for
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import AnyPart, Block
from llmsize.specs.part import Norms
from llmsize.specs.recurrent import ShortConv
from llmsize.units import round_up


def read_lfm2(config: Config) -> Architecture:
    width = config.optional_size("block_ff_dim") or config.size("intermediate_size")
    if config.flag("block_auto_adjust_ff_dim"):
        width = 2 * width // 3
        if multiplier := config.number("block_ffn_dim_multiplier"):
            width = round_up(int(multiplier * width), config.size("block_multiple_of"))
    return Architecture(stack(config, _lfm2_mixers(config), Mlp(width=width)))


def read_lfm2_moe(config: Config) -> Architecture:
    feedforward = choose(sparse_layers(config, "num_dense_layers"), moe(config), mlp(config))
    return Architecture(stack(config, _lfm2_mixers(config), feedforward))


def _lfm2_mixers(config: Config) -> list[AnyPart]:
    recurrent = config.per_layer("layer_types", IS_RECURRENT)
    if not recurrent:
        full = config.indices("full_attn_idxs")
        recurrent = [full is not None and layer not in full for layer in range(config.layers)]
    attention = grouped_attention(config, bias=False, qk_norm="head")
    return choose(recurrent, _convolution(config), attention)


def read_lfm3(config: Config) -> Architecture:
    norms: Norms = "both" if config.flag("use_sandwich_norm") else "before"
    gate = config.flag("use_attention_gate") and "head"
    rope = rope_for(config, "full_attention")
    full = grouped_attention(config, qk_norm="head", gate=gate, norms=norms, rope=rope)
    local = windowed(config, full, rope=rope_for(config, "sliding_attention"))
    conv = _convolution(config).replace(norms=norms)
    kinds: dict[str, AnyPart] = {"conv": conv, "sliding_attention": local, "full_attention": full}
    period: Block = (local, conv, full, conv)
    usual = [conv, *(period[layer % 4] for layer in range(1, config.layers))]
    mixers = config.per_layer("layer_types", kinds) or usual
    return Architecture(stack(config, mixers, mlp(config, norms=norms)))


def _convolution(config: Config) -> ShortConv:
    return ShortConv(kernel=config.size("conv_L_cache"), bias=config.flag("conv_bias"))


_GGUF_KEYS: GgufKeys = {
    "conv_L_cache": "shortconv.l_cache",
    "conv_bias": has("shortconv.conv.bias"),
    "block_auto_adjust_ff_dim": False,
}


LFM2 = Family(
    types=("lfm2",),
    read=read_lfm2,
    aliases={"tie_word_embeddings": ("tie_embedding",)},
    gguf=Gguf(("lfm2",), _GGUF_KEYS),
    defaults={
        "vocab_size": 65_536,
        "hidden_size": 2560,
        "num_hidden_layers": 32,
        "max_position_embeddings": 128_000,
        "intermediate_size": 12_288,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "tie_word_embeddings": True,
        "conv_L_cache": 3,
        "block_multiple_of": 256,
        "block_ffn_dim_multiplier": 1,
        "block_auto_adjust_ff_dim": True,
        "rope_theta": 1_000_000,
    },
)


LFM2_MOE = Family(
    types=("lfm2_moe",),
    read=read_lfm2_moe,
    aliases=LFM2.aliases,
    gguf=Gguf(("lfm2moe",), _GGUF_KEYS),
    defaults={
        "vocab_size": 65_536,
        "hidden_size": 2048,
        "num_hidden_layers": 32,
        "max_position_embeddings": 128_000,
        "intermediate_size": 7168,
        "moe_intermediate_size": 1792,
        "tie_word_embeddings": True,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "conv_L_cache": 3,
        "num_dense_layers": 2,
        "num_experts_per_tok": 4,
        "num_experts": 32,
        "rope_theta": 1_000_000,
    },
)


LFM3 = Family(
    types=("lfm3",),
    read=read_lfm3,
    gguf=Gguf(
        ("lfm3",),
        {
            **_GGUF_KEYS,
            "use_sandwich_norm": has("post_ffw_norm"),
            "use_attention_gate": has("attn_gate"),
            "rope_parameters": two_ropes,
        },
    ),
    defaults={
        "vocab_size": 128_000,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 128_000,
        "intermediate_size": 7680,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "tie_word_embeddings": True,
        "conv_L_cache": 7,
        "sliding_window": 256,
        "use_sandwich_norm": True,
        "use_attention_gate": True,
        "rope_theta": 1_000_000,
        "rope_parameters": {
            "sliding_attention": {"rope_theta": 10_000},
            "full_attention": {
                "rope_type": "proportional",
                "rope_theta": 1_000_000,
                "partial_rotary_factor": 0.5,
            },
        },
    },
)
