"""Command R and its successors, where attention and the MLP share one norm."""

from collections.abc import Sequence

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.specs.model import AnyPart


def read_cohere(config: Config) -> Architecture:
    qk_norm = "per_head" if config.flag("use_qk_norm") else None
    return _beside_an_mlp(config, grouped_attention(config, qk_norm=qk_norm))


def read_cohere2(config: Config) -> Architecture:
    attention = grouped_attention(config)
    period = config.optional_size("sliding_window_pattern") or 4
    local = local_layers(config, all_but_every(config, period))
    mixers = choose(local, windowed(config, attention), attention.replace(rope=None))
    return _beside_an_mlp(config, mixers)


def _beside_an_mlp(config: Config, mixers: AnyPart | Sequence[AnyPart]) -> Architecture:
    layers = stack(config, mixers, mlp(config, parallel=True, norms="none"))
    return Architecture(layers, norm="layer_no_bias")


COHERE = Family(
    types=("cohere",),
    read=read_cohere,
    gguf=("command-r",),
    defaults={
        "vocab_size": 256_000,
        "hidden_size": 8192,
        "num_hidden_layers": 40,
        "max_position_embeddings": 8192,
        "intermediate_size": 22_528,
        "num_attention_heads": 64,
        "tie_word_embeddings": True,
        "rope_theta": 500_000,
    },
)


COHERE2 = Family(
    types=("cohere2",),
    read=read_cohere2,
    gguf=("cohere2",),
    defaults={
        "vocab_size": 256_000,
        "hidden_size": 8192,
        "num_hidden_layers": 40,
        "max_position_embeddings": 8192,
        "intermediate_size": 22_528,
        "num_attention_heads": 64,
        "tie_word_embeddings": True,
        "sliding_window": 4096,
    },
)
