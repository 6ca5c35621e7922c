"""The lines of `--explain`, broken to fit a terminal."""

import re
from collections.abc import Iterator, Sequence

_HANGING_INDENT = "    "
# Where a line may break, loosest first: between terms, between factors, and between words.
_BREAKS = (r" (?=[=+-] )", r" (?=[x/] )", r" ")


def wrapped_formula(formula: str, width: int) -> list[str]:
    """A line breaks before an operator, and inside a term only if that alone is too long."""
    text = formula.lstrip()
    indent = formula.removesuffix(text)
    first, *pieces = _pieces(text, width - len(indent + _HANGING_INDENT), _BREAKS)
    lines = [indent + first]
    for piece in pieces:
        if len(lines[-1]) + len(piece) < width:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + _HANGING_INDENT + piece)
    return lines


def _pieces(text: str, room: int, breaks: Sequence[str]) -> Iterator[str]:
    if len(text) <= room or not breaks:
        yield text
        return
    # What stands in brackets stays whole, unless there is nowhere else left to break.
    pattern = breaks[0] + r"(?![^(]*\))" if breaks[1:] else breaks[0]
    for piece in re.split(pattern, text):
        yield from _pieces(piece, room, breaks[1:])
