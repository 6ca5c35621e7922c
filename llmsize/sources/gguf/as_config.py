"""GGUF metadata restated as a Hugging Face config, so that the same importers read both."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.gguf_keys import (
    Converted,
    Gguf,
    GgufKeys,
    has,
    rope_parameters,
    rotary_fraction,
)
from llmsize.sources.hf.importer import import_config
from llmsize.sources.hf.registry import GGUF_FORMS
from llmsize.specs.model import Block, Model
from llmsize.specs.origin import Origin
from llmsize.specs.schedule import model_from_layers
from llmsize.units import parse_size

MAX_LAYER_SHAPES = 128

_HEADS, _KV_HEADS = "attention.head_count", "attention.head_count_kv"
_WIDTH, _EXPERT_WIDTH = "feed_forward_length", "expert_feed_forward_length"


def _layer_types(file: Converted) -> list[str] | None:
    """None leaves them to the family, whose usual order is llama.cpp's too."""
    pattern = file.settings.raw("attention.sliding_window_pattern")
    if isinstance(pattern, list):
        is_local = _each_layer(file, "attention.sliding_window_pattern")
    elif period := file.settings.count("attention.sliding_window_pattern"):
        is_local = [(layer + 1) % period for layer in range(file.layers)]
    elif file.has("ssm_a", "shortconv.conv"):
        is_local = [0] * file.layers
    else:
        return None
    kinds = ["sliding_attention" if one else "full_attention" for one in is_local]
    for tensor, kind in (("ssm_a", "linear_attention"), ("shortconv.conv", "conv")):
        is_there = file.layers_with(tensor)
        kinds = [kind if is_there[layer] else other for layer, other in enumerate(kinds)]
    return kinds


def _mlp_layer_types(file: Converted) -> list[str] | None:
    if not file.has("ffn_gate_inp"):
        return None
    return ["sparse" if has_router else "dense" for has_router in file.layers_with("ffn_gate_inp")]


def _rotating_layers(file: Converted) -> list[int] | None:
    key = "attention.rope_pattern"
    return _each_layer(file, key) if file.settings.has(key) else None


def _expert_width(file: Converted) -> int:
    """Older files and Ollama's may not state it."""
    down = next(iter(file.shapes.get("ffn_down_exps", {}).values()), (0,))
    return file.settings.count(_EXPERT_WIDTH) or down[0]


def _shared_experts(file: Converted) -> int:
    """Some converters state their summed width, and some nothing."""
    width = _expert_width(file)
    stored = file.rows("ffn_up_shexp") // width if width else 0
    return stored or file.settings.count("expert_shared_count")


# A key that the file lacks is null, so that a family's default never stands in for it unseen.
COMMON_KEYS: GgufKeys = {
    "vocab_size": lambda file: file.rows("token_embd") or file.settings.size("vocab_size"),
    "hidden_size": "embedding_length",
    "max_position_embeddings": "context_length",
    "tie_word_embeddings": lambda file: not file.has("output"),
    "final_logit_softcapping": lambda file: file.settings.raw("final_logit_softcapping") or None,
    "layer_types": _layer_types,
    "num_attention_heads": _HEADS,
    "num_key_value_heads": _KV_HEADS,
    "head_dim": "attention.key_length",
    "sliding_window": "attention.sliding_window",
    "attention_bias": has("attn_q.bias", "attn_qkv.bias"),
    "use_qk_norm": has("attn_q_norm"),
    "rope_parameters": rope_parameters,
    "rope_local_base_freq": "rope.freq_base_swa",
    "partial_rotary_factor": rotary_fraction,
    "no_rope_layers": _rotating_layers,
    "intermediate_size": _WIDTH,
    "mlp_bias": has("ffn_up.bias"),
    "mlp_layer_types": _mlp_layer_types,
    "first_k_dense_replace": "leading_dense_block_count",
    "num_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "moe_intermediate_size": _expert_width,
    "n_shared_experts": _shared_experts,
    "shared_expert_intermediate_size": lambda file: file.rows("ffn_up_shexp"),
}


