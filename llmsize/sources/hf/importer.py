"""Choosing a config's importer, and reading what every family spells alike."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from llmsize.dtypes import WEIGHT_DTYPE_BYTES, canonical_dtype
from llmsize.errors import FieldPath, LlmsizeError, Problem, quoted
from llmsize.request import parse_flag
from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Config, merged_aliases
from llmsize.sources.hf.encoders import has_encoder
from llmsize.sources.hf.family import Wrapper
from llmsize.sources.hf.near_misses import near_misses, rival_spellings
from llmsize.sources.hf.quantization import read_quantization
from llmsize.sources.hf.registry import EVERY_ALIAS, FAMILIES, RECORDS, WRAPPERS, parse_model_type
from llmsize.specs.expand import validated
from llmsize.specs.model import Extras, Model, Settings
from llmsize.specs.origin import Origin
from llmsize.specs.schedule import model_from_layers

_ARCHITECTURE_SETTINGS = [key for key in Architecture._fields if key in Settings.model_fields]
# The config key behind each spec field that a problem can point at.
_CONFIG_KEYS = {
    "vocab_size": "vocab_size",
    "hidden_size": "hidden_size",
    "layers": "num_hidden_layers",
    "width": "intermediate_size",
    "heads": "num_attention_heads",
    "kv_heads": "num_key_value_heads",
    "head_dim": "head_dim",
    "rope_dim": "qk_rope_head_dim",
    "top_k": "num_experts_per_tok",
    "groups": "mamba_n_groups",
    "key_heads": "linear_num_key_heads",
    "out_groups": "o_groups",
    "shared_kv": "num_kv_shared_layers",
    "scaling": "rope_scaling",
    "context": "max_position_embeddings",
}


def import_config(data: Mapping[str, Any], name: str, origin: Origin, as_type: str | None) -> Model:
    root = Config(data)
    model_type = _model_type(root, as_type)
    root.defaults = RECORDS[model_type].defaults
    wrapper = WRAPPERS.get(model_type)
    text, text_type = _language_model(root, model_type, is_forced=bool(as_type))
    family = FAMILIES[text_type]
    text.defaults = {**text.defaults, **family.defaults}
    # A type that we don't know may have any family's names for its keys.
    text.aliases = EVERY_ALIAS if as_type else merged_aliases(family.aliases)
    try:
        architecture = family.read(text)
    except ValidationError:  # Each key was in range, so a product of them was not.
        raise LlmsizeError("its sizes multiply out to one past the limits; check them") from None

    notes = list(_head_note(data))
    if as_type:
        notes.insert(0, f"Read as {model_type}, as asked; nothing confirms that it is one.")
    fields = {"name": name, "vocab_size": text.size("vocab_size"), "hidden_size": text.hidden_size}
    fields |= {key: getattr(architecture, key) for key in _ARCHITECTURE_SETTINGS}
    fields |= {
        "source": origin.checkpoint if isinstance(origin.checkpoint, str) else None,
        "layers": len(architecture.layers),
        "context": text.tokens("max_position_embeddings"),
        "tie_embeddings": _is_tied(root, text, wrapper),
    }
    fields |= _dtypes(root, text, notes) | read_quantization(root, text, len(architecture.layers))
    model = model_from_layers(validated(Settings, fields, ()), architecture.layers)
    model = _with_extras(model, architecture, root, text, wrapper)

    if defaulted := text.defaulted_sizes:
        listed = ", ".join(f"{key}={size}" for key, size in defaulted.items())
        notes.append(f"Not in the config, so {text_type}'s defaults: {listed}.")
    problems = (
        *origin.problems,
        *_unused_window(text, model),
        *near_misses(root),
        *rival_spellings(text),
    )
    spelling = partial(_config_key, text)
    origin = replace(origin, notes=tuple(notes), problems=problems, config=data, spelling=spelling)
    return replace(model, origin=origin)


def _model_type(config: Config, as_type: str | None) -> str:
    if as_type:
        return parse_flag("as", parse_model_type, as_type)
    if not (model_type := config.text("model_type")):
        raise config.error("model_type", "is missing; add it, or name the type with --as")
    if model_type not in RECORDS:
        raise _unknown_type(config, model_type)
    return model_type


def _unknown_type(config: Config, model_type: str) -> LlmsizeError:
    if has_encoder(config.data):
        message = f"{model_type} has an encoder and is not a decoder-only model; give one that is"
    else:
        message = (
            f"{quoted(model_type)} is not a known model type; if it is built like one, say so "
            "(--as llama), or measure it with `llmsize validate --against transformers`"
        )
    return config.error("model_type", message, "unsupported")


def _language_model(root: Config, model_type: str, is_forced: bool) -> tuple[Config, str]:
    """Its part of the config, and its type."""
    wrapper = WRAPPERS.get(model_type)
    usual_type = wrapper.text.types[0] if wrapper else model_type
    if not root.raw("text_config"):
        if wrapper and not root.has("hidden_size"):
            raise root.error("text_config", "is missing; give the model's whole config")
        return root, usual_type
    text = root.section("text_config")
    stated = text.text("model_type") if wrapper else None
    if not stated or stated == model_type:
        return text, usual_type
    if stated not in FAMILIES and not is_forced:
        raise _unknown_type(text, stated)
    return text, stated if stated in FAMILIES else usual_type


def _is_tied(root: Config, text: Config, wrapper: Wrapper | None) -> bool:
    """What the file states comes before either default."""
    key = "tie_word_embeddings"
    order = (text, root) if not wrapper or wrapper.text_decides_tying else (root, text)
    return next((config for config in order if config.has(key)), order[0]).flag(key)


def _head_note(data: Mapping[str, Any]) -> Iterator[str]:
    """Only a note, since `architectures` can name the wrong class."""
    classes = str(data.get("architectures"))
    if "draft_vocab_size" in data or "Classification" in classes or "Reward" in classes:
        yield "It is counted as a language model; a classifier's or a draft model's head differs."


def _dtypes(root: Config, text: Config, notes: list[str]) -> dict[str, Any]:
    dtype = canonical_dtype(root.raw("dtype") or text.raw("dtype"))
    if dtype not in WEIGHT_DTYPE_BYTES:
        notes.append("The config names no 16- or 32-bit dtype, so sizes in bytes assume bf16.")
        dtype = "bf16"
    state_dtype = canonical_dtype(text.raw("mamba_ssm_dtype"))
    return {"dtype": dtype} | (
        {"state_dtype": state_dtype} if state_dtype in WEIGHT_DTYPE_BYTES else {}
    )


def _with_extras(
    model: Model, architecture: Architecture, root: Config, text: Config, wrapper: Wrapper | None
) -> Model:
    extras: dict[str, Any] = {}
    omitted = ["audio"] if root.raw("audio_config") else []
    if root.raw("vision_config"):
        vision = root.section("vision_config", root.defaults.get("vision_config"))
        extras["vision"] = wrapper.tower(root, vision, text.hidden_size) if wrapper else 0
        if not extras["vision"]:
            omitted.append("vision")
    if text.has("num_nextn_predict_layers") and (layers := text.count("num_nextn_predict_layers")):
        if architecture.mtp_like_layer is None:
            omitted.append("mtp")
        else:
            blocks = model.layer_blocks
            block = blocks[architecture.mtp_like_layer]
            extras |= {"mtp_layers": layers, "mtp_block": None if block == blocks[-1] else block}
    if not (extras or omitted):
        return model
    counted = validated(Extras, extras, ()) if any(extras.values()) else None
    return model.with_settings(extras=counted, omitted=tuple(omitted))


def _unused_window(text: Config, model: Model) -> Iterator[Problem]:
    window = text.data.get("sliding_window")
    # Qwen publishes a window that is switched off, and that is no slip.
    if "use_sliding_window" in text.data and not text.data["use_sliding_window"]:
        return
    if window and not any(getattr(part, "window", None) for _, part in model.parts()):
        message = f"is {quoted(window)}, and no layer uses it; turn it on, or set it to null"
        yield Problem("unused-window", message, text.field_of("sliding_window"))


def _config_key(text: Config, field: FieldPath) -> FieldPath:
    key = _CONFIG_KEYS.get(str(field[-1])) if field else None
    if field[-2:] == ("moe", "width") and "moe_intermediate_size" in text.data:
        key = "moe_intermediate_size"
    return text.field_of(key) if key else field
