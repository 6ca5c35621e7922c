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
from llmsize.specs.model import AnyPart


def cohere(config: Config) -> Architecture:
    qk_norm = "per_head" if config.flag("use_qk_norm") else None
    return _beside_an_mlp(config, grouped_attention(config, qk_norm=qk_norm))


def cohere2(config: Config) -> Architecture:
    attention = grouped_attention(config)
    period = config.optional_size("sliding_window_pattern") or 4
    local = local_layers(config, all_but_every(config, period))
    mixers = choose(local, windowed(config, attention), attention.replace(rope=None))
    return _beside_an_mlp(config, mixers)


def _beside_an_mlp(config: Config, mixers: AnyPart | Sequence[AnyPart]) -> Architecture:
    layers = stack(config, mixers, mlp(config, parallel=True, norms="none"))
    return Architecture(layers, norm="layer_no_bias")
