"""BLOOM and MPT, which have ALiBi in place of RoPE."""

from llmsize.sources.hf.builders import Architecture, multi_head_attention, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.feedforward import Mlp


def read_bloom(config: Config) -> Architecture:
    attention = multi_head_attention(config, bias=True, fused=True)
    layers = stack(config, attention, Mlp(expand=4, gated=False, bias=True))
    return Architecture(layers, norm="layer", embedding_norm=True)


def read_mpt(config: Config) -> Architecture:
    options = config.section("attn_config", {"alibi": True, "attn_type": "multihead_attention"})
    usual = options.flag("alibi") and options.text("attn_type") == "multihead_attention"
    if not usual or options.flag("qk_ln"):
        raise config.unsupported("attn_config", "MPT with other than plain ALiBi attention")
    if not config.flag("no_bias"):
        raise config.unsupported("no_bias", "MPT with biases")
    feedforward = Mlp(expand=config.number("expansion_ratio") or 4, gated=False)
    layers = stack(config, multi_head_attention(config, fused=True), feedforward)
    return Architecture(layers, norm="layer_no_bias")


BLOOM = Family(
    types=("bloom",),
    read=read_bloom,
    gguf=Gguf(("bloom",)),
    defaults={
        "vocab_size": 250_880,
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 8,
        "tie_word_embeddings": True,
    },
)


MPT = Family(
    types=("mpt",),
    read=read_mpt,
    gguf=Gguf(
        ("mpt",),
        {
            "expansion_ratio": lambda file: (
                file.settings.size("feed_forward_length") / file.settings.size("embedding_length")
            ),
            "no_bias": lambda file: not file.has("attn_qkv.bias"),
        },
    ),
    defaults={
        "vocab_size": 50_368,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 2048,
        "num_attention_heads": 16,
        "expansion_ratio": 4,
        "no_bias": True,
        "tie_word_embeddings": True,
    },
)
