"""The patterns that name a checkpoint's modules, with layer numbers folded into `{0-2,7}`."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

_NUMBERED = re.compile(r"(.*?\b(?:layers|h|blocks)\.)(0|[1-9]\d{0,4})(\D.*|)", re.ASCII)
_FOLDED = re.compile(r"(.*?)\{(\d{1,5}(?:[-,]\d{1,5})*)\}(.*)", re.ASCII)
_ONE_EXPERT = re.compile(r"(?<=experts\.)\d+(?=\.)")
# No scheme applies to these, so naming them says nothing.
_NEVER_QUANTIZED = ("norm", "bias", "conv1d", "visual", "vision", "audio", "projector", "merger")


def folded(patterns: Iterable[str], layers: int) -> tuple[str, ...]:
    """Hundreds of names that differ only in their layer, as a few patterns."""
    plain: dict[str, None] = {}
    numbered: dict[tuple[str, str], set[int]] = {}
    for pattern in patterns:
        if pattern.startswith("re:") or not (match := _NUMBERED.fullmatch(pattern)):
            plain[pattern] = None
        else:
            tail = _ONE_EXPERT.sub("*", match[3]) if "experts." in pattern else match[3]
            numbered.setdefault((match[1], tail), set()).add(int(match[2]))
    for (head, tail), indices in numbered.items():
        everywhere = tail.startswith(".") and indices.issuperset(range(layers))
        plain[head + ("*" if everywhere else f"{{{ranges(sorted(indices))}}}") + tail] = None
    # A regular expression with alternatives may name other modules besides.
    return tuple(
        pattern
        for pattern in plain
        if "|" in pattern
        or "(?" in pattern
        or not any(word in pattern for word in _NEVER_QUANTIZED)
    )


def compiled(pattern: str) -> re.Pattern[str]:
    """To `match` against a module's full name. A plain name may be any run of its dotted parts."""
    if pattern.startswith("re:"):
        return re.compile(pattern.removeprefix("re:"))
    pattern = pattern.removesuffix(".weight")
    if match := _FOLDED.fullmatch(pattern):
        spans = [[int(end) for end in span.split("-")] for span in match[2].split(",")]
        numbers = {str(index) for span in spans for index in range(span[0], span[-1] + 1)}
        body = f"{_glob(match[1])}(?:{'|'.join(sorted(numbers))}){_glob(match[3])}"
    else:
        body = _glob(pattern)
    return re.compile(rf"(?:.*\.)?{body}(?:\.|$)")


def _glob(pattern: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", pattern)))


def ranges(indices: Sequence[int]) -> str:
    """Ascending numbers as `0-2,7`."""
    runs = groupby(enumerate(indices), key=lambda pair: pair[1] - pair[0])
    spans = [[index for _, index in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
