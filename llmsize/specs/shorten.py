"""From a model to the shortest spec document that expands to it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from llmsize.specs.expand import DEFAULT_BLOCK, default_part_keys
from llmsize.specs.fields import Spec
from llmsize.specs.model import PART_TYPES, AnyPart, Model, Run
from llmsize.specs.part import Part
from llmsize.specs.rope import Scaling

_BELOW_THE_BLOCKS = ("extra_weights", "quantization", "kv_dtype", "extras", "omitted")
_SCHEME_SHORTHAND = {"format"}


def shorten(model: Model) -> dict[str, Any]:
    """Settings that most parts of a kind agree on move to the top; blocks keep the rest."""
    parts = [part for _, part in model.parts()]
    rope = _commonest([part.rope for part in parts if hasattr(part, "rope")] or [None])
    shared = {
        key: _shared_settings(alike, rope)
        for key in PART_TYPES
        if (alike := [part for part in parts if part.key == key])
    }
    blocks = {
        name: [_entry(part, shared[part.key], rope) for part in block]
        for name, block in model.blocks.items()
    }
    settings = stated(model.settings)
    tail = {key: settings.pop(key) for key in _BELOW_THE_BLOCKS if key in settings}
    document = {"name": model.name} | settings
    document |= {key: _plain(values) for key, values in shared.items() if values}
    if rope:
        document["rope"] = stated(rope)
    if not _is_default_block(blocks, document):
        document["blocks"] = blocks
    if model.first:
        document["first"] = _runs(model.first)
    if len(blocks) > 1 or model.pattern != (Run(next(iter(blocks)), 1),):
        document["pattern"] = _runs(model.pattern)
    if schemes := tail.get("quantization"):
        schemes = [one["format"] if one.keys() == _SCHEME_SHORTHAND else one for one in schemes]
        tail["quantization"] = schemes if len(schemes) > 1 else schemes[0]
    return document | tail


def stated(value: Spec) -> dict[str, Any]:
    """The fields that differ from their defaults, as plain data."""
    required = value.required_keys if isinstance(value, Scaling) else ()
    return {
        key: _plain(getattr(value, key))
        for key, field in type(value).model_fields.items()
        if key in required or getattr(value, key) != field.default
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Spec):
        return stated(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _commonest(values: Sequence[Any]) -> Any:
    return Counter(values).most_common(1)[0][0]


def _inherited(part: AnyPart, rope: object) -> dict[str, Any]:
    """What each field is when nothing states it, with the part's own fields first."""
    fields = type(part).model_fields
    keys = sorted(fields, key=lambda key: key in Part.model_fields)
    return {key: rope if key == "rope" else fields[key].default for key in keys}


def _shared_settings(alike: Sequence[AnyPart], rope: object) -> dict[str, Any]:
    shared = {}
    for key, default in _inherited(alike[0], rope).items():
        values = [getattr(part, key) for part in alike]
        commonest = _commonest(values)
        # Hoisting costs an entry, and one more in each part that wanted the default.
        if key != "rope" and values.count(commonest) > values.count(default) + (default in values):
            shared[key] = commonest
    return shared


def _entry(part: AnyPart, shared: dict[str, Any], rope: object) -> str | dict[str, Any]:
    overrides = {
        key: _plain(getattr(part, key))
        for key, inherited in (_inherited(part, rope) | shared).items()
        if getattr(part, key) != inherited
    }
    return {part.key: overrides} if overrides else part.key


def _is_default_block(blocks: dict[str, Any], document: dict[str, Any]) -> bool:
    keys = default_part_keys(document)
    usual = keys in (["mamba"], ["mamba2"]) or (
        len(keys) == 2 and keys[0] not in ("mlp", "moe") and keys[1] in ("mlp", "moe")
    )
    return usual and blocks == {DEFAULT_BLOCK: keys}


def _runs(runs: Sequence[Run]) -> list[str | dict[str, int]]:
    return [run.block if run.layers == 1 else {run.block: run.layers} for run in runs]
