"""Qwen 1.5 to 3.5."""

from typing import Any

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope
from llmsize.specs.attention import Attention
from llmsize.specs.model import AnyPart
from llmsize.specs.recurrent import DeltaNet


def qwen2(config: Config) -> Architecture:
    attention = grouped_attention(config, bias="qkv")
    return Architecture(stack(config, _windowed_after(config, attention), mlp(config)))


def qwen3(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head")
    return Architecture(stack(config, _windowed_after(config, attention), mlp(config)))


def qwen2_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=config.flag("qkv_bias") and "qkv")
    last = config.count("max_window_layers")
    local = [layer % 2 == 0 and layer < last for layer in range(config.layers)]
    mixers = _windowed_if_used(config, attention, local)
    return Architecture(stack(config, mixers, _feedforward(config, **_shared_expert(config))))


def qwen3_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head")
    mixers = _windowed_if_used(config, attention, [True] * config.layers)
    return Architecture(stack(config, mixers, _feedforward(config)))


def qwen3_next(config: Config) -> Architecture:
    feedforward = _feedforward(config, **_shared_expert(config))
    return _hybrid(config, feedforward, fused=True)


def qwen3_5(config: Config) -> Architecture:
    return _hybrid(config, mlp(config))


def qwen3_5_moe(config: Config) -> Architecture:
    return _hybrid(config, moe(config, **_shared_expert(config)))


def _hybrid(
    config: Config, feedforward: AnyPart | list[AnyPart], fused: bool = False
) -> Architecture:
    rope = read_rope(config, partial=True)
    attention = grouped_attention(config, qk_norm="head", gate=True, rope=rope)
    deltanet = DeltaNet(
        key_heads=config.size("linear_num_key_heads"),
        value_heads=config.size("linear_num_value_heads"),
        key_dim=config.size("linear_key_head_dim"),
        value_dim=config.size("linear_value_head_dim"),
        kernel=config.size("linear_conv_kernel_dim"),
        fused=fused,
    )
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or all_but_every(
        config, config.size("full_attention_interval")
    )
    return Architecture(
        stack(config, choose(recurrent, deltanet, attention), feedforward),
        norm="centered_rms",
        mtp_like_layer=recurrent.index(False) if False in recurrent else None,
    )


def _windowed_after(config: Config, attention: Attention) -> list[AnyPart]:
    first = config.count("max_window_layers")
    return _windowed_if_used(config, attention, [layer >= first for layer in range(config.layers)])


def _windowed_if_used(config: Config, attention: Attention, local: list[bool]) -> list[AnyPart]:
    short = windowed(config, attention) if config.flag("use_sliding_window") else attention
    return choose(local_layers(config, local), short, attention)


def _shared_expert(config: Config) -> dict[str, Any]:
    return {"shared_width": config.count("shared_expert_intermediate_size"), "shared_gate": True}


def _feedforward(config: Config, **traits: Any) -> list[AnyPart]:
    if not config.count("num_experts"):
        return [mlp(config)] * config.layers
    dense, step = config.indices("mlp_only_layers") or (), config.size("decoder_sparse_step")
    sparse = [layer not in dense and (layer + 1) % step == 0 for layer in range(config.layers)]
    experts = moe(config, **traits)
    return choose(sparse, experts, experts if all(sparse) else mlp(config))
