"""ERNIE 4.5, whose dense form is also the language model of PaddleOCR-VL."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe_with_shared_experts,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has


def read_ernie4_5_moe(config: Config) -> Architecture:
    bias, period = config.flag("use_bias"), config.size("moe_layer_interval")
    to_the_end = config.raw("moe_layer_end_index") == -1
    last = config.layers if to_the_end else config.count("moe_layer_end_index")
    first = config.count("moe_layer_start_index")
    sparse = [
        first <= layer <= last and (layer + 1) % period == 0 for layer in range(config.layers)
    ]
    # Its router's balance bias is a parameter, where other families keep a buffer.
    experts = moe_with_shared_experts(config, shared_bias=bias, router_bias=True)
    feedforward = choose(sparse, experts, mlp(config, bias=bias))
    return Architecture(
        stack(config, grouped_attention(config, bias=bias), feedforward), head_bias=bias
    )


def read_ernie4_5(config: Config) -> Architecture:
    bias = config.flag("use_bias")
    return Architecture(stack(config, grouped_attention(config, bias=bias), mlp(config, bias=bias)))


ERNIE4_5_MOE = Family(
    types=("ernie4_5_moe",),
    read=read_ernie4_5_moe,
    aliases={
        "num_experts": ("moe_num_experts",),
        "num_experts_per_tok": ("moe_k",),
        "n_shared_experts": ("moe_num_shared_experts",),
    },
    gguf=Gguf(
        ("ernie4_5-moe",),
        {
            "use_bias": has("attn_q.bias"),
            "moe_layer_start_index": "leading_dense_block_count",
            "moe_layer_interval": "interleave_moe_layer_step",
        },
    ),
    defaults={
        "vocab_size": 103_424,
        "hidden_size": 2560,
        "num_hidden_layers": 28,
        "max_position_embeddings": 131_072,
        "intermediate_size": 12_288,
        "num_attention_heads": 20,
        "num_key_value_heads": 4,
        "tie_word_embeddings": True,
        "moe_intermediate_size": 1536,
        "num_experts_per_tok": 6,
        "num_experts": 64,
        "n_shared_experts": 2,
        "moe_layer_start_index": 1,
        "moe_layer_end_index": -1,
        "moe_layer_interval": 1,
        "rope_theta": 500_000,
    },
)


ERNIE4_5 = Family(
    types=("ernie4_5", "paddleocr_vl_text"),
    read=read_ernie4_5,
    gguf=Gguf(("ernie4_5", "paddleocr"), {"use_bias": has("attn_q.bias")}),
    defaults={
        "vocab_size": 103_424,
        "hidden_size": 1024,
        "num_hidden_layers": 18,
        "max_position_embeddings": 131_072,
        "intermediate_size": 3072,
        "num_attention_heads": 16,
        "num_key_value_heads": 2,
        "head_dim": 128,
        "tie_word_embeddings": True,
        "rope_theta": 500_000,
    },
)
