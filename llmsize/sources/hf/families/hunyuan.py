"""Hunyuan. From HY 4 it has sparse latent attention, and a residual of several streams."""

from functools import cache

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import (
    INDEXER_GGUF_KEYS,
    LATENT_GGUF_KEYS,
    dense_then_sparse,
    indexed_layers,
    read_indexer,
    sparse_latent_attention,
)
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.streams import stream_mixing
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.specs.part import ExtraWeight


def read_hunyuan_v1_dense(config: Config) -> Architecture:
    return Architecture(stack(config, _attention(config), mlp(config)))


def read_hunyuan_v1_moe(config: Config) -> Architecture:
    """Each layer may have its own number of experts."""
    width = config.size("intermediate_size")

    @cache
    def experts(count: int, top_k: int) -> Moe:
        return with_shared_experts(Moe(experts=count, top_k=top_k, width=width))

    counts, top_ks = map(config.size_of_each_layer, ("num_experts", "num_experts_per_tok"))
    return Architecture(stack(config, _attention(config), list(map(experts, counts, top_ks))))


def read_hy_v3(config: Config) -> Architecture:
    feedforward = dense_then_sparse(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, _attention(config), feedforward))


def read_hy_v4(config: Config) -> Architecture:
    streams = config.size("hc_mult")
    mixing = stream_mixing(config, outputs=2 * streams, scales=2)
    heads = config.size("num_attention_heads")
    sinks = ExtraWeight(name="sinks", shape=(heads,), component="attention")
    mixers = sparse_latent_attention(
        config,
        indexed_layers(config),
        read_indexer(config),
        gate="channel",
        extra_weights=(sinks, *mixing),
    )
    experts = moe_with_shared_experts(config, extra_weights=mixing)
    feedforward = choose(sparse_layers(config), experts, mlp(config, extra_weights=mixing))
    return Architecture(
        stack(config, mixers, feedforward),
        extra_weights=stream_mixing(config, outputs=streams, scales=1),
    )


def _attention(config: Config) -> Attention:
    for key, what in (("use_cla", "cross-layer attention"), ("use_mla", "Hunyuan with MLA")):
        if config.flag(key):
            raise config.unsupported(key, what)
    return grouped_attention(config, qk_norm="head")


HUNYUAN_V1_MOE = Family(
    types=("hunyuan_v1_moe",),
    read=read_hunyuan_v1_moe,
    aliases={"num_experts_per_tok": ("moe_topk",)},
    gguf=Gguf(("hunyuan-moe",), {"intermediate_size": "expert_feed_forward_length"}),
    defaults={
        "vocab_size": 290_943,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
        "num_experts": 1,
        "num_experts_per_tok": 1,
    },
)


HUNYUAN_V1_DENSE = Family(
    types=("hunyuan_v1_dense",),
    read=read_hunyuan_v1_dense,
    gguf=Gguf(("hunyuan-dense", "hunyuan_vl")),
    defaults={
        "vocab_size": 290_943,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
    },
)


HUNYUAN_VL_TEXT = Family(
    types=("hunyuan_vl_text",),
    read=read_hunyuan_v1_dense,
    aliases={"head_dim": ("attention_head_dim",)},
    defaults={**HUNYUAN_V1_DENSE.defaults, "tie_word_embeddings": True},
)


HY_V3 = Family(
    types=("hy_v3",),
    read=read_hy_v3,
    gguf=Gguf(("hy_v3",)),
    defaults={
        "vocab_size": 120_832,
        "hidden_size": 4096,
        "num_hidden_layers": 80,
        "max_position_embeddings": 131_072,
        "intermediate_size": 13_312,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "num_experts": 192,
        "num_experts_per_tok": 8,
        "n_shared_experts": 1,
        "moe_intermediate_size": 1536,
        "first_k_dense_replace": 1,
        "rope_theta": 11_158_840,
    },
)


HY_V4 = Family(
    types=("hy_v4",),
    read=read_hy_v4,
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(
        ("hy_v4",), {**LATENT_GGUF_KEYS, **INDEXER_GGUF_KEYS, "hc_mult": "hyper_connection.count"}
    ),
    defaults={
        "vocab_size": 120_832,
        "hidden_size": 2816,
        "num_hidden_layers": 34,
        "max_position_embeddings": 262_144,
        "intermediate_size": 6912,
        "num_attention_heads": 32,
        "moe_intermediate_size": 768,
        "num_experts": 256,
        "n_shared_experts": 1,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 1,
        "q_lora_rank": 1536,
        "kv_lora_rank": 512,
        "qk_nope_head_dim": 192,
        "qk_rope_head_dim": 64,
        "v_head_dim": 256,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 16,
        "index_topk_freq": 4,
        "index_skip_topk_offset": 2,
        "hc_mult": 4,
    },
)


HY_V4_VL_TEXT = Family(
    types=("hy_v4_vl_text",),
    read=read_hy_v4,
    aliases=HY_V4.aliases,
    defaults={
        **HY_V4.defaults,
        "hidden_size": 6144,
        "num_hidden_layers": 78,
        "intermediate_size": 18_432,
        "num_attention_heads": 64,
        "moe_intermediate_size": 2048,
        "q_lora_rank": 2048,
        "index_n_heads": 32,
    },
)
