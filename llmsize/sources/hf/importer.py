"""Choosing a config's importer, and reading what every family spells alike."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from llmsize.dtypes import WEIGHT_DTYPE_BYTES, canonical_dtype
from llmsize.errors import FieldPath, LlmsizeError, Problem, dotted, quoted
from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.heads import head_of
from llmsize.sources.hf.near_misses import near_misses, rival_spellings
from llmsize.sources.hf.quantization import read_quantization
from llmsize.sources.hf.registry import RECORDS, parse_model_type
from llmsize.sources.hf.shaping_keys import unread_shaping_keys
from llmsize.sources.hf.wrappers import Located, is_tied, locate_decoder, towers_of, usual_text_type
from llmsize.specs.attention import AnyAttention
from llmsize.specs.expand import validated
from llmsize.specs.model import Extras, Model, Settings
from llmsize.specs.origin import Origin
from llmsize.specs.schedule import model_from_layers

TOO_LARGE = "its sizes multiply out to one past the limits; check them"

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
    "top_k": "index_topk",
    "head_outputs": "tie_word_embeddings",
    "groups": "mamba_n_groups",
    "key_heads": "linear_num_key_heads",
    "out_groups": "o_groups",
    "shared_kv": "num_kv_shared_layers",
    "scaling": "rope_scaling",
    "context": "max_position_embeddings",
}


def import_config(data: Mapping[str, Any], name: str, origin: Origin, as_type: str | None) -> Model:
    root = Config(data)
    located = locate_decoder(root, as_type)
    text, family = located.text, located.family
    try:
        architecture = family.read(text)
    except ValidationError:  # Each key was in range, so a product of them was not.
        raise LlmsizeError(TOO_LARGE) from None
    has_native_classes = not family.remote_code and root.text("model_type") in RECORDS
    head, towers = head_of(root, has_native_classes=has_native_classes), towers_of(located)

    notes = [*_type_note(located, as_type), *head.notes, *towers.notes, *architecture.notes]
    fields = {
        "name": name,
        "source": origin.checkpoint if isinstance(origin.checkpoint, str) else None,
        "family": architecture.family or located.text_type,
        "vocab_size": architecture.vocab_size or text.size("vocab_size"),
        "context": text.tokens("max_position_embeddings"),
        "tie_embeddings": is_tied(located),
        **head.settings,
    }
    fields |= _dtypes(root, text, notes) | read_quantization(root, text, len(architecture.layers))
    model = model_of(text, architecture, fields)
    model = _with_extras(model, architecture, text, towers.vision_parameters)
    if omitted := (*towers.omitted, *head.omitted, *model.settings.omitted):
        model = model.with_settings(omitted=omitted)

    if defaulted := text.defaulted_sizes:
        listed = ", ".join(f"{key}={size}" for key, size in defaulted.items())
        notes.append(f"Not in the config, so {located.text_type}'s defaults: {listed}.")
    origin = replace(
        origin,
        notes=tuple(notes),
        rope_notes=tuple(_rope_notes(located, model)),
        problems=(*origin.problems, *head.problems, *_key_problems(located, architecture, model)),
        config=data,
        spelling=partial(config_key, text),
    )
    return replace(model, origin=origin)


def model_of(config: Config, architecture: Architecture, settings: Mapping[str, Any]) -> Model:
    """`settings` has those that an importer does not give, and any that overrule it."""
    fields = {key: getattr(architecture, key) for key in _ARCHITECTURE_SETTINGS}
    fields |= {"hidden_size": config.hidden_size, "layers": len(architecture.layers), **settings}
    return model_from_layers(validated(Settings, fields, ()), architecture.layers)


def _type_note(located: Located, as_type: str | None) -> Iterator[str]:
    if as_type:
        yield f"Read as {parse_model_type(as_type)}, as asked; nothing confirms that it is one."
    elif not (located.wrapper or usual_text_type(located.root.text("model_type") or "")):
        yield f"Its language model is the {located.text_type} in {dotted(located.text.path)}."


def _rope_notes(located: Located, model: Model) -> Iterator[str]:
    bases = {
        part.rope.base for _, part in model.parts() if isinstance(part, AnyAttention) and part.rope
    }
    for key, base in located.text.defaulted_bases.items():
        if base in bases:
            default = f"{located.text_type}'s default, {base:,.0f}"
            yield f"The config has no {key}, so the base is {default}."


def _key_problems(located: Located, architecture: Architecture, model: Model) -> Iterator[Problem]:
    text = located.text
    found = [*_unused_window(text, model), *near_misses(located.root), *rival_spellings(text)]
    yield from found
    reported = {problem.field for problem in found}
    for field in unread_shaping_keys(text, located.family, architecture.layers):
        if field not in reported:
            message = (
                f"changes the shape of other model types, and is not read for {located.text_type}, "
                "so the figures may be wrong; if the model uses it, describe the model in a spec"
            )
            yield Problem("unread-key", message, field)


def _dtypes(root: Config, text: Config, notes: list[str]) -> dict[str, Any]:
    dtype = canonical_dtype(root.raw("dtype") or text.raw("dtype"))
    if dtype not in WEIGHT_DTYPE_BYTES:
        notes.append("The config names no 16- or 32-bit dtype, so sizes in bytes assume bf16.")
        dtype = "bf16"
    state_dtype = canonical_dtype(text.raw("mamba_ssm_dtype"))
    return {"dtype": dtype} | (
        {"state_dtype": state_dtype} if state_dtype in WEIGHT_DTYPE_BYTES else {}
    )


def _with_extras(model: Model, architecture: Architecture, text: Config, vision: int) -> Model:
    extras: dict[str, Any] = {"vision": vision} if vision else {}
    omitted = []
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


def config_key(text: Config, field: FieldPath) -> FieldPath:
    key = _CONFIG_KEYS.get(str(field[-1])) if field else None
    if field[-2:] == ("moe", "width") and "moe_intermediate_size" in text.data:
        key = "moe_intermediate_size"
    if field[-2:] == ("moe", "top_k"):
        key = "num_experts_per_tok"
    return text.field_of(key) if key else field
