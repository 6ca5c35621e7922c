"""Arcee's AFM, and Trinity, which has experts and gated attention."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf


def read_arcee(config: Config) -> Architecture:
    feedforward = mlp(config, gated=False, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, grouped_attention(config), feedforward))


def read_afmoe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head", gate="channel", norms="both")
    local = local_layers(config, all_but_every(config, config.size("global_attn_every_n_layers")))
    mixers = choose(local, windowed(config, attention), attention.replace(rope=None))
    # Its router's balance bias is a parameter, where other families keep a buffer.
    experts = moe_with_shared_experts(config, router_bias=True, norms="both")
    sparse = sparse_layers(config, "num_dense_layers")
    return Architecture(stack(config, mixers, choose(sparse, experts, mlp(config, norms="both"))))


ARCEE = Family(
    types=("arcee",),
    read=read_arcee,
    gguf=Gguf(("arcee",)),
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 2560,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 18_432,
        "num_attention_heads": 32,
    },
)


AFMOE = Family(
    types=("afmoe",),
    read=read_afmoe,
    gguf=Gguf(("afmoe",)),
    defaults={
        "vocab_size": 200_192,
        "hidden_size": 2048,
        "num_hidden_layers": 32,
        "max_position_embeddings": 16_384,
        "intermediate_size": 6144,
        "num_attention_heads": 16,
        "head_dim": 128,
        "moe_intermediate_size": 1408,
        "num_dense_layers": 1,
        "num_experts": 64,
        "num_experts_per_tok": 6,
        "n_shared_experts": 2,
        "global_attn_every_n_layers": 4,
        "sliding_window": 1024,
    },
)
