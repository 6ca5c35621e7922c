"""`--set PATH=VALUE`: changing one field of a model, whatever its source."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from llmsize.errors import FieldPath, LlmsizeError, bad_field, suggestion
from llmsize.specs.expand import expand
from llmsize.specs.model import PART_TYPES, Model
from llmsize.specs.shorten import shorten, stated

Fields = dict[str, Any]


def with_overrides(model: Model, overrides: Mapping[str, object]) -> Model:
    """`attention.heads` and `rope.base` change every block; `blocks.NAME.mlp.width` changes one."""
    document = _spelt_out(model)
    try:
        for path, value in overrides.items():
            _set(document, tuple(path.strip().split(".")), value)
        changed = expand(document)
    except LlmsizeError as error:
        field = error.problem.field
        problem = replace(error.problem, field=field[3:] if len(field) > 3 else field)
        raise LlmsizeError(f"--set {problem.describe()}") from None
    return replace(changed, origin=model.origin)


def _spelt_out(model: Model) -> Fields:
    """A document where each part states all its own settings, so none hides a change."""
    shared = (*PART_TYPES, "rope")
    document = {key: value for key, value in shorten(model).items() if key not in shared}
    document["blocks"] = {
        name: [{part.key: stated(part)} for part in block] for name, block in model.blocks.items()
    }
    if "quantization" in document and len(model.settings.quantization) == 1:
        document["quantization"] = stated(model.settings.quantization[0])
    return document


def _set(document: Fields, path: tuple[str, ...], value: object) -> None:
    blocks = document["blocks"]
    match path:
        case ("blocks", name, key, *keys) if keys:
            if name not in blocks:
                raise bad_field(path[:2], f"there is no such block; {suggestion(name, blocks)}")
            targets = _parts({name: blocks[name]}, key, path)
        case ("blocks", *_):
            raise bad_field(path, "name one field, as in blocks.NAME.attention.window")
        case ("rope", *_):
            targets, keys = _rotating_parts(blocks, path), list(path)
        case (key, *keys) if key in PART_TYPES:
            if not keys:
                raise bad_field(path, f"name one field, as in {key}.KEY=VALUE")
            targets = _parts(blocks, key, path)
        case _:
            targets, keys = [document], list(path)
    for settings in targets:
        _assign(settings, keys, value)


def _rotating_parts(blocks: Fields, path: FieldPath) -> list[Fields]:
    """Layers that go without RoPE by design stay so, unless no layer has it yet."""
    attending = [part for key, part in _entries(blocks) if "rope" in PART_TYPES[key].model_fields]
    if not attending:
        raise bad_field(path, "this model has no attention for RoPE to rotate")
    return [part for part in attending if part.get("rope")] or attending


def _entries(blocks: Fields) -> Iterator[tuple[str, Fields]]:
    for block in blocks.values():
        for entry in block:
            yield from entry.items()


def _parts(blocks: Fields, key: str, path: FieldPath) -> list[Fields]:
    if found := [part for name, part in _entries(blocks) if name == key]:
        return found
    present = ", ".join(dict.fromkeys(name for name, _ in _entries(blocks)))
    raise bad_field(path[-2:], f"there is no {key} part to change; the parts are {present}")


def _assign(settings: Fields, keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(settings.get(key), dict):
            settings[key] = {}
        settings = settings[key]
    settings[keys[-1]] = dict(value) if isinstance(value, Mapping) else value
    # Of two fields that say the same thing, the one just set must be the one that holds.
    if rival := {"expand": "width", "fraction": "dims"}.get(keys[-1]):
        settings.pop(rival, None)
