"""From a change of options to edits of the files' keys. Each is tried before it is offered."""

from collections.abc import Container, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial, reduce
from itertools import islice, product
from typing import Any, NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.specs.model import Model
from llmsize.training.recipe import Recipe
from llmsize.training.recipes.obstacles import RecipeObstacle, find_obstacles, shards_left
from llmsize.training.recipes.reader import KeyReader, word
from llmsize.training.recipes.resolve import Resolved, resolve
from llmsize.training.recipes.sections import FileKey, KeySection
from llmsize.training.recipes.table import EditRow, KeyRow, KeyTable
from llmsize.training.request import TrainRequest
from llmsize.units import parse_size, plural

_MOST_TRIES = 200


class KeyEdit(NamedTuple):
    key: FileKey
    value: Any
    """None removes the key."""


class FileEdit(NamedTuple):
    """One way to make a change."""

    keys: tuple[KeyEdit, ...] = ()
    launch_gpus: int | None = None
    """For a count of GPUs that is in no file."""
    then: str = ""
    stale_flags: tuple[str, ...] = ()
    """Those in the call that would overrule the edit."""

    def joined(self, other: "FileEdit") -> "FileEdit":
        keys = {(one.key.label, one.key.path): one for one in (*self.keys, *other.keys)}
        gpus = other.launch_gpus or self.launch_gpus
        stale_flags = tuple(dict.fromkeys((*self.stale_flags, *other.stale_flags)))
        return FileEdit(tuple(keys.values()), gpus, other.then or self.then, stale_flags)

    def describe(self, recipe_label: str) -> str:
        """As in "set `a: 1` and `b: 2`, and launch on 4 GPUs"."""
        steps = []
        for label in dict.fromkeys(one.key.label for one in self.keys):
            place = "" if label == recipe_label else f" in {label}"
            here = [one for one in self.keys if one.key.label == label]
            if kept := [one for one in here if one.value is not None]:
                settings = [f"`{key.name}: {_as_yaml(value)}`" for key, value in kept]
                steps.append(f"set {_and(settings)}{place}")
            steps += (f"remove `{key.name}`{place}" for key, value in here if value is None)
        if self.launch_gpus:
            steps.append(f"launch on {plural(self.launch_gpus, 'GPU')}")
        if self.stale_flags:
            steps.append(f"leave out {_and(self.stale_flags)}")
        return ", and ".join(filter(None, (*steps, self.then)))


class _SizedRun(NamedTuple):
    """All that decides the answer."""

    recipe: Recipe
    unread: set[str]

    def with_8_bit_embeddings(self) -> "_SizedRun":
        """torchao's 8-bit AdamW differs from bitsandbytes' only in this, and so needs no more."""
        optimizer = self.recipe.optimizer._replace(exempts_embeddings=False)
        return self._replace(recipe=replace(self.recipe, optimizer=optimizer))


def find_edit(
    model: Model, flags: TrainRequest, now: Resolved, changes: Mapping[str, object]
) -> FileEdit | None:
    """The first edit that the tool takes, and that describes the run that those flags would."""
    files = now.reader.files
    kept = flags.only(name for name in flags.given if name not in changes)
    try:
        wanted = resolve(model, files, flags.changed(**changes))
        run = _sized_run(model, wanted)
    except LlmsizeError:
        return None
    stand_ins = {
        "GPUS": run.recipe.layout.num_gpus,
        "SHARDS": shards_left(run.recipe),
        "TARGETS": list(wanted.request.lora_targets or ()),
    }
    ways = [
        _ways(now.reader, option, stand_ins | {"VALUE": value})
        for option, value in _one_by_one(now.request, wanted.request, changes, flags.given)
    ]
    warned = [one.row for one in find_obstacles(model, now) if not one.is_certain]

    def read_with(edit: FileEdit) -> Resolved:
        edited = files.edited(partial(_applied, edit))
        return resolve(model, edited, kept.changed(num_gpus=edit.launch_gpus))

    def new_obstacles(tried: Resolved) -> list[RecipeObstacle]:
        return [one for one in find_obstacles(model, tried) if one.row not in warned]

    for edit in _combinations(ways, flags.flags_among(changes)):
        try:
            tried = read_with(edit)
            if _sized_run(model, tried) != run:
                continue
            if not (obstacles := new_obstacles(tried)):
                return edit
            edit = edit.joined(_way_around(obstacles, files.first, stand_ins))
            tried = read_with(edit)
            is_same_run = _sized_run(model, tried) in (run, run.with_8_bit_embeddings())
            if is_same_run and not new_obstacles(tried):
                return edit._replace(keys=tuple(filter(_differs, edit.keys)))
        except LlmsizeError:
            continue
    return None


def _combinations(
    ways: Sequence[Sequence[FileEdit]], overruling_flags: Sequence[str]
) -> Iterator[FileEdit]:
    """One way for each option, without the keys that are already so. Each edit comes once."""
    seen: list[FileEdit] = []
    for parts in islice(product(*ways), _MOST_TRIES):
        edit = reduce(FileEdit.joined, parts, FileEdit())
        # An edit that says how many GPUs to launch on says what --num-gpus becomes.
        stale = (one for one in overruling_flags if one != "--num-gpus" or not edit.launch_gpus)
        edit = edit._replace(keys=tuple(filter(_differs, edit.keys)), stale_flags=tuple(stale))
        if (edit.keys or edit.launch_gpus or edit.stale_flags) and edit not in seen:
            seen.append(edit)
            yield edit


