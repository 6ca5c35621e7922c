"""From a GGUF file's headers to a model and its stored bytes."""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

from llmsize.errors import LlmsizeError, Problem, unreadable
from llmsize.inventory.lower import lower
from llmsize.sources.gguf.as_config import form_of, import_converted
from llmsize.sources.gguf.header import Header, Shard, Tensor
from llmsize.sources.gguf.kinds import architecture_of
from llmsize.sources.gguf.ollama_dialect import translated
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.gguf_keys import Converted, Gguf
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import MAX_LAYERS, Model
from llmsize.specs.origin import Origin
from llmsize.units import format_bytes

# By `general.file_type`, as in llama.h's llama_ftype. The gaps are types that were withdrawn.
FILE_TYPES = {
    **dict(enumerate(("F32", "F16", "Q4_0", "Q4_1"))),
    **dict(enumerate(("Q8_0", "Q5_0", "Q5_1", "Q2_K", "Q3_K_S", "Q3_K_M", "Q3_K_L"), start=7)),
    **dict(enumerate(("Q4_K_S", "Q4_K_M", "Q5_K_S", "Q5_K_M", "Q6_K", "IQ2_XXS"), start=14)),
    **dict(enumerate(("IQ2_XS", "Q2_K_S", "IQ3_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL"), start=20)),
    **dict(enumerate(("IQ3_S", "IQ3_M", "IQ2_S", "IQ2_M", "IQ4_XS", "IQ1_M", "BF16"), start=26)),
    **dict(enumerate(("TQ1_0", "TQ2_0", "MXFP4_MOE", "NVFP4", "Q1_0", "Q2_0"), start=36)),
    42: "F8_E4M3",
}

_BLOCK = re.compile(r"blk\.(\d{1,5})\.", re.ASCII)
_ROPE_DIVISORS = ("rope_freqs", "rope_factors_short", "rope_factors_long")
# These are parameters in some families. Elsewhere they are buffers, or a quantizer's scales.
_MAYBE_PARAMETERS = re.compile(r"exp_probs_b|\.(input_)?scale$")
_KEYS_AND_VALUES = ("attn_k", "attn_v", "attn_k_norm")

Tensors = Mapping[tuple[int | None, str], Tensor]
"""By layer, and name within it."""


def gguf_model(shards: Sequence[Shard], name: str, origin: Origin) -> Model:
    """`origin` says where the shards are."""
    _require_every_shard(shards)
    every = {key: tensor for shard in shards for key, tensor in shard.header.tensors.items()}
    header, tower_bytes, is_dialect = translated(Header(shards[0].header.metadata, every))
    architecture = architecture_of(header)
    settings = _settings(header, architecture)
    mtp_layers = settings.count("nextn_predict_layers")
    if not 0 < (layers := settings.size("block_count") - mtp_layers) <= MAX_LAYERS:
        raise settings.error("block_count", f"must be from 1 to {MAX_LAYERS:,} layers")

    tensors = {_place(key): tensor for key, tensor in header.tensors.items()}
    own = {place: tensor for place, tensor in tensors.items() if (place[0] or 0) < layers}
    held_mtp_layers = mtp_layers if len(own) < len(tensors) else 0
    if held_mtp_layers and all(layer is None for layer, _ in own):
        message = "holds only a model's MTP layers, for drafting; give the model's own file"
        raise LlmsizeError(Problem("unsupported", message))
    shapes: defaultdict[str, dict[int | None, tuple[int, ...]]] = defaultdict(dict)
    for (layer, key), tensor in own.items():
        shapes[key][layer] = tensor.shape
    file = Converted(settings, layers, dict(shapes), _rope_divisors(shards))
    model_type, form = form_of(architecture, file)
    model = import_converted(file, model_type, form.keys, name, held_mtp_layers)

    file_type = header.metadata.get("general.file_type")
    facts = origin.gguf._replace(
        mix=FILE_TYPES.get(file_type) if type(file_type) is int else None,
        mtp_layers=mtp_layers,
        has_old_mla_layout=model.has_part(LatentAttention)
        and not settings.has("attention.key_length_mla"),
        is_ollama_dialect=is_dialect,
        tower_bytes=origin.gguf.tower_bytes + tower_bytes.total(),
    )
    origin = replace(
        origin,
        problems=(*origin.problems, *_mismatch(model, form, own), *_cut_short(shards)),
        file_bytes={place: tensor.size_bytes for place, tensor in tensors.items()},
        gguf=facts,
    )
    return _with_towers_named(replace(model, origin=origin), tower_bytes)


