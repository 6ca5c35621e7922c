"""From a spec document, with its shorthand, to a model."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from llmsize.errors import FieldPath, bad_field, quoted, suggestion
from llmsize.specs.fields import Spec, first_problem, unknown_key
from llmsize.specs.model import FORMAT_VERSION, PART_TYPES, AnyPart, Model, Run, Settings
from llmsize.specs.rope import Rope
from llmsize.units import parse_size

DEFAULT_BLOCK = "layer"
SPEC_KEYS = (*Settings.model_fields, *PART_TYPES, "rope", "blocks", "first", "pattern", "version")

S = TypeVar("S", bound=Spec)
SpecDocument = Mapping[str, Any]


def expand(document: SpecDocument) -> Model:
    """Raises `LlmsizeError` with the field's path in the document."""
    _check_version(document.get("version", FORMAT_VERSION))
    for key in document:
        if key not in SPEC_KEYS:
            raise bad_field((key,), unknown_key(key, SPEC_KEYS, "docs/spec-fields.md lists them"))
    given = {key: document[key] for key in Settings.model_fields if key in document}
    settings = validated(Settings, given, ())
    listed = document.get("blocks") or {DEFAULT_BLOCK: _default_block(document)}
    blocks = {
        str(name): _block(document, str(name), entries)
        for name, entries in _mapping(listed, ("blocks",)).items()
    }
    first = _runs(document, "first", blocks)
    pattern = _runs(document, "pattern", blocks) or _sole_block(blocks)
    model = Model(settings, blocks, pattern, first)
    _refuse_unused(document, model)
    return model


def validated(spec: type[S], data: object, path: FieldPath) -> S:
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        problem = first_problem(error, spec)
        raise bad_field((*path, *problem.field), problem.message) from None


def default_part_keys(document: SpecDocument) -> list[str]:
    """With no `blocks`, every layer is the top-level parts: the mixer, then the rest."""
    return [key for key in PART_TYPES if document.get(key) is not None]


def path_in(document: SpecDocument, field: FieldPath) -> FieldPath:
    """Where the document sets `blocks.NAME.PART.KEY`: in that block, or in the shared settings."""
    if len(field) < 3 or field[0] != "blocks":
        return field
    _, name, part, *rest = field
    entries = (document.get("blocks") or {}).get(name, [])
    for index, entry in enumerate(entries):
        if not (isinstance(entry, Mapping) and part in entry):
            continue
        if part not in document or (rest and rest[0] in (entry[part] or {})):
            return ("blocks", name, index, part, *rest)
    if rest[:1] == ["rope"] and "rope" not in (document.get(str(part)) or {}):
        return tuple(rest)
    return (part, *rest)


def _check_version(version: object) -> None:
    if version != FORMAT_VERSION:
        message = f"this llmsize reads format {FORMAT_VERSION}, not {quoted(version)}; upgrade it"
        raise bad_field(("version",), message)


def _default_block(document: SpecDocument) -> list[str]:
    keys = default_part_keys(document)
    feedforward = [key for key in keys if key in ("mlp", "moe")]
    mixers = [key for key in keys if key not in ("mlp", "moe", "layer_embedding")]
    if not mixers:
        raise bad_field(("attention",), "is missing; add it, or another mixer such as mla")
    if not feedforward and mixers[0] not in ("mamba", "mamba2"):
        raise bad_field(("mlp",), "is missing; add mlp or moe, or list the parts under blocks")
    for rivals in (mixers, feedforward):
        if len(rivals) > 1:
            advice = "say with blocks and pattern which layers have which"
            raise bad_field((rivals[1],), f"{rivals[0]} is set too; {advice}")
    return keys


def _block(document: SpecDocument, name: str, entries: object) -> tuple[AnyPart, ...]:
    if not isinstance(entries, list) or not entries:
        raise bad_field(("blocks", name), "expected a list of parts, such as [attention, mlp]")
    return tuple(_part(document, name, index, entry) for index, entry in enumerate(entries))


def _part(document: SpecDocument, block: str, index: int, entry: object) -> AnyPart:
    path = ("blocks", block, index)
    key, overrides = _named(entry, path, "attention or {attention: {window: 1024}}")
    if key not in PART_TYPES:
        raise bad_field(path, f"{quoted(key)} is not a part; {suggestion(key, PART_TYPES)}")
    spec = PART_TYPES[key]
    data = {"rope": document.get("rope")} if "rope" in spec.model_fields else {}
    data |= _mapping(document.get(key), (key,)) | _mapping(overrides, (*path, key))
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        problem = first_problem(error, spec)
        field = path_in(document, ("blocks", block, key, *problem.field))
        raise bad_field(field, problem.message) from None


def _runs(document: SpecDocument, key: str, blocks: Mapping[str, object]) -> tuple[Run, ...]:
    entries = document.get(key) or []
    if not isinstance(entries, list):
        raise bad_field((key,), "expected a list of blocks, such as [local: 5, global]")
    runs = []
    for index, entry in enumerate(entries):
        name, layers = _named(entry, (key, index), "global or {local: 5}")
        if name not in blocks:
            raise bad_field((key, index), f"there is no such block; {suggestion(name, blocks)}")
        try:
            runs.append(Run(name, parse_size(1 if layers is None else layers)))
        except ValueError as error:
            raise bad_field((key, index, name), str(error)) from None
    return tuple(runs)


def _sole_block(blocks: Mapping[str, object]) -> tuple[Run, ...]:
    if len(blocks) > 1:
        raise bad_field(("pattern",), f"is missing; add the order, such as [{', '.join(blocks)}]")
    return (Run(next(iter(blocks)), 1),)


def _refuse_unused(document: SpecDocument, model: Model) -> None:
    """A setting that changes nothing is a mistake that would otherwise pass in silence."""
    placed = {run.block for run in (*model.first, *model.pattern)}
    mtp_block = model.settings.extras and model.settings.extras.mtp_block
    for name in model.blocks:
        if name not in placed and name != mtp_block:
            raise bad_field(("blocks", name), "no layer uses it; add it to pattern, or remove it")
    used = {part.key for _, part in model.parts()}
    for key in default_part_keys(document):
        if key not in used:
            raise bad_field((key,), "no block has this part; add it to one, or remove it")
    if document.get("rope") is not None:
        validated(Rope, document["rope"], ("rope",))
        if not any("rope" in PART_TYPES[key].model_fields for key in used):
            raise bad_field(("rope",), "no block has attention for it to rotate; remove it")


def _named(entry: object, path: FieldPath, example: str) -> tuple[str, Any]:
    """Split `name` or `{name: detail}`."""
    if isinstance(entry, str | int):
        return str(entry), None
    if isinstance(entry, Mapping) and len(entry) == 1:
        [(name, detail)] = entry.items()
        return str(name), detail
    raise bad_field(path, f"expected one name, such as {example}, not {quoted(entry)}")


def _mapping(value: object, path: FieldPath) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise bad_field(path, f"expected settings such as {{key: value}}, not {quoted(value)}")
    return dict(value)
