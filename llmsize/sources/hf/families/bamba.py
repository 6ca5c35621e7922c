"""Bamba: Mamba 2, with attention in a few layers."""

from llmsize.sources.hf.builders import Architecture, choose, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.mamba import MAMBA2_GGUF_KEYS, expanded_mamba2_mixer
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, rotary_fraction
from llmsize.sources.hf.rope import read_rope


def read_bamba(config: Config) -> Architecture:
    attending = config.indices("attn_layer_indices") or ()
    attention = grouped_attention(config, rope=read_rope(config, partial=True))
    is_attention = (layer in attending for layer in range(config.layers))
    mixers = choose(is_attention, attention, expanded_mamba2_mixer(config))
    return Architecture(stack(config, mixers, mlp(config, bias=config.flag("mlp_bias"))))


def _is_bamba(file: Converted) -> bool:
    """It shares Granite's architecture, and rotates only a part of each head."""
    return file.settings.flag("rope.scaling.finetuned") and rotary_fraction(file) < 1


_GGUF_KEYS: GgufKeys = {
    **MAMBA2_GGUF_KEYS,
    "attn_layer_indices": lambda file: list(file.shapes.get("attn_output", ())),
}


BAMBA = Family(
    types=("bamba",),
    read=read_bamba,
    gguf=Gguf(("granitehybrid",), _GGUF_KEYS, when=_is_bamba),
    defaults={
        "vocab_size": 128_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 262_144,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "mamba_n_heads": 128,
        "mamba_n_groups": 1,
        "mamba_d_state": 256,
        "mamba_d_conv": 4,
        "mamba_expand": 2,
        "mamba_conv_bias": True,
        "partial_rotary_factor": 0.5,
    },
)
