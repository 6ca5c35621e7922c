"""Boxes and wires, in characters. A wire runs down into the top of a box and out of its bottom."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llmsize.errors import printable, shortened

_BOX_WIDTH = 70
_TEXT_WIDTH = _BOX_WIDTH - 4


class Row(NamedTuple):
    """A line in a box, with its figure at the right edge."""

    text: str
    figure: str = ""


Box = Sequence[Row]


class DrawnBranch(NamedTuple):
    """Boxes that read the residual stream, and whose output is added to it."""

    boxes: Sequence[Box]
    is_parallel: bool
    """It reads the stream before the last branch's output is added."""


def chain(
    boxes: Sequence[Box], *, has_input: bool = True, has_output: bool = True
) -> Iterator[str]:
    """One box after another, where each shares an edge with the next."""
    yield _edge("┌", "┴" if has_input else "─", "┐")
    for index, box in enumerate(boxes):
        if index:
            yield _edge("├", "─", "┤")
        yield from map(_row, box)
    yield _edge("└", "┬" if has_output else "─", "┘")


def residual_stream(branches: Sequence[DrawnBranch]) -> Iterator[str]:
    """The stream runs down the left. Beside it, a second wire carries outputs that wait."""
    yield " │"
    for index, branch in enumerate(branches):
        joins_last = index > 0 and branch.is_parallel
        waits = index + 1 < len(branches) and branches[index + 1].is_parallel
        yield " ├─│───┐" if joins_last else " ├─────┐"
        yield from (f" │ {'│' if joins_last else ' '}  {line}" for line in chain(branch.boxes))
        if waits:
            yield " │ ├───┘" if joins_last else " │ ┌───┘"
        else:
            yield "(+)┴───┘" if joins_last else "(+)────┘"
    yield " │"


def _edge(left: str, wire: str, right: str) -> str:
    return f"{left}{wire}".ljust(_BOX_WIDTH - 1, "─") + right


def _row(row: Row) -> str:
    room = _TEXT_WIDTH - len(row.figure) - 1
    text = shortened(printable(row.text), room)
    return f"│ {text:<{room}} {row.figure} │"
