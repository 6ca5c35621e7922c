"""Command R and its successors, where attention and the MLP share one norm."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    sparse_layers,
    stack,
    windowed,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import AnyPart, Block


def read_cohere(config: Config) -> Architecture:
    qk_norm = "per_head" if config.flag("use_qk_norm") else None
    return _beside_an_mlp(config, grouped_attention(config, qk_norm=qk_norm))


def read_cohere2(config: Config) -> Architecture:
    attention = grouped_attention(config)
    period = config.optional_size("sliding_window_pattern") or 4
    local = local_layers(config, all_but_every(config, period))
    mixers = choose(local, windowed(config, attention), attention.replace(rope=None))
    return _beside_an_mlp(config, mixers)


def read_cohere2_moe(config: Config) -> Architecture:
    attention = grouped_attention(config)
    prefix = min(config.count("first_k_dense_replace"), config.layers)
    prefix_period = config.size("prefix_dense_sliding_window_pattern")
    usual = all_but_every(config, prefix_period)[:prefix]
    usual += all_but_every(config, config.size("sliding_window_pattern"))[: config.layers - prefix]
    beside: dict[str, Any] = {"parallel": True, "norms": "none"}
    experts = moe(config, "intermediate_size", **beside)
    experts = with_shared_experts(experts, config.count("n_shared_experts"))
    dense = Mlp(
        width=config.optional_size("prefix_dense_intermediate_size") or experts.width, **beside
    )

    @cache
    def block(is_local: bool, is_sparse: bool) -> Block:
        mixer = windowed(config, attention) if is_local else attention
        # Dense layers keep their RoPE where none of them has a window.
        if not (mixer.window or (prefix_period == 1 and not is_sparse)):
            mixer = mixer.replace(rope=None)
        return mixer, experts if is_sparse else dense

    return Architecture(
        list(map(block, local_layers(config, usual), sparse_layers(config))),
        norm="layer_no_bias" if config.raw("rms_norm_eps") is None else "rms",
    )


def _beside_an_mlp(config: Config, mixers: AnyPart | Sequence[AnyPart]) -> Architecture:
    layers = stack(config, mixers, mlp(config, parallel=True, norms="none"))
    return Architecture(layers, norm="layer_no_bias")


COHERE = Family(
    types=("cohere",),
    read=read_cohere,
    gguf=Gguf(("command-r",)),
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
    gguf=Gguf(("cohere2",)),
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


COHERE2_MOE = Family(
    types=("cohere2_moe",),
    read=read_cohere2_moe,
    gguf=Gguf(
        ("cohere2moe",),
        {
            "intermediate_size": "expert_feed_forward_length",
            "prefix_dense_intermediate_size": "feed_forward_length",
            "rms_norm_eps": "attention.layer_norm_rms_epsilon",
        },
    ),
    defaults={
        **COHERE2.defaults,
        "head_dim": 128,
        "num_experts": 8,
        "num_experts_per_tok": 2,
        "sliding_window_pattern": 4,
        "prefix_dense_sliding_window_pattern": 1,
    },
)
