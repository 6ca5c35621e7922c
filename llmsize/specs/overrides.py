"""`--set PATH=VALUE`: changing one field of a model, whatever its source."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from llmsize.errors import FieldPath, LlmsizeError, bad_field, suggestion
from llmsize.specs.expand import expand
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import PART_TYPES, AnyPart, Model
from llmsize.specs.shorten import shorten, stated

_Editable = dict[str, Any]
KeyPath = tuple[str, ...]

_RIVALS = {"expand": "width", "fraction": "dims"}


def with_overrides(model: Model, overrides: Mapping[str, object]) -> Model:
    """`attention.heads` and `rope.base` change every block; `blocks.NAME.mlp.width` changes one."""
    values = {tuple(path.strip().split(".")): value for path, value in overrides.items()}
    # Experts come last, since they may take the place of an MLP that the rest has changed.
    of_experts = {path: value for path, value in values.items() if "moe" in (path[0], *path[2:3])}
    others = {path: value for path, value in values.items() if path not in of_experts}
    changed = _applied(model, others) if others else model
    if of_experts:
        sparse = _with_experts(changed, of_experts)
        changed = _with_shared_experts(sparse, _applied(sparse, of_experts), of_experts)
    return replace(changed, origin=model.origin)


def field_set_by(path: str) -> str:
    """One path for all that set the same field, as `mlp.expand` and `mlp.width` do."""
    *parents, key = path.strip().split(".")
    if parents[1:2] == ["rope"] and parents[0] in PART_TYPES:
        del parents[0]
    return ".".join((*parents, _RIVALS.get(key, key)))


def stated_value(model: Model, path: str) -> object:
    """A field as a spec would state it, in the first part that has it. None for a default."""
    targets, keys = _targets(_spelt_out(model), tuple(path.split(".")))
    value: object = targets[0]
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _applied(model: Model, values: Mapping[KeyPath, object]) -> Model:
    document = _spelt_out(model)
    try:
        for path, value in values.items():
            _set(document, path, value)
        return expand(document)
    except LlmsizeError as error:
        field = error.problem.field
        problem = replace(error.problem, field=field[3:] if len(field) > 3 else field)
        raise LlmsizeError(f"--set {problem.describe()}") from None


def _is_set(paths: Container[KeyPath], block: str, key: str) -> bool:
    return ("moe", key) in paths or ("blocks", block, "moe", key) in paths


def _with_experts(model: Model, paths: Container[KeyPath]) -> Model:
    """Given `experts` and `top_k` where there are none, each MLP becomes experts of its width."""

    def routed(part: AnyPart) -> AnyPart:
        if not isinstance(part, Mlp):
            return part
        return Moe.in_place_of(part, experts=1, top_k=1, width=part.inner_size(model.hidden_size))

    is_dense = not model.has_part(Moe)
    blocks = dict(model.blocks)
    for name, block in model.blocks.items():
        is_asked = _is_set(paths, name, "experts") and _is_set(paths, name, "top_k")
        is_named = ("blocks", name, "moe", "experts") in paths
        if is_asked and (is_dense or is_named) and not any(isinstance(one, Moe) for one in block):
            blocks[name] = tuple(map(routed, block))
    return replace(model, blocks=blocks)


def _with_shared_experts(before: Model, after: Model, paths: Container[KeyPath]) -> Model:
    """Shared experts that follow the routed ones' width keep their number."""

    def followed(name: str, old: AnyPart, new: AnyPart) -> AnyPart:
        if not (isinstance(old, Moe) and isinstance(new, Moe) and new.shared_follows_width):
            return new
        if _is_set(paths, name, "shared_width"):
            return new
        try:
            return new.replace(shared_width=old.shared_width * new.width // old.width)
        except ValueError:
            raise LlmsizeError("--set width: the shared experts grow past the limit") from None

    blocks = {
        name: tuple(map(partial(followed, name), before.blocks[name], block))
        for name, block in after.blocks.items()
    }
    return replace(after, blocks=blocks)


def _spelt_out(model: Model) -> _Editable:
    """A document where each part states all its own settings, so none hides a change."""
    shared = (*PART_TYPES, "rope")
    document = {key: value for key, value in shorten(model).items() if key not in shared}
    document["blocks"] = {
        name: [{part.key: stated(part)} for part in block] for name, block in model.blocks.items()
    }
    if "quantization" in document and len(model.settings.quantization) == 1:
        document["quantization"] = stated(model.settings.quantization[0])
    return document


def _set(document: _Editable, path: KeyPath, value: object) -> None:
    targets, keys = _targets(document, path)
    for settings in targets:
        _assign(settings, keys, value)


def _targets(document: _Editable, path: KeyPath) -> tuple[list[_Editable], list[str]]:
    """The settings that a path leads into, and the keys that are left of it there."""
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
    return targets, keys


def _rotating_parts(blocks: _Editable, path: FieldPath) -> list[_Editable]:
    """Layers that go without RoPE by design stay so, unless no layer has it yet."""
    attending = [part for key, part in _entries(blocks) if "rope" in PART_TYPES[key].model_fields]
    if not attending:
        raise bad_field(path, "this model has no attention for RoPE to rotate")
    return [part for part in attending if part.get("rope")] or attending


def _entries(blocks: _Editable) -> Iterator[tuple[str, _Editable]]:
    for block in blocks.values():
        for entry in block:
            yield from entry.items()


def _parts(blocks: _Editable, key: str, path: FieldPath) -> list[_Editable]:
    if found := [part for name, part in _entries(blocks) if name == key]:
        return found
    present = ", ".join(dict.fromkeys(name for name, _ in _entries(blocks)))
    message = f"there is no {key} part to change; the parts are {present}"
    if key == "moe" and any(name == "mlp" for name, _ in _entries(blocks)):
        message += "; set both moe.experts and moe.top_k to make experts of the mlp"
    raise bad_field(path[-2:], message)


def _assign(settings: _Editable, keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(settings.get(key), dict):
            settings[key] = {}
        settings = settings[key]
    settings[keys[-1]] = dict(value) if isinstance(value, Mapping) else value
    # Of two fields that say the same thing, the one just set must be the one that holds.
    if rival := _RIVALS.get(keys[-1]):
        settings.pop(rival, None)
