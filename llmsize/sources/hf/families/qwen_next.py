"""Qwen3-Next and Qwen 3.5: Gated DeltaNet in most layers, and gated attention in the rest."""

from typing import Any

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    mlp,
    moe,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.mamba import gguf_head_size
from llmsize.sources.hf.families.qwen import (
    SPARSE_GGUF_KEYS,
    shared_expert,
    shared_expert_keys,
    sparse_or_dense,
    sparse_or_dense_keys,
)
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, stated
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import (
    Keys,
    attention_keys,
    first,
    mlp_keys,
    moe_keys,
    recurrent_layer_keys,
)
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import DeltaNet


def read_qwen3_next(config: Config) -> Architecture:
    feedforward = sparse_or_dense(config, **shared_expert(config))
    return _hybrid(config, feedforward, fused=True)


def read_qwen3_5(config: Config) -> Architecture:
    return _hybrid(config, mlp(config))


def read_qwen3_5_moe(config: Config) -> Architecture:
    return _hybrid(config, moe(config, **shared_expert(config)))


def _hybrid(
    config: Config, feedforward: AnyPart | list[AnyPart], fused: bool = False
) -> Architecture:
    rope = read_rope(config, partial=True)
    attention = grouped_attention(config, qk_norm="head", gate=True, rope=rope)
    deltanet, recurrent = gated_deltanet(config, fused=fused), recurrent_layers(config)
    return Architecture(
        stack(config, choose(recurrent, deltanet, attention), feedforward),
        norm="centered_rms",
        mtp_like_layer=recurrent.index(False) if False in recurrent else None,
    )


def gated_deltanet(config: Config, **traits: Any) -> DeltaNet:
    return DeltaNet(
        key_heads=config.size("linear_num_key_heads"),
        value_heads=config.size("linear_num_value_heads"),
        key_dim=config.size("linear_key_head_dim"),
        value_dim=config.size("linear_value_head_dim"),
        kernel=config.size("linear_conv_kernel_dim"),
        **traits,
    )


def recurrent_layers(config: Config) -> list[bool]:
    listed = config.per_layer("layer_types", IS_RECURRENT)
    return listed or all_but_every(config, config.size("full_attention_interval"))


def write_qwen3_next(model: Model) -> Keys:
    return _mixer_keys(model) | sparse_or_dense_keys(model) | shared_expert_keys(model)


def write_qwen3_5(model: Model) -> Keys:
    return _mixer_keys(model) | mlp_keys(model)


def write_qwen3_5_moe(model: Model) -> Keys:
    return _mixer_keys(model) | moe_keys(model) | shared_expert_keys(model)


def _mixer_keys(model: Model) -> Keys:
    deltanet = first(model, DeltaNet)
    keys = attention_keys(model) | recurrent_layer_keys(model, DeltaNet)
    return keys | {
        "linear_num_key_heads": deltanet.key_heads,
        "linear_num_value_heads": deltanet.value_heads,
        "linear_key_head_dim": deltanet.key_dim,
        "linear_value_head_dim": deltanet.value_dim,
        "linear_conv_kernel_dim": deltanet.kernel,
    }


DELTANET_GGUF_KEYS: GgufKeys = {
    **SPARSE_GGUF_KEYS,
    "full_attention_interval": stated("full_attention_interval", 4),
    "linear_conv_kernel_dim": "ssm.conv_kernel",
    "linear_key_head_dim": "ssm.state_size",
    "linear_num_key_heads": "ssm.group_count",
    "linear_num_value_heads": "ssm.time_step_rank",
    "linear_value_head_dim": gguf_head_size,
}


QWEN3_NEXT = Family(
    types=("qwen3_next",),
    read=read_qwen3_next,
    writer=Writer(write_qwen3_next, "Qwen3NextForCausalLM"),
    gguf=Gguf(("qwen3next",), DELTANET_GGUF_KEYS),
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 2048,
        "num_hidden_layers": 48,
        "max_position_embeddings": 32_768,
        "intermediate_size": 5632,
        "num_attention_heads": 16,
        "num_key_value_heads": 2,
        "head_dim": 256,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "decoder_sparse_step": 1,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts_per_tok": 10,
        "num_experts": 512,
        "partial_rotary_factor": 0.25,
        "full_attention_interval": 4,
    },
)


QWEN3_5_TEXT = Family(
    types=("qwen3_5_text",),
    read=read_qwen3_5,
    writer=Writer(write_qwen3_5, "Qwen3_5ForCausalLM"),
    gguf=Gguf(("qwen35",), DELTANET_GGUF_KEYS),
    defaults={
        "vocab_size": 248_320,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 32_768,
        "intermediate_size": 12_288,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "partial_rotary_factor": 0.25,
        "full_attention_interval": 4,
    },
)


QWEN3_5_MOE_TEXT = Family(
    types=("qwen3_5_moe_text",),
    read=read_qwen3_5_moe,
    writer=Writer(write_qwen3_5_moe, "Qwen3_5MoeForCausalLM"),
    gguf=Gguf(("qwen35moe",), DELTANET_GGUF_KEYS),
    defaults={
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
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "partial_rotary_factor": 0.25,
        "full_attention_interval": 4,
    },
)


QWEN3_5 = Wrapper(
    types=("qwen3_5",),
    text=QWEN3_5_TEXT,
    tower=towers.qwen3_5,
    defaults={
        "vision_config": {
            "depth": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "patch_size": 16,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
            "out_hidden_size": 3584,
            "num_position_embeddings": 2304,
        }
    },
)


QWEN3_5_MOE = Wrapper(
    types=("qwen3_5_moe",),
    text=QWEN3_5_MOE_TEXT,
    tower=towers.qwen3_5,
    defaults=QWEN3_5.defaults,
)
