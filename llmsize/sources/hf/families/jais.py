"""Jais 2: a plain MLP and LayerNorm, with biases throughout."""

from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.arcee import read_arcee
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf


def read_jais2(config: Config) -> Architecture:
    return read_arcee(config)._replace(norm="layer")


JAIS2 = Family(
    types=("jais2",),
    read=read_jais2,
    gguf=Gguf(("jais2",)),
    defaults={
        "vocab_size": 150_272,
        "hidden_size": 3328,
        "num_hidden_layers": 32,
        "max_position_embeddings": 8192,
        "intermediate_size": 26_624,
        "num_attention_heads": 26,
        "attention_bias": True,
        "mlp_bias": True,
    },
)
