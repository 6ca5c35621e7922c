"""Molmo: Qwen3's blocks, or OLMo 2's."""

from llmsize.sources.hf.builders import Architecture, choose, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.specs.part import Norms


def read_molmo(config: Config) -> Architecture:
    norms: Norms = "after" if config.flag("norm_after") else "before"
    scaled = grouped_attention(
        config,
        bias=config.flag("attention_bias") and "qkv",
        qk_norm="head" if config.text("qk_norm_type") == "qwen3" else "full",
        norms=norms,
    )
    unscaled = scaled.replace(rope=scaled.rope and scaled.rope.replace(scaling=None))
    listed = config.indices("rope_scaling_layers")
    is_scaled = [listed is None or layer in listed for layer in range(config.layers)]
    layers = stack(config, choose(is_scaled, scaled, unscaled), mlp(config, norms=norms))
    # The rows for image tokens are in the embedding, and not in the head.
    words, added = config.size("vocab_size"), config.count("additional_vocab_size")
    return Architecture(layers, vocab_size=words + added, head_outputs=words if added else None)


MOLMO2_TEXT = Family(
    types=("molmo2_text",),
    read=read_molmo,
    aliases={"attention_bias": ("qkv_bias",)},
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 4096,
        "num_hidden_layers": 36,
        "max_position_embeddings": 36_864,
        "intermediate_size": 12_288,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "additional_vocab_size": 128,
        "qk_norm_type": "qwen3",
    },
)


MOLMO3_TEXT = Family(
    types=("molmo3_text",),
    read=read_molmo,
    defaults={
        "vocab_size": 152_064,
        "hidden_size": 2560,
        "num_hidden_layers": 36,
        "max_position_embeddings": 16_384,
        "intermediate_size": 9728,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "qk_norm_type": "qwen3",
        "rope_theta": 5_000_000,
    },
)