def _require_every_shard(shards: Sequence[Shard]) -> None:
    count = shards[0].header.metadata.get("split.count")
    if type(count) is int and count > len(shards):
        raise unreadable(
            f"is one of {count:,} shards, which are found by their names; "
            f"give it under its own, as in NAME-00001-of-{count:05}.gguf"
        )


def _settings(header: Header, architecture: str) -> Config:
    own = header.metadata_of(architecture)
    if isinstance(tokens := header.metadata.get("tokenizer.ggml.tokens"), range):
        own["vocab_size"] = len(tokens)
    return Config(own, path=(architecture,))


def _place(name: str) -> tuple[int | None, str]:
    name = name.removesuffix(".weight")
    return (int(found[1]), name[found.end() :]) if (found := _BLOCK.match(name)) else (None, name)


def _rope_divisors(shards: Sequence[Shard]) -> dict[str, list[float]]:
    divisors = {}
    for shard in shards:
        for name in _ROPE_DIVISORS:
            tensor = shard.header.tensors.get(f"{name}.weight")
            if not (tensor and tensor.type_name == "F32" and tensor.size_bytes <= 2**16):
                continue
            if tensor.offset + tensor.size_bytes <= shard.size_bytes:
                data = shard.read(tensor.offset, tensor.size_bytes)
                values = [value for (value,) in struct.iter_unpack("<f", data)]
                divisors[name] = values if all(value > 0 for value in values) else []
    return divisors


def _with_towers_named(model: Model, tower_bytes: Counter[str]) -> Model:
    if not tower_bytes:
        return model
    towers = [name for name in ("audio", "vision") if name in tower_bytes] or ["vision"]
    note = (
        f"The file also holds {format_bytes(tower_bytes.total())} of {' and '.join(towers)} "
        "tensors, which are not the language model's."
    )
    model = model.with_settings(omitted=(*towers, *model.settings.omitted))
    return replace(model, origin=replace(model.origin, notes=(*model.origin.notes, note)))


def _mismatch(model: Model, form: Gguf, tensors: Tensors) -> Iterator[Problem]:
    """The model is built from the metadata, so its parameters are checked against the tensors."""
    per_element = {**dict.fromkeys(_ROPE_DIVISORS, 0), **form.parameters_per_element}
    # Checkpoints keep key and value weights for layers that read another layer's cache.
    sharing = {
        layer
        for layer, block in enumerate(model.layer_blocks)
        if any(isinstance(part, Attention) and part.shared_kv for part in model.blocks[block])
    }
    held, unsure = form.parameters_in_metadata * model.layers, 0
    for (layer, name), tensor in tensors.items():
        if _MAYBE_PARAMETERS.search(name):
            unsure += prod(tensor.shape)
        elif not (layer in sharing and name in _KEYS_AND_VALUES):
            held += prod(tensor.shape) * per_element.get(name, 1)
    described = sum(weight.parameters * layers for weight, layers in lower(model).weights())
    if not held <= described <= held + unsure:
        yield Problem(
            "unsupported",
            f"its tensors hold {held:,} parameters, its metadata describes {described:,}; "
            "for counts, give the original model's config.json",
        )


def _cut_short(shards: Sequence[Shard]) -> Iterator[Problem]:
    for shard in shards:
        tensors = shard.header.tensors.values()
        if any(one.offset + one.size_bytes > shard.size_bytes for one in tensors):
            yield Problem(
                "unreadable", f"{shard.name} ends before its tensors do; sizes are the header's"
            )
