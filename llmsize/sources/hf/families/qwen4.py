"""Qwen 4: Qwen 3.5 with sparse attention, and a residual of several streams."""

from typing import Any

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import Architecture, choose, grouped_attention, mlp, moe, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.qwen import shared_expert
from llmsize.sources.hf.families.qwen_next import (
    DELTANET_GGUF_KEYS,
    QWEN3_5,
    gated_deltanet,
    recurrent_layers,
)
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.streams import stream_gating
from llmsize.specs.attention import Indexer
from llmsize.specs.model import AnyPart


def read_qwen4(config: Config) -> Architecture:
    return _with_streams(config, mlp(config))


def read_qwen4_moe(config: Config) -> Architecture:
    if config.raw("ple_layer_ids"):
        raise config.error(
            "ple_layer_ids", "n-gram embeddings are not supported yet", "unsupported"
        )
    return _with_streams(config, moe(config, **shared_expert(config)))


def _with_streams(config: Config, feedforward: AnyPart) -> Architecture:
    """Each part's norm is that of the streams, and so is the one before the head."""
    if config.count("indexer_kv_heads") > 1:
        raise config.unsupported("indexer_kv_heads", "an indexer with several key heads")
    indexer = Indexer(
        heads=config.size("indexer_n_heads"),
        head_dim=config.size("indexer_head_dim"),
        pool=config.size("indexer_compress_ratio"),
    )
    streams: dict[str, Any] = {
        "norms": "none",
        "extra_weights": stream_gating(config, writes_back=True),
    }
    attention = grouped_attention(
        config,
        qk_norm="head",
        gate=True,
        top_k=config.size("indexer_budget"),
        indexer=indexer,
        rope=read_rope(config, partial=True),
        **streams,
    )
    mixers = choose(recurrent_layers(config), gated_deltanet(config, **streams), attention)
    return Architecture(
        stack(config, mixers, feedforward.replace(**streams)),
        norm="centered_rms",
        final_norm=False,
        extra_weights=stream_gating(config, writes_back=False),
    )


def _gguf_pool(file: Converted) -> int:
    """It is listed for each layer, with 0 for the recurrent ones."""
    return max(file.settings.indices("attention.compress_ratios") or [0])


_GGUF_KEYS: GgufKeys = {
    **DELTANET_GGUF_KEYS,
    "hc_count": "hyper_connection.count",
    "hc_lowrank": "hyper_connection.low_rank",
    "indexer_n_heads": "attention.indexer.head_count",
    "indexer_head_dim": "attention.indexer.key_length",
    "indexer_budget": "attention.indexer.top_k",
    "indexer_compress_ratio": _gguf_pool,
    "ple_layer_ids": "ple.layers",
}
_SHARED_DEFAULTS = {
    "vocab_size": 248_320,
    "hidden_size": 2048,
    "num_hidden_layers": 40,
    "max_position_embeddings": 32_768,
    "num_attention_heads": 16,
    "num_key_value_heads": 2,
    "head_dim": 256,
    "linear_conv_kernel_dim": 4,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "full_attention_interval": 4,
    "hc_count": 4,
    "hc_lowrank": 320,
    "indexer_head_dim": 256,
    "indexer_budget": 2048,
    "indexer_compress_ratio": 4,
}


QWEN4_TEXT = Family(
    types=("qwen4_text",),
    read=read_qwen4,
    defaults={**_SHARED_DEFAULTS, "intermediate_size": 12_288, "indexer_n_heads": 16},
)


QWEN4_MOE_TEXT = Family(
    types=("qwen4_moe_text",),
    read=read_qwen4_moe,
    defaults={
        **_SHARED_DEFAULTS,
        "indexer_n_heads": 4,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts": 512,
        "num_experts_per_tok": 10,
    },
)


QWEN4_EXP_TEXT = Family(
    types=("qwen4_exp_text",),
    read=read_qwen4_moe,
    gguf=Gguf(("qwen4exp",), _GGUF_KEYS),
    defaults={key: one for key, one in QWEN4_MOE_TEXT.defaults.items() if "indexer" not in key},
)


QWEN4 = Wrapper(
    types=("qwen4",),
    text=QWEN4_TEXT,
    tower=towers.qwen3_5,
    defaults={"vision_config": QWEN3_5.defaults["vision_config"] | {"out_hidden_size": 2048}},
)


QWEN4_MOE = Wrapper(
    types=("qwen4_moe",), text=QWEN4_MOE_TEXT, tower=towers.qwen3_5, defaults=QWEN4.defaults
)
