"""LFM 2: a short convolution in most layers, and attention in the rest."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import AnyPart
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
    convolution = ShortConv(kernel=config.size("conv_L_cache"), bias=config.flag("conv_bias"))
    return choose(recurrent, convolution, grouped_attention(config, bias=False, qk_norm="head"))


LFM2 = Family(
    types=("lfm2",),
    read=read_lfm2,
    gguf=("lfm2",),
    aliases={"tie_word_embeddings": ("tie_embedding",)},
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
