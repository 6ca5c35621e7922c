"""Qwen 1 to 3."""

from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    multi_head_attention,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, has
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import (
    Keys,
    attention_keys,
    each_layer,
    first,
    local_attention,
    mlp_keys,
    moe_keys,
    window_keys,
)
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model


def read_qwen(config: Config) -> Architecture:
    """Its `intermediate_size` is the widths of gate and up together."""
    bias = not config.flag("no_bias")
    attention = multi_head_attention(
        config,
        head_dim=config.optional_size("kv_channels"),
        bias=bias or "qkv",
        fused=True,
        rope=read_rope(config, partial=True),
    )
    feedforward = Mlp(width=config.size("intermediate_size") // 2, bias=bias)
    return Architecture(stack(config, attention, feedforward))


def read_qwen2(config: Config) -> Architecture:
    attention = grouped_attention(config, bias="qkv")
    return Architecture(stack(config, _windowed_after(config, attention), mlp(config)))


def read_qwen3(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head")
    return Architecture(stack(config, _windowed_after(config, attention), mlp(config)))


def read_qwen2_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=config.flag("qkv_bias") and "qkv")
    last = config.count("max_window_layers")
    local = [layer % 2 == 0 and layer < last for layer in range(config.layers)]
    mixers = _windowed_if_used(config, attention, local)
    return Architecture(stack(config, mixers, sparse_or_dense(config, **shared_expert(config))))


def read_qwen3_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head")
    mixers = _windowed_if_used(config, attention, [True] * config.layers)
    return Architecture(stack(config, mixers, sparse_or_dense(config)))


def _windowed_after(config: Config, attention: Attention) -> list[AnyPart]:
    first = config.count("max_window_layers")
    return _windowed_if_used(config, attention, [layer >= first for layer in range(config.layers)])


def _windowed_if_used(config: Config, attention: Attention, local: list[bool]) -> list[AnyPart]:
    short = windowed(config, attention) if config.flag("use_sliding_window") else attention
    return choose(local_layers(config, local), short, attention)


def shared_expert(config: Config) -> dict[str, Any]:
    return {"shared_width": config.count("shared_expert_intermediate_size"), "shared_gate": True}


def sparse_or_dense(config: Config, **traits: Any) -> list[AnyPart]:
    if not config.count("num_experts"):
        return [mlp(config)] * config.layers
    dense, step = config.indices("mlp_only_layers") or (), config.size("decoder_sparse_step")
    sparse = [layer not in dense and (layer + 1) % step == 0 for layer in range(config.layers)]
    experts = moe(config, **traits)
    return choose(sparse, experts, experts if all(sparse) else mlp(config))


def write_qwen(model: Model) -> Keys:
    return attention_keys(model) | mlp_keys(model) | _window_keys(model)


def write_qwen2_moe(model: Model) -> Keys:
    keys = attention_keys(model) | sparse_or_dense_keys(model) | _window_keys(model)
    keys["qkv_bias"] = keys.pop("attention_bias")
    return keys | shared_expert_keys(model)


def write_qwen3_moe(model: Model) -> Keys:
    window = local_attention(model).window
    keys = attention_keys(model) | sparse_or_dense_keys(model)
    return keys | {"use_sliding_window": bool(window), "sliding_window": window}


def _window_keys(model: Model) -> Keys:
    return window_keys(model) | {"use_sliding_window": bool(local_attention(model).window)}


def shared_expert_keys(model: Model) -> Keys:
    return {"shared_expert_intermediate_size": first(model, Moe).shared_width}


def sparse_or_dense_keys(model: Model) -> Keys:
    dense = [layer for layer, part in enumerate(each_layer(model, Moe)) if not part]
    return mlp_keys(model) | moe_keys(model) | {"mlp_only_layers": dense}


SPARSE_GGUF_KEYS: GgufKeys = {"mlp_only_layers": lambda file: list(file.shapes.get("ffn_up", ()))}


QWEN2 = Family(
    types=("qwen2",),
    read=read_qwen2,
    writer=Writer(write_qwen, "Qwen2ForCausalLM"),
    gguf=Gguf(("qwen2",)),
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 32_768,
        "intermediate_size": 22_016,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "sliding_window": 4096,
        "max_window_layers": 28,
    },
)


QWEN3 = Family(
    types=("qwen3",),
    read=read_qwen3,
    writer=Writer(write_qwen, "Qwen3ForCausalLM"),
    gguf=Gguf(("qwen3", "qwen3vl")),
    defaults={**QWEN2.defaults, "head_dim": 128},
)


QWEN2_MOE = Family(
    types=("qwen2_moe",),
    read=read_qwen2_moe,
    writer=Writer(write_qwen2_moe, "Qwen2MoeForCausalLM"),
    gguf=Gguf(("qwen2moe",), {"qkv_bias": has("attn_q.bias", "attn_qkv.bias"), **SPARSE_GGUF_KEYS}),
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 32_768,
        "intermediate_size": 5632,
        "num_attention_heads": 16,
        "num_key_value_heads": 16,
        "sliding_window": 4096,
        "max_window_layers": 28,
        "decoder_sparse_step": 1,
        "moe_intermediate_size": 1408,
        "shared_expert_intermediate_size": 5632,
        "num_experts_per_tok": 4,
        "num_experts": 60,
        "qkv_bias": True,
    },
)


QWEN3_MOE = Family(
    types=("qwen3_moe",),
    read=read_qwen3_moe,
    writer=Writer(write_qwen3_moe, "Qwen3MoeForCausalLM"),
    gguf=Gguf(("qwen3moe", "qwen3vlmoe"), SPARSE_GGUF_KEYS),
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 32_768,
        "intermediate_size": 6144,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "sliding_window": 4096,
        "decoder_sparse_step": 1,
        "moe_intermediate_size": 768,
        "num_experts_per_tok": 8,
        "num_experts": 128,
    },
)


QWEN = Family(
    types=("qwen",),
    read=read_qwen,
    remote_code=True,
    aliases={
        "intermediate_size": ("ffn_hidden_size",),
        "rope_theta": ("rotary_emb_base",),
        "partial_rotary_factor": ("rotary_pct",),
    },
    gguf=Gguf(("qwen",)),
    defaults={"no_bias": True},
)