def form_of(architecture: str, file: Converted) -> tuple[str, Gguf]:
    """The model type that the file is read as, and how."""
    forms = GGUF_FORMS[architecture]
    return next((name, form) for name, form in forms if not form.when or form.when(file))


def import_converted(
    file: Converted, model_type: str, own_keys: GgufKeys, name: str, mtp_layers: int
) -> Model:
    """Import once for each distinct shape, and give each layer its block from that import.

    No KV heads mark a layer with no attention, and no width one with no MLP.
    """
    settings = file.settings
    heads = _each_layer(file, _HEADS)
    kv_heads = _each_layer(file, _KV_HEADS) if settings.has(_KV_HEADS) else heads
    width_key = _WIDTH if settings.has(_WIDTH) or not settings.has(_EXPERT_WIDTH) else _EXPERT_WIDTH
    shapes = list(zip(heads, kv_heads, _each_layer(file, width_key), strict=True))
    if len(set(shapes)) > MAX_LAYER_SHAPES:
        raise settings.unsupported("block_count", f"more than {MAX_LAYER_SHAPES} shapes of layer")
    keys = {**COMMON_KEYS, **own_keys}
    fixed = {"model_type": model_type, "dtype": "fp16", "num_hidden_layers": file.layers}
    fixed["num_nextn_predict_layers"] = mtp_layers

    @cache
    def uniform(*sizes: int) -> tuple[Model, list[str]]:
        stated = {**settings.data, **dict(zip((_HEADS, _KV_HEADS, _WIDTH), sizes, strict=True))}
        one_shape = replace(file, settings=Config(stated, path=settings.path))
        model = _imported(one_shape, keys, fixed, name)
        return model, model.layer_blocks

    blocks: list[Block] = []
    for layer, shape in enumerate(shapes):
        # Where a size is zero, its part is dropped, so any size will do.
        model, names = uniform(*(size or 1 for size in shape))
        absent = [key for key, size in (("attention", shape[1]), ("mlp", shape[2])) if not size]
        blocks.append(tuple(part for part in model.blocks[names[layer]] if part.key not in absent))
    if not all(blocks):
        raise settings.unsupported(width_key, "a layer with no weights")
    return _with_known_mtp_block(model_from_layers(model.settings, blocks))


def _imported(file: Converted, keys: GgufKeys, fixed: Mapping[str, Any], name: str) -> Model:
    config = dict(fixed)
    for key, source in keys.items():
        if isinstance(source, str):
            config[key] = file.settings.raw(source)
        else:
            config[key] = source(file) if callable(source) else source
    try:
        return import_config(config, name, Origin(), None)
    except LlmsizeError as error:
        field = error.problem.field
        if not (field and isinstance(source := keys.get(str(field[0])), str)):
            raise
        if not file.settings.has(source):
            raise file.settings.error(source, "is missing; convert the model again") from None
        raise LlmsizeError(replace(error.problem, field=file.settings.field_of(source))) from None


def _with_known_mtp_block(model: Model) -> Model:
    """Blocks are named afresh where layers differ in shape, so the MTP layers' may be gone."""
    extras = model.settings.extras
    if extras and extras.mtp_block and extras.mtp_block not in model.blocks:
        return model.with_settings(extras=None, omitted=(*model.settings.omitted, "mtp"))
    return model


def _each_layer(file: Converted, key: str) -> list[int]:
    """A size or a flag, given once or for each layer."""
    settings = file.settings
    if not settings.has(key):
        raise settings.error(key, "is missing; convert the model again")
    if not isinstance(settings.raw(key), list):
        return [settings.count(key)] * file.layers
    sizes = settings.listed(key, _parse_size_or_flag) or []
    if len(sizes) < file.layers:
        message = f"is no list of sizes for {file.layers} layers; download the file again"
        raise settings.error(key, message)
    return sizes[: file.layers]


def _parse_size_or_flag(value: object) -> int:
    return int(value) if isinstance(value, bool) else parse_size(value, minimum=0)