def _way_around(
    obstacles: Sequence[RecipeObstacle], recipe: KeySection, stand_ins: Mapping[str, object]
) -> FileEdit:
    settings = {name: value for one in obstacles for name, value in one.row.instead.items()}
    values = _filled(settings, stand_ins)
    return FileEdit(tuple(KeyEdit(recipe.key(name), value) for name, value in values.items()))


def _sized_run(model: Model, resolved: Resolved) -> _SizedRun:
    """An optimizer has several names, so the one that was given is left out."""
    recipe = resolved.request.recipe(model)
    optimizer = recipe.optimizer._replace(given_name="")
    unread = {remark.key.name for remark in resolved.reader.unread}
    return _SizedRun(replace(recipe, optimizer=optimizer), unread)


def _one_by_one(
    now: TrainRequest, wanted: TrainRequest, changes: Mapping[str, object], typed: Container[str]
) -> Iterator[tuple[str, object]]:
    """The changes that a file may need, as the facts that a table gives. `typed` are the flags."""
    for name, value in changes.items():
        if name == "offload":  # Each kind has a key of its own.
            yield from ((name, kind) for kind in sorted(wanted.offload - now.offload))
        elif name in typed or getattr(now, name) != getattr(wanted, name):
            yield name, value
    if changes.get("recompute") in ("full", "none"):
        yield "checkpointing", changes["recompute"] == "full"
    if "zero" not in changes and "weights" in wanted.offload - now.offload:
        yield "zero", 3


def _ways(reader: KeyReader, option: str, stand_ins: Mapping[str, object]) -> list[FileEdit]:
    """Keys that a file has come first. The last way is none, as one option may follow another."""
    value = stand_ins["VALUE"]
    ways = [
        way
        for table, section in reversed(reader.visited)
        for way in _table_ways(reader, table, section, option, stand_ins)
    ]
    in_file = [way for way in ways if any(key.written is not None for key, _ in way.keys)]
    if option == "num_gpus":
        return [
            *(way for way in in_file if way.keys[0].value == value),
            FileEdit(launch_gpus=parse_size(value)),
        ]
    return [*in_file, *(way for way in ways if way not in in_file), FileEdit()]


def _table_ways(
    reader: KeyReader,
    table: KeyTable,
    section: KeySection,
    option: str,
    stand_ins: Mapping[str, object],
) -> Iterator[FileEdit]:
    """Rows that apply to the files as they are come first."""
    yield from (_from_row(row, section, stand_ins) for row in table.edits if row.option == option)
    rows = [
        row for row in table.rows if row.to == option or any(option in one for one in row.outcomes)
    ]
    for row in sorted(rows, key=lambda row: not reader.applies(row)):
        for setting in _settings_for(row, option, stand_ins["VALUE"]):
            name = next((one for one in row.names if section.has(one)), row.names[0])
            yield FileEdit((KeyEdit(section.key(name), setting),))


def _settings_for(row: KeyRow, option: str, value: object) -> Iterator[object]:
    """The values of the row's key that would give the option that value."""
    if row.to == option:
        yield value
    elif row.names and not (row.split or row.if_set):
        branches = row.values or {True: row.if_true or {}, False: row.if_false or {}}
        for setting, facts in branches.items():
            given = facts.get(option, False)
            gives_it = word(value) in map(word, given if isinstance(given, list) else [given])
            if gives_it and not set(str(setting)) & set("*?["):
                yield setting


def _from_row(row: EditRow, section: KeySection, stand_ins: Mapping[str, object]) -> FileEdit:
    values = _filled(row.set, stand_ins)
    for name, entry in row.add.items():
        entries = section.raw(name)
        values[name] = [*(entries if isinstance(entries, list) else ()), entry]
    for name, prefix in row.prefix.items():
        module, dot, last = str(section.raw(name)).rpartition(".")
        values = {name: module + dot + prefix + last} | values
    values |= dict.fromkeys(row.remove)
    keys = tuple(KeyEdit(section.key(name), one) for name, one in values.items())
    return FileEdit(keys, then=row.then)


def _filled(settings: Mapping[str, Any], stand_ins: Mapping[str, object]) -> dict[str, Any]:
    return {name: stand_ins.get(str(value), value) for name, value in settings.items()}


def _differs(edit: KeyEdit) -> bool:
    written = edit.key.written
    return word(written) != word(edit.value) or (written is None and edit.value is not None)


def _applied(edit: FileEdit, section: KeySection) -> KeySection:
    data = deepcopy(section.document.data)
    for key, value in edit.keys:
        if key.label == section.label:
            holder: Any = data
            for name in key.path[:-1]:
                if not isinstance(holder.get(name), dict):
                    holder[name] = {}
                holder = holder[name]
            holder[key.path[-1]] = value
    return replace(section, document=section.document._replace(data=data))


def _as_yaml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _and(items: Sequence[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
