"""From a GGUF file's headers to a model and its stored bytes."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

from llmsize.errors import Problem
from llmsize.inventory.lower import lower
from llmsize.sources.gguf.as_config import architecture_settings, as_config
from llmsize.sources.gguf.header import Header, Shard
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.importer import import_config
from llmsize.specs.model import MAX_LAYERS, Block, Model
from llmsize.specs.origin import Origin
from llmsize.specs.schedule import model_from_layers
from llmsize.units import parse_size

_LAYER = re.compile(r"blk\.(\d{1,5})\.", re.ASCII)
# The first pattern that a tensor's name holds gives its component.
_COMPONENTS = {
    "other": "rope_|exp_probs_b|nextn",
    "norm": "norm",
    "embedding": "_embd",
    "router": "ffn_gate_inp",
    "experts": r"_exps|ffn_\w+\.\d",
    "shared_experts": "_shexp",
    "mlp": "ffn_",
    "recurrent": "ssm_|shortconv",
    "attention": "attn_",
    "head": "^output",
}


def gguf_model(shards: Sequence[Shard], name: str, origin: Origin) -> Model:
    """`origin` says where the shards are."""
    headers = [shard.header for shard in shards]
    header = Header(headers[0].metadata, {k: v for one in headers for k, v in one.tensors.items()})
    model_type, settings = architecture_settings(header)
    config = as_config(header, model_type, settings)
    if not 0 < config["num_hidden_layers"] <= MAX_LAYERS:
        raise settings.error("block_count", f"must be from 1 to {MAX_LAYERS:,} layers")
    config |= _rope_factors(shards[0], settings)
    model = _layer_by_layer(config, settings, name)

    recurrent = {_layer(name) for name in header.tensors if ".ssm_" in name}
    sizes: Counter[tuple[int | None, str]] = Counter()
    parameters = 0
    for name, tensor in header.tensors.items():
        layer, component = _layer(name), _component(name)
        if component == "attention" and layer in recurrent:  # DeltaNet's inputs are named attn_.
            component = "recurrent"
        sizes[layer, component] += tensor.size_bytes
        if component != "other" and (layer or 0) < model.layers:
            parameters += prod(tensor.shape)
    problems = (*origin.problems, *_problems(model, parameters, shards))
    return replace(model, origin=replace(origin, problems=problems, file_bytes=sizes))


def _layer_by_layer(config: dict[str, Any], settings: Config, name: str) -> Model:
    """Import once for each distinct shape, and give each layer its block from that import.

    No KV heads mark a layer with no attention, and no width one with no MLP.
    """
    layers = config["num_hidden_layers"]
    heads = _each_layer(settings, "attention.head_count", layers, None)
    kv_heads = _each_layer(settings, "attention.head_count_kv", layers, heads)
    width_key = (
        "feed_forward_length"
        if settings.has("feed_forward_length")
        else "expert_feed_forward_length"
    )
    widths = _each_layer(settings, width_key, layers, None)
    if "conv_L_cache" in config:
        config["layer_types"] = ["full_attention" if count else "conv" for count in kv_heads]

    @cache
    def uniform(heads: int, kv_heads: int, width: int) -> tuple[Model, list[str]]:
        sizes = {"num_attention_heads": heads, "num_key_value_heads": kv_heads}
        sizes |= dict.fromkeys(("intermediate_size", "n_inner"), width)
        model = import_config(config | sizes, name, Origin(), None)
        return model, model.layer_blocks

    blocks: list[Block] = []
    for layer, shape in enumerate(zip(heads, kv_heads, widths, strict=True)):
        model, names = uniform(*(size or 1 for size in shape))
        absent = [key for key, size in (("attention", shape[1]), ("mlp", shape[2])) if not size]
        blocks.append(tuple(part for part in model.blocks[names[layer]] if part.key not in absent))
    if not all(blocks):
        raise settings.unsupported(width_key, "a layer with no weights")
    return model_from_layers(model.settings, blocks)


def _each_layer(settings: Config, key: str, layers: int, otherwise: list[int] | None) -> list[int]:
    if otherwise and not settings.has(key):
        return otherwise
    if not isinstance(settings.raw(key), list):
        return [settings.size(key)] * layers
    sizes = settings.listed(key, lambda size: parse_size(size, minimum=0)) or []
    if len(sizes) < layers or len(set(sizes)) > 64:
        raise settings.error(
            key, f"is no list of sizes for {layers} layers; download the file again"
        )
    return sizes[:layers]


def _rope_factors(shard: Shard, settings: Config) -> dict[str, Any]:
    """Llama 3 and LongRoPE scaling are not metadata, but small tensors with a divisor a pair."""
    factors = {}
    for name in ("rope_freqs", "rope_factors_short", "rope_factors_long"):
        tensor = shard.header.tensors.get(f"{name}.weight")
        if tensor and tensor.type_name == "F32" and tensor.size_bytes <= 2**16:
            if tensor.offset + tensor.size_bytes > shard.size_bytes:
                continue
            data = shard.read(tensor.offset, tensor.size_bytes)
            values = [value for (value,) in struct.iter_unpack("<f", data)]
            factors[name] = values if all(value > 0 for value in values) else []
    short = factors.get("rope_freqs") or factors.get("rope_factors_short")
    if not short:
        return {}
    scaling = {
        "rope_type": "longrope",
        "short_factor": short,
        "long_factor": factors.get("rope_factors_long") or short,
        "original_max_position_embeddings": settings.raw("rope.scaling.original_context_length"),
    }
    return {"rope_scaling": scaling}


def _layer(name: str) -> int | None:
    return int(match[1]) if (match := _LAYER.match(name)) else None


def _component(name: str) -> str:
    return next((key for key, pattern in _COMPONENTS.items() if re.search(pattern, name)), "other")


def _problems(model: Model, parameters: int, shards: Sequence[Shard]) -> Iterator[Problem]:
    described = sum(weight.parameters * layers for weight, layers in lower(model).weights())
    if described != parameters:
        yield Problem(
            "unsupported",
            f"its tensors hold {parameters:,} parameters, its metadata describes {described:,}; "
            "for counts, give the original model's config.json",
        )
    for shard in shards:
        if any(
            one.offset + one.size_bytes > shard.size_bytes for one in shard.header.tensors.values()
        ):
            yield Problem(
                "unreadable", f"{shard.name} ends before its tensors do; sizes are the header's"
            )
