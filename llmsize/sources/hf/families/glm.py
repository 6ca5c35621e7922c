"""GLM 4.5, and GLM 5, which takes up DeepSeek's sparse attention."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import with_indexers, write_deepseek_v32
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import (
    Keys,
    MissingPartError,
    attention_keys,
    dense_then_sparse_keys,
    each_layer,
    first,
)
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model


def read_glm4_moe(config: Config) -> Architecture:
    attention = grouped_attention(
        config,
        bias=config.flag("attention_bias") and "qkv",
        qk_norm="head" if config.flag("use_qk_norm") else None,
        rope=read_rope(config, partial=True),
    )
    feedforward = choose(sparse_layers(config), moe_with_shared_experts(config), mlp(config))
    return Architecture(stack(config, attention, feedforward), mtp_like_layer=-1)


def read_glm_moe_dsa(config: Config) -> Architecture:
    meanings = {"full": True, "F": True, "shared": False, "S": False}
    indexed = config.per_layer("indexer_types", meanings)
    if not (indexed := indexed or config.per_layer("index_topk_pattern", meanings)):
        period, offset = (
            config.count("index_topk_freq") or 1,
            config.count("index_skip_topk_offset"),
        )
        indexed = [max(layer - offset + 1, 0) % period == 0 for layer in range(config.layers)]
    return with_indexers(config, indexed)


def write_glm4_moe(model: Model) -> Keys:
    if not first(model, Moe).shared_width:  # Mixtral and Qwen3 are the usual types for that.
        raise MissingPartError("shared experts")
    keys = attention_keys(model) | dense_then_sparse_keys(model)
    return keys | {"use_qk_norm": bool(first(model, Attention).qk_norm)}


def write_glm_moe_dsa(model: Model) -> Keys:
    indexers = [part and part.indexer for part in each_layer(model, LatentAttention)]
    types = ["full" if indexer else "shared" for indexer in indexers]
    return write_deepseek_v32(model) | {"indexer_types": types}


GLM4_MOE = Family(
    types=("glm4_moe",),
    read=read_glm4_moe,
    write=write_glm4_moe,
    gguf=("glm4moe",),
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 151_552,
        "hidden_size": 4096,
        "num_hidden_layers": 46,
        "max_position_embeddings": 131_072,
        "intermediate_size": 10_944,
        "num_attention_heads": 96,
        "num_key_value_heads": 8,
        "moe_intermediate_size": 1408,
        "num_experts_per_tok": 8,
        "n_shared_experts": 1,
        "num_experts": 128,
        "first_k_dense_replace": 1,
        "partial_rotary_factor": 0.5,
    },
)


GLM_MOE_DSA = Family(
    types=("glm_moe_dsa",),
    read=read_glm_moe_dsa,
    write=write_glm_moe_dsa,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 154_880,
        "hidden_size": 6144,
        "num_hidden_layers": 78,
        "max_position_embeddings": 202_752,
        "intermediate_size": 12_288,
        "moe_intermediate_size": 2048,
        "num_attention_heads": 64,
        "n_shared_experts": 1,
        "num_experts": 256,
        "kv_lora_rank": 512,
        "q_lora_rank": 2048,
        "qk_rope_head_dim": 64,
        "v_head_dim": 256,
        "qk_nope_head_dim": 192,
        "num_experts_per_tok": 8,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 32,
        "first_k_dense_replace": 3,
        "index_skip_topk_offset": 2,
    },
)
