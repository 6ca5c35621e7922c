"""Code World Model: Llama, with a window in three layers of every four."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family


def read_cwm(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False)
    local = local_layers(config, [layer % 4 != 0 for layer in range(config.layers)])
    mixers = choose(local, windowed(config, attention), attention)
    return Architecture(stack(config, mixers, mlp(config, bias=config.flag("mlp_bias"))))


CWM = Family(
    types=("cwm",),
    read=read_cwm,
    defaults={
        "vocab_size": 128_256,
        "hidden_size": 6144,
        "num_hidden_layers": 64,
        "max_position_embeddings": 131_072,
        "intermediate_size": 21_504,
        "num_attention_heads": 48,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "sliding_window": 8192,
        "rope_theta": 1_000_000,
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 1_000_000,
            "factor": 16,
            "original_max_position_embeddings": 8192,
        },
    },
)
