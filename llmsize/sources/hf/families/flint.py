"""Flint: Qwen3 with sinks, windows in most layers, and a shared expert."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.qwen import SPARSE_GGUF_KEYS, sparse_or_dense
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf


def read_flint(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head", sinks=True)
    last = config.layers - 1
    usual = [layer >= 2 and layer % 4 != 1 and layer != last for layer in range(config.layers)]
    mixers = choose(
        local_layers(config, usual), windowed(config, attention), attention.replace(rope=None)
    )
    shared_width = config.count("shared_expert_intermediate_size")
    return Architecture(stack(config, mixers, sparse_or_dense(config, shared_width=shared_width)))


FLINT = Family(
    types=("flint",),
    read=read_flint,
    gguf=Gguf(("flint",), SPARSE_GGUF_KEYS),
    defaults={
        "vocab_size": 150_144,
        "hidden_size": 2048,
        "num_hidden_layers": 49,
        "max_position_embeddings": 262_144,
        "intermediate_size": 6144,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "sliding_window": 513,
        "decoder_sparse_step": 1,
        "mlp_only_layers": [0, 1],
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 1024,
        "num_experts": 256,
        "num_experts_per_tok": 6,
    },
)
