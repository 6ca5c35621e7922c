"""Breaking lines where a reader would: a formula at an operator, and a command before a flag."""

import re
from collections.abc import Iterable, Iterator, Sequence

_FORMULA_INDENT = "    "
# Where a formula may break, loosest first: between terms, between factors, and between words.
_FORMULA_BREAKS = (r" (?=[=+-] )", r" (?=[x/] )", r" ")
# A flag with its values, in which a quoted part may hold anything.
_FLAG = re.compile(r""" ?((?:'[^']*'|"[^"]*"|(?! --).)+)""", re.DOTALL)


def wrapped_formula(formula: str, width: int) -> list[str]:
    """It breaks inside a term only if that alone is too long."""
    text = formula.lstrip()
    indent = formula.removesuffix(text)
    first, *pieces = _pieces(text, width - len(indent + _FORMULA_INDENT), _FORMULA_BREAKS)
    return _filled([indent + first, *pieces], width, indent + _FORMULA_INDENT)


def wrapped_command(command: str, width: int = 76) -> list[str]:
    """It never breaks inside quotes."""
    *continued, last = _filled(_FLAG.findall(command), width, "  ")
    return [*(f"{line} \\" for line in continued), last]


def wrapped_edits(text: str, width: int) -> list[str]:
    """A setting in backticks stays on one line, to be copied."""
    return _filled(re.findall(r"(?:`[^`]*`|\S)+", text), width, "   ")


def _filled(pieces: Iterable[str], width: int, hanging_indent: str) -> list[str]:
    first, *others = pieces
    lines = [first]
    for piece in others:
        if len(lines[-1]) + len(piece) < width:
            lines[-1] += f" {piece}"
        else:
            lines.append(hanging_indent + piece)
    return lines


def _pieces(text: str, room: int, breaks: Sequence[str]) -> Iterator[str]:
    if len(text) <= room or not breaks:
        yield text
        return
    # What stands in brackets stays whole, unless there is nowhere else left to break.
    pattern = breaks[0] + r"(?![^(]*\))" if breaks[1:] else breaks[0]
    for piece in re.split(pattern, text):
        yield from _pieces(piece, room, breaks[1:])
