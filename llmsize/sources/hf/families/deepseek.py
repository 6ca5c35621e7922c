"""DeepSeek MoE to V3.2: latent attention, and fine-grained experts beside shared ones."""

from collections.abc import Sequence
from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    latent_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, by_tensor, has
from llmsize.sources.hf.writers import (
    Keys,
    dense_then_sparse_keys,
    first,
    indexer_keys,
    latent_keys,
)
from llmsize.specs.attention import Indexer, LatentAttention
from llmsize.specs.model import AnyPart, Model


def read_deepseek_v2(config: Config) -> Architecture:
    feedforward = dense_then_sparse(config, bias=config.flag("mlp_bias"))
    # The smallest models of DeepSeek-VL2, and DeepSeek-OCR, have plain attention.
    attention = latent_attention if config.flag("use_mla") else grouped_attention
    return Architecture(stack(config, attention(config), feedforward))


def read_deepseek_v3(config: Config) -> Architecture:
    return Architecture(
        stack(config, latent_attention(config), dense_then_sparse(config)), mtp_like_layer=-1
    )


def read_deepseek_v32(config: Config) -> Architecture:
    return with_indexers(config, [True] * config.layers)


def with_indexers(config: Config, indexed: Sequence[bool]) -> Architecture:
    mixers = sparse_latent_attention(config, indexed, read_indexer(config))
    last_indexed = max((layer for layer, has in enumerate(indexed) if has), default=None)
    return Architecture(
        stack(config, mixers, dense_then_sparse(config)), mtp_like_layer=last_indexed
    )


def sparse_latent_attention(
    config: Config, indexed: Sequence[bool], indexer: Indexer, **traits: Any
) -> list[AnyPart]:
    """A layer with no indexer attends to the positions that the last one chose."""
    borrowing = latent_attention(config, top_k=config.size("index_topk"), **traits)
    return choose(indexed, borrowing.replace(indexer=indexer), borrowing)


def indexed_layers(config: Config) -> list[bool]:
    """The layers with an indexer of their own: listed, or one in every `index_topk_freq`."""
    meanings = {"full": True, "F": True, "shared": False, "S": False}
    for key in ("indexer_types", "index_topk_pattern"):
        if listed := config.per_layer(key, meanings):
            return listed
    period, offset = config.count("index_topk_freq") or 1, config.count("index_skip_topk_offset")
    return [max(layer - offset + 1, 0) % period == 0 for layer in range(config.layers)]


def read_indexer(config: Config) -> Indexer:
    return Indexer(heads=config.size("index_n_heads"), head_dim=config.size("index_head_dim"))


def dense_then_sparse(config: Config, bias: bool = False) -> list[AnyPart]:
    if config.count("moe_layer_freq") > 1:
        raise config.unsupported("moe_layer_freq", "a period other than 1")
    dense, sparse = mlp(config, bias=bias), sparse_layers(config)
    if not any(sparse):
        return [dense] * config.layers
    return choose(sparse, moe_with_shared_experts(config, shared_bias=bias), dense)


def write_deepseek_v3(model: Model) -> Keys:
    return latent_keys(model) | dense_then_sparse_keys(model)


def write_deepseek_v32(model: Model) -> Keys:
    attention = first(model, LatentAttention)
    return write_deepseek_v3(model) | indexer_keys(attention.indexer, attention.top_k)


def _latent_head_size(file: Converted, key: str) -> int:
    """Newer files keep the head sizes under `_mla`, and the latent's under the plain keys."""
    return file.settings.count(f"{key}_mla") or file.settings.count(key)


LATENT_GGUF_KEYS: GgufKeys = {
    "q_lora_rank": lambda file: file.settings.count("attention.q_lora_rank") or None,
    "kv_lora_rank": "attention.kv_lora_rank",
    "qk_rope_head_dim": "rope.dimension_count",
    "qk_nope_head_dim": lambda file: (
        _latent_head_size(file, "attention.key_length")
        - file.settings.count("rope.dimension_count")
    ),
    "v_head_dim": lambda file: _latent_head_size(file, "attention.value_length") or None,
    "attention_bias": has("attn_kv_a_mqa.bias"),
}
INDEXER_GGUF_KEYS: GgufKeys = {
    "index_n_heads": "attention.indexer.head_count",
    "index_head_dim": "attention.indexer.key_length",
    "index_topk": "attention.indexer.top_k",
    "indexer_types": by_tensor("indexer.attn_k", "full", "shared"),
}


DEEPSEEK_V2 = Family(
    types=("deepseek_v2",),
    read=read_deepseek_v2,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 102_400,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
        "kv_lora_rank": 512,
        "q_lora_rank": 1536,
        "num_experts": 64,
        "n_shared_experts": 2,
        "qk_nope_head_dim": 128,
        "qk_rope_head_dim": 64,
        "v_head_dim": 128,
        "moe_intermediate_size": 1407,
        "use_mla": True,
    },
)


DEEPSEEK_V3 = Family(
    types=("deepseek_v3", "kimi_k2"),
    read=read_deepseek_v3,
    writer=Writer(write_deepseek_v3, "DeepseekV3ForCausalLM"),
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("deepseek2",), LATENT_GGUF_KEYS),
    defaults={
        "vocab_size": 129_280,
        "hidden_size": 7168,
        "num_hidden_layers": 61,
        "max_position_embeddings": 4096,
        "intermediate_size": 18_432,
        "moe_intermediate_size": 2048,
        "num_attention_heads": 128,
        "n_shared_experts": 1,
        "num_experts": 256,
        "kv_lora_rank": 512,
        "q_lora_rank": 1536,
        "qk_rope_head_dim": 64,
        "v_head_dim": 128,
        "qk_nope_head_dim": 128,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 3,
    },
)


DEEPSEEK_V32 = Family(
    types=("deepseek_v32",),
    read=read_deepseek_v32,
    writer=Writer(write_deepseek_v32, "DeepseekV32ForCausalLM"),
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("deepseek32",), {**LATENT_GGUF_KEYS, **INDEXER_GGUF_KEYS}),
    defaults={
        **DEEPSEEK_V3.defaults,
        "max_position_embeddings": 163_840,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 64,
    },
)


DEEPSEEK = Family(
    types=("deepseek",),
    read=read_deepseek_v2,
    remote_code=True,
    aliases=DEEPSEEK_V2.aliases,
    gguf=Gguf(("deepseek",)),
    defaults={},
)


DEEPSEEK_VL_V2 = Wrapper(types=("deepseek_vl_v2",), text=DEEPSEEK_V2, text_decides_tying=True)
