"""An answer as CSV: its JSON fields as columns, unrounded and in base units."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, get_args, get_type_hints

from llmsize.errors import printable
from llmsize.render.reports import command_of
from llmsize.result import ModelResult, Result, plain

Line = dict[str, object]

# Where the answer is a list, each of its items gets a line. Any other answer is one line.
_LISTS = {
    "check": "findings",
    "compare": "models",
    "design": "candidates",
    "fit": "setups",
    "pick": "models",
    "plan": "setups",
    "train": "layouts",
    "validate": "checks",
}
_NO_COLUMNS = ("ranges", "assumptions", "explanation")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(answer: Result | Sequence[Any]) -> str:
    if isinstance(answer, Result):
        lines = _lines(answer)
        columns = _columns(lines) or _fields_of_an_item(answer)
    else:
        lines = [_line(plain(item)) for item in answer]
        columns = _columns(lines)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(line.get(column)) for column in columns] for line in lines)
    return text.getvalue().removesuffix("\n")


def _lines(result: Any) -> list[Line]:
    command = command_of(result)
    if command == "sweep":
        return [
            _line({"varied": row.varied}) | line
            for row in result.rows
            for line in _lines(row) or [dict.fromkeys(_fields_of_an_item(row))]
        ]
    if command == "show":
        return list(_tensor_lines(result))
    items = getattr(result, _LISTS.get(command, ""), None)
    # `fit` lists set-ups only where no GPU was given.
    if items is None or (command == "fit" and not items):
        return [_line(result.to_dict())]
    model = {"model": result.model} if isinstance(result, ModelResult) else {}
    return [_line(model | plain(item)) for item in items]


def _tensor_lines(result: Any) -> Iterator[Line]:
    """Times their layers, they add up to the model."""

    def lines(block: str, layers: int, part: str, tensors: Iterable[object]) -> Iterator[Line]:
        place = {"block": block, "layers": layers, "part": part}
        return (_line(place | plain(tensor)) for tensor in tensors)

    yield from lines("", 1, "inputs", result.inputs)
    for block in result.blocks:
        for part in block.parts:
            yield from lines(block.name, len(block.layers), part.kind, part.tensors)
            for role in ("norm_before", "norm_after"):
                if parameters := getattr(part, role):
                    norm = {"role": role, "component": "norm", "parameters": parameters}
                    yield from lines(block.name, len(block.layers), part.kind, [norm])
    yield from lines("", 1, "outputs", result.outputs)


def _line(record: Mapping[str, Any]) -> Line:
    """An estimate is followed by the two ends of its range."""
    line: Line = {}
    for name, value in record.items():
        if name not in _NO_COLUMNS:
            line.update(_flattened(name, value))
        if span := record.get("ranges", {}).get(name):
            line[f"{name}_low"], line[f"{name}_high"] = span
    return line


def _flattened(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """A list of records does not fit in a cell, and is left to JSON."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}", inner)
    elif not isinstance(value, list):
        yield name, value
    elif not any(isinstance(item, dict) for item in value):
        yield name, "; ".join(map(str, value))


def _columns(lines: Sequence[Line]) -> list[str]:
    """A column that only some lines have stands after the one that it follows in those."""
    columns: list[str] = []
    for names in dict.fromkeys(tuple(line) for line in lines):
        place = 0
        for name in names:
            if name not in columns:
                columns.insert(place, name)
            place = columns.index(name) + 1
    return columns


def _fields_of_an_item(result: Result) -> list[str]:
    """The header of a list that is empty."""
    kind = get_type_hints(type(result))[_LISTS[command_of(result)]]
    while get_args(kind):
        kind = get_args(kind)[0]
    model = ["model"] if isinstance(result, ModelResult) else []
    return [*model, *(field.name for field in fields(kind) if field.name not in _NO_COLUMNS)]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
