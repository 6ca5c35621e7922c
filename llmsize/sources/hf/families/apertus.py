"""Apertus: a plain MLP, whose xIELU activation has two parameters."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.part import ExtraWeight

_XIELU = (ExtraWeight(name="xielu_slopes", shape=(2,), component="mlp"),)


def read_apertus(config: Config) -> Architecture:
    slopes = _XIELU if config.text("hidden_act") == "xielu" else ()
    feedforward = mlp(config, gated=False, extra_weights=slopes)
    return Architecture(stack(config, grouped_attention(config, qk_norm="head"), feedforward))


def read_apertus1p5(config: Config) -> Architecture:
    """Its head can leave out the image and audio tokens, which it reads and never writes."""
    return read_apertus(config)._replace(head_outputs=config.optional_size("output_vocab_size"))


APERTUS = Family(
    types=("apertus",),
    read=read_apertus,
    gguf=Gguf(("apertus",), parameters_in_metadata=2),  # The slopes of xIELU.
    defaults={
        "vocab_size": 131_072,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 65_536,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "hidden_act": "xielu",
        "rope_theta": 12_000_000,
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 12_000_000,
            "factor": 8,
            "original_max_position_embeddings": 8192,
        },
    },
)


APERTUS1P5_TEXT = Family(
    types=("apertus1p5_text",),
    read=read_apertus1p5,
    defaults={**APERTUS.defaults, "vocab_size": 266_752},
)
