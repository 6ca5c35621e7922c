"""Kimi Linear, and Kimi K2.5, which puts a vision tower before DeepSeek V3's design."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import IS_RECURRENT, Architecture, choose, latent_attention, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import DEEPSEEK_V3, dense_then_sparse
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.writers import (
    Keys,
    dense_then_sparse_keys,
    each_layer,
    first,
    latent_keys,
    recurrent_layer_keys,
)
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.specs.recurrent import Kda


def read_kimi_linear(config: Config) -> Architecture:
    linear = config.section("linear_attn_config")
    kda = Kda(
        heads=linear.optional_size("num_heads") or config.size("linear_num_heads"),
        head_dim=linear.optional_size("head_dim") or config.size("linear_head_dim"),
        kernel=linear.optional_size("short_conv_kernel_size")
        or config.size("linear_conv_kernel_dim"),
    )
    full = linear.indices("full_attn_layers") or range(5, config.layers + 1, 4)  # Counted from 1.
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [
        layer + 1 not in full for layer in range(config.layers)
    ]
    mixers = choose(recurrent, kda, latent_attention(config, rope=None))
    return Architecture(stack(config, mixers, dense_then_sparse(config)))


def write_kimi_linear(model: Model) -> Keys:
    kda = first(model, Kda)
    keys = latent_keys(model) | dense_then_sparse_keys(model) | recurrent_layer_keys(model, Kda)
    return keys | {
        "mlp_layer_types": ["sparse" if part else "dense" for part in each_layer(model, Moe)],
        "linear_num_heads": kda.heads,
        "linear_head_dim": kda.head_dim,
        "linear_conv_kernel_dim": kda.kernel,
    }


KIMI_LINEAR = Family(
    types=("kimi_linear",),
    read=read_kimi_linear,
    write=write_kimi_linear,
    aliases={
        "num_experts_per_tok": ("num_experts_per_token",),
        "n_shared_experts": ("num_shared_experts",),
        "max_position_embeddings": ("model_max_length",),
    },
    defaults={
        "vocab_size": 163_840,
        "hidden_size": 2304,
        "num_hidden_layers": 27,
        "max_position_embeddings": 1_048_576,
        "intermediate_size": 9216,
        "moe_intermediate_size": 1024,
        "num_attention_heads": 32,
        "n_shared_experts": 1,
        "kv_lora_rank": 512,
        "qk_rope_head_dim": 64,
        "v_head_dim": 128,
        "qk_nope_head_dim": 128,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "linear_head_dim": 128,
        "linear_num_heads": 32,
        "linear_conv_kernel_dim": 4,
        "first_k_dense_replace": 1,
    },
)


KIMI_K25 = Wrapper(
    types=("kimi_k25",),
    text=DEEPSEEK_V3,
    tower=towers.kimi_k25,
    text_decides_tying=True,
    defaults={
        "tie_word_embeddings": True,
        "vision_config": {
            "patch_size": 14,
            "pos_emb_height": 64,
            "pos_emb_width": 64,
            "num_hidden_layers": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "merge_kernel_size": [2, 2],
        },
    },
)
