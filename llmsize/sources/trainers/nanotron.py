"""nanotron's YAML, as models/llama.py and models/qwen.py build it (commit 2411b02)."""

from collections.abc import Mapping
from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    mlp,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import LLAMA
from llmsize.sources.hf.rope import rope_from
from llmsize.sources.trainers.shape import (
    ShapeFormat,
    StatedShape,
    stated_vocabulary,
    unreadable_form,
)
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart

_KINDS = ("is_llama_config", "is_qwen2_config")
_MOE_DEFAULTS = {
    "num_experts": 8,
    "top_k": 2,
    "moe_intermediate_size": 1408,
    "shared_expert_intermediate_size": 5632,
}


def _recognises(data: Mapping[str, Any]) -> bool:
    """A run's whole config, or the model_config.json that it saves with a checkpoint."""
    if "model_type" not in data and any(kind in data for kind in _KINDS):
        return True
    model = data.get("model")
    shape = model.get("model_config") if isinstance(model, Mapping) else None
    return isinstance(shape, Mapping) and bool(shape.keys() & {"hidden_size", "num_hidden_layers"})


def _read(data: Mapping[str, Any]) -> StatedShape:
    root = Config(data, LLAMA.defaults)
    model = root.section("model")
    config = model.section("model_config", LLAMA.defaults) if model.data else root
    for key in map(str, config.data):
        if key.startswith("is_") and key.endswith("_config") and key not in _KINDS:
            kind = key.removeprefix("is_").removesuffix("_config")
            raise unreadable_form(config, key, f"a nanotron {kind} model")
    # Its Llama takes `attention_bias` and never uses it, and neither model scales RoPE.
    has_bias = config.flag("is_qwen2_config") and config.flag("attention_bias")
    attention = grouped_attention(
        config,
        head_dim=None,
        bias=has_bias and "qkv",
        window=config.tokens("sliding_window_size"),
        fused=True,
        rope=rope_from(config, Config({})),
    )
    period = config.optional_size("no_rope_layer")
    rotates = all_but_every(config, period) if period else [True] * config.layers
    mixers = choose(rotates, attention, attention.replace(rope=None, window=None))
    multiple = model.optional_size("make_vocab_size_divisible_by") or 1
    return StatedShape(
        config,
        Architecture(stack(config, mixers, _feedforward(config))),
        stated_vocabulary(config),
        multiple * (root.section("parallelism").optional_size("tp") or 1),
        settings={
            "context": config.tokens("max_position_embeddings"),
            "tie_embeddings": config.flag("tie_word_embeddings"),
        },
        dtype=model.raw("dtype"),
    )


def _feedforward(config: Config) -> list[AnyPart]:
    dense, sparse = mlp(config, fused=True), config.section("moe_config", _MOE_DEFAULTS)
    if not sparse.data:
        return [dense] * config.layers
    is_shared = sparse.flag("enable_shared_expert")
    experts = Moe(
        experts=sparse.size("num_experts"),
        top_k=sparse.size("top_k"),
        width=sparse.size("moe_intermediate_size"),
        shared_width=sparse.size("shared_expert_intermediate_size") if is_shared else 0,
        shared_gate=is_shared,
    )
    listed = None if sparse.raw("layers") == [-1] else sparse.indices("layers")
    return choose(
        (listed is None or layer in listed for layer in range(config.layers)), experts, dense
    )


NANOTRON = ShapeFormat(
    "nanotron config", frozenset({"model_config", "hidden_size", "parallelism"}), _recognises, _read
)
