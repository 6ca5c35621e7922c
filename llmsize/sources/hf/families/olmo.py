"""OLMo, and EXAONE 4, which also puts its norms after each part."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import rope_for


def olmo(config: Config) -> Architecture:
    return Architecture(stack(config, grouped_attention(config), mlp(config)), norm="plain")


def olmo2(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full", norms="after")
    return Architecture(stack(config, attention, mlp(config, norms="after")))


def olmo3(config: Config) -> Architecture:
    rope = rope_for(config, "full_attention")
    full = grouped_attention(config, qk_norm="full", norms="after", rope=rope)
    local = windowed(config, full, rope=rope_for(config, "sliding_attention"))
    mixers = choose(local_layers(config, all_but_every(config, 4)), local, full)
    return Architecture(stack(config, mixers, mlp(config, norms="after")))


def olmoe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="full")
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def exaone4(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False, qk_norm="head", norms="after")
    feedforward = mlp(config, norms="after")
    if not config.tokens("sliding_window"):
        return Architecture(stack(config, attention, feedforward))
    pattern = config.raw("sliding_window_pattern")  # A period, or letters such as "LLLG".
    is_letters = isinstance(pattern, str) and pattern.isalpha()
    period = len(pattern) if is_letters else config.optional_size("sliding_window_pattern") or 4
    local = local_layers(config, all_but_every(config, period))
    mixers = choose(local, windowed(config, attention), attention.replace(rope=None))
    return Architecture(stack(config, mixers, feedforward))
