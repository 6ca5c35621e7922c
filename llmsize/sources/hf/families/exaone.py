"""EXAONE 3, which is built as Llama is, and EXAONE 4."""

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
from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.family import Family


def read_exaone4(config: Config) -> Architecture:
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


EXAONE = Family(
    types=("exaone",),
    read=read_llama,
    defaults={
        "vocab_size": 102_400,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "rope_theta": 500_000,
    },
)


EXAONE4 = Family(
    types=("exaone4",),
    read=read_exaone4,
    defaults={
        "vocab_size": 102_400,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 16_384,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "sliding_window": 4096,
        "sliding_window_pattern": 4,
    },
)
