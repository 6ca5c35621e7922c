"""Gemma 3n: shared caches, an embedding for each layer, and several residual streams (AltUp)."""

from functools import cache

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    grouped_attention,
    local_layers,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, rows
from llmsize.sources.hf.rope import rope_for
from llmsize.specs.feedforward import LayerEmbedding, Mlp
from llmsize.specs.model import Block
from llmsize.specs.part import ExtraWeight

_MAX_STREAMS = 64


def read_gemma3n(config: Config) -> Architecture:
    full = grouped_attention(
        config, norms="both", qk_norm="head", rope=rope_for(config, "full_attention")
    )
    local = windowed(
        config, full, rope=rope_for(config, "sliding_attention", "rope_local_base_freq")
    )
    streams, width = config.size("altup_num_inputs"), config.size("hidden_size_per_layer_input")
    if streams > _MAX_STREAMS:
        raise config.error("altup_num_inputs", f"is past the limit of {_MAX_STREAMS}")
    embedding = LayerEmbedding(
        width=width,
        vocab_size=config.size("vocab_size_per_layer_input"),
        norms="after",
        extra_weights=_altup(streams) + _laurel(config.size("laurel_rank")),
    )

    @cache
    def block(is_local: bool, shared_kv: bool, mlp_width: int) -> Block:
        attention = (local if is_local else full).replace(shared_kv=shared_kv)
        return attention, Mlp(width=mlp_width, norms="both"), embedding

    first_shared = config.layers - config.count("num_kv_shared_layers")
    sharing = [layer >= first_shared for layer in range(config.layers)]
    is_local = local_layers(config, all_but_every(config, 5))
    # Every stream but the first is projected from the embedding, and again before the head.
    projections = (
        ExtraWeight(name=f"altup_{end}_{stream}", shape=("hidden_size", "hidden_size"))
        for end in ("in", "out")
        for stream in range(1, streams)
    )
    shared_norm = ExtraWeight(name="layer_input_norm", shape=(width,), component="norm")
    return Architecture(
        list(map(block, is_local, sharing, config.size_of_each_layer("intermediate_size"))),
        logit_softcap=config.number("final_logit_softcapping"),
        extra_weights=(shared_norm, *projections),
    )


def _altup(streams: int) -> tuple[ExtraWeight, ...]:
    return (
        ExtraWeight(name="altup_router_norm", shape=("hidden_size",), component="norm"),
        ExtraWeight(name="altup_router", shape=(streams, "hidden_size")),
        ExtraWeight(name="altup_predict", shape=(streams**2, streams)),
        ExtraWeight(name="altup_correct", shape=(streams, streams)),
        ExtraWeight(name="altup_scale", shape=("hidden_size",)),
    )


def _laurel(rank: int) -> tuple[ExtraWeight, ...]:
    """A low-rank path beside the attention (LAuReL, arXiv 2411.07501)."""
    return (
        ExtraWeight(name="laurel_down", shape=(rank, "hidden_size")),
        ExtraWeight(name="laurel_up", shape=("hidden_size", rank)),
        ExtraWeight(name="laurel_norm", shape=("hidden_size",), component="norm"),
    )


PER_LAYER_GGUF_KEYS: GgufKeys = {
    "num_kv_shared_layers": "attention.shared_kv_layers",
    "hidden_size_per_layer_input": "embedding_length_per_layer_input",
    "vocab_size_per_layer_input": rows("per_layer_token_embd"),
}


GEMMA3N_TEXT = Family(
    types=("gemma3n_text",),
    read=read_gemma3n,
    gguf=Gguf(
        ("gemma3n",),
        {
            **PER_LAYER_GGUF_KEYS,
            "altup_num_inputs": "altup.num_inputs",
            "laurel_rank": rows("laurel_l"),
        },
    ),
    defaults={
        "vocab_size": 262_400,
        "hidden_size": 2048,
        "num_hidden_layers": 35,
        "max_position_embeddings": 32_768,
        "intermediate_size": 16_384,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "head_dim": 256,
        "tie_word_embeddings": True,
        "sliding_window": 512,
        "final_logit_softcapping": 30,
        "vocab_size_per_layer_input": 262_144,
        "hidden_size_per_layer_input": 256,
        "altup_num_inputs": 4,
        "num_kv_shared_layers": 15,
        "laurel_rank": 64,
        "rope_theta": 1_000_000,
        "rope_local_base_freq": 10_000,
    },
)
