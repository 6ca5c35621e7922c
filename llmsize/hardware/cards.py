"""From what `--gpu` is given, such as `2x3090,3060`, to a name for each card."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from llmsize.errors import quoted
from llmsize.hardware.devices import GPU_FILE_SUFFIXES

MAX_CARDS = 256

# The x of a 7900xt or a 7900xtx counts nothing.
_COUNTED = re.compile(r"(\d{1,9}) *[x\u00d7](?!tx?(?![a-z0-9])|tx?\d+gb) *(.+)", re.IGNORECASE)
_COUNT_LAST = re.compile(r"(.*\d\w*?) *x *([1-9])", re.IGNORECASE)


def card_counts(value: object, folder: Path | None = None) -> list[tuple[str, int]]:
    """Each name in order, with how many there are. Files are looked for in `folder`."""
    typed = value if isinstance(value, list | tuple) else [value]
    counts = [card for text in typed for card in _cards_in(str(text), folder)]
    if not counts:
        raise ValueError("names no GPU; give one from `llmsize gpus`, or auto or cpu")
    if (total := sum(count for _, count in counts)) > MAX_CARDS:
        raise ValueError(
            f"{total:,} GPUs is past the limit of {MAX_CARDS}; name one, and give --num-gpus"
        )
    return counts


def is_counted(value: object) -> bool:
    """Whether it says how many cards there are. `1xh100` is one, and `h100` is only a kind."""
    typed = value if isinstance(value, list | tuple) else [value]
    return any(
        _COUNTED.fullmatch(str(text).strip()) and not _gpu_file(str(text), None) for text in typed
    )


def anchored_gpu_files(value: object, folder: Path) -> object:
    """The same cards, with the path of each file starting at `folder`."""
    try:
        if is_counted(value):
            return [f"{count}x{name}" for name, count in card_counts(value, folder)]
        return [name for name, count in card_counts(value, folder) for _ in range(count)]
    except ValueError:
        return value  # It is refused when it is parsed, where the key can be named.


def _cards_in(text: str, folder: Path | None) -> Iterator[tuple[str, int]]:
    if file := _gpu_file(text, folder):
        yield file, 1
    elif "," in text:
        for part in text.split(","):
            if not part.strip():
                raise ValueError(f"{quoted(text)} has a comma with no name beside it; remove it")
            yield from _cards_in(part.strip(), folder)
    elif backwards := _COUNT_LAST.fullmatch(text.strip()[:100]):
        raise ValueError(f"the count goes first, as in {backwards[2]}x{backwards[1]}")
    elif counted := _COUNTED.fullmatch(text.strip()):
        if not int(counted[1]):
            raise ValueError(f"{quoted(text)} is no GPU at all; for none, give cpu")
        yield _gpu_file(counted[2], folder) or counted[2], int(counted[1])
    else:
        yield text.strip(), 1


def _gpu_file(text: str, folder: Path | None) -> str | None:
    """A file that is there is taken whole, whatever commas and counts its path holds."""
    path = os.path.expanduser(text)  # noqa: PTH111 (never raises)
    if folder:
        path = str(folder / path)
    is_there = text.lower().endswith(GPU_FILE_SUFFIXES) and os.path.exists(path)  # noqa: PTH110
    return path if is_there else None
