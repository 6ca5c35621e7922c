"""The `--vary` option. The rest of the package is imported only when it is given."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import prod
from typing import Annotated, NamedTuple

from llmsize.errors import quoted
from llmsize.request import MODEL_PANEL, Option, Request

MAX_POINTS = 1000

_USAGE = "takes a flag or a field and its values, as in ctx=8k,32k or attention.kv_heads=32,8,1"


class Axis(NamedTuple):
    """A flag or a spec field, and the values to try in it."""

    name: str
    values: tuple[object, ...]


def parse_axes(value: object) -> tuple[Axis, ...] | None:
    """`NAME=A,B`, a list of those, or a mapping from each name to its values."""
    entries = value if isinstance(value, list | tuple) else [value]
    axes = tuple(axis for entry in entries if entry for axis in _axes_in(entry))
    if prod(len(axis.values) for axis in axes) > MAX_POINTS:
        raise ValueError(f"the grid is past the limit of {MAX_POINTS:,} points; give fewer values")
    return axes or None


def _axes_in(entry: object) -> Iterator[Axis]:
    if isinstance(entry, str):
        path, _, text = entry.partition("=")
        entry = {path: text}
    if not isinstance(entry, Mapping):
        raise ValueError(_USAGE)
    for name, values in entry.items():
        if isinstance(values, str):
            values = _split(values)
        # One value past the limit is enough to refuse a generator that never ends.
        tried = tuple(islice(values, MAX_POINTS + 1)) if isinstance(values, Iterable) else ()
        if not (str(name).strip() and tried):
            raise ValueError(f"{_USAGE}, not {quoted(name)}")
        # A NumPy or torch scalar gives Python's own number.
        yield Axis(
            str(name).strip(), tuple(one.item() if hasattr(one, "item") else one for one in tried)
        )


def _split(text: str) -> list[str]:
    """At each comma that is outside brackets, so that `[4090,3060]` is one value."""
    values, start, depth = [], 0, 0
    for mark in re.finditer(r"[\[\]{},]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "[{" else -1
        elif not depth:
            values.append(text[start : mark.start()].strip())
            start = mark.end()
    if depth:
        raise ValueError(f"the brackets in {quoted(text)} do not match")
    values.append(text[start:].strip())
    if any(re.fullmatch(r"0\d\d", value) for value in values):
        raise ValueError(f"a comma starts a new value in {quoted(text)}; write 32,000 as 32000")
    return [value for value in values if value]


class VaryOption(Request):
    vary: Annotated[
        tuple[Axis, ...] | None,
        Option(
            parse_axes,
            "NAME=A,B",
            "Answer once for each value of a flag, a spec field or model, as in "
            "layers=16,32. Repeat it for a grid.",
            panel=MODEL_PANEL,
            repeats=True,
            accepts=str | Sequence[str] | Mapping[str, Iterable[object]],
        ),
    ] = None
