"""MiniMax M2, and M3, which has sparse attention and a shared expert."""

from llmsize.sources.hf.builders import (
    IS_SET,
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, by_tensor, rows
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import Keys, attention_keys, moe_keys
from llmsize.specs.attention import Indexer
from llmsize.specs.model import Model

_IS_INDEXED = {"indexed_attention": True, "minimax_m3_sparse": True, "full_attention": False}


def read_minimax_m2(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    if rope.fraction == 1 and not config.has("partial_rotary_factor"):
        rope = rope.replace(dims=config.optional_size("rotary_dim"))
    attention = grouped_attention(config, bias=False, qk_norm="full", rope=rope)
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def read_minimax_m3(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    full = grouped_attention(config, bias=False, qk_norm="head", rope=rope)
    older = config.section("sparse_attention_config")

    def size(key: str, older_key: str) -> int:
        return older.optional_size(older_key) or config.size(key)

    # It scores every token, and keeps the blocks whose best token scores highest.
    indexer = Indexer(
        heads=size("index_n_heads", "sparse_num_index_heads"),
        head_dim=size("index_head_dim", "sparse_index_dim"),
    )
    blocks = size("index_topk_blocks", "sparse_topk_blocks")
    sparse = full.replace(
        indexer=indexer, top_k=blocks * size("index_block_size", "sparse_block_size")
    )
    older.layers = config.layers
    indexed = config.per_layer("layer_types", _IS_INDEXED) or older.per_layer(
        "sparse_attention_freq", IS_SET
    )
    mixers = choose(indexed or [False] * config.layers, sparse, full)
    experts = moe(
        config, "intermediate_size", shared_width=config.count("shared_intermediate_size")
    )
    routed = config.per_layer("moe_layer_freq", IS_SET) or sparse_layers(config)
    feedforward = choose(routed, experts, mlp(config, "dense_intermediate_size"))
    return Architecture(stack(config, mixers, feedforward), norm="centered_rms")


def write_minimax_m2(model: Model) -> Keys:
    return attention_keys(model) | moe_keys(model, "intermediate_size")


_M3_GGUF_KEYS: GgufKeys = {
    "intermediate_size": "expert_feed_forward_length",
    "dense_intermediate_size": "feed_forward_length",
    "shared_intermediate_size": rows("ffn_up_shexp"),
    "layer_types": by_tensor("indexer.k_proj", "indexed_attention", "full_attention"),
    "index_n_heads": "attention.indexer.head_count",
    "index_head_dim": "attention.indexer.key_length",
    "index_topk_blocks": "attention.indexer.top_k",
    "index_block_size": "attention.indexer.block_size",
}


MINIMAX_M2 = Family(
    types=("minimax_m2",),
    read=read_minimax_m2,
    writer=Writer(write_minimax_m2, "MiniMaxM2ForCausalLM"),
    gguf=Gguf(("minimax-m2",)),
    aliases={"num_experts": ("num_local_experts",)},
    defaults={
        "vocab_size": 200_064,
        "hidden_size": 3072,
        "num_hidden_layers": 62,
        "max_position_embeddings": 196_608,
        "intermediate_size": 1536,
        "num_attention_heads": 48,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "rope_theta": 5_000_000,
    },
)


MINIMAX_M3_VL_TEXT = Family(
    types=("minimax_m3_vl_text", "minimax_m3"),
    read=read_minimax_m3,
    aliases=MINIMAX_M2.aliases,
    ignores=("rotary_dim",),
    gguf=Gguf(("minimax-m3",), _M3_GGUF_KEYS),
    defaults={
        "vocab_size": 200_064,
        "hidden_size": 6144,
        "num_hidden_layers": 60,
        "max_position_embeddings": 524_288,
        "intermediate_size": 3072,
        "num_attention_heads": 64,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "num_experts": 128,
        "num_experts_per_tok": 4,
        "dense_intermediate_size": 12_288,
        "shared_intermediate_size": 3072,
        "index_n_heads": 4,
        "index_head_dim": 128,
        "index_block_size": 128,
        "index_topk_blocks": 16,
        "rope_theta": 5_000_000,
    },
)
