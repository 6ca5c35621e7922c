"""The patterns that name a checkpoint's modules, with their numbers folded into `{0-2,7}`."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

_ONE_LAYER = re.compile(r"(.*?\b(?:layers|h|blocks)\.)(0|[1-9]\d{0,4})(\D.*|)", re.ASCII)
_ONE_EXPERT = re.compile(r"(.*?\bexperts\.)(0|[1-9]\d{0,4})(\..*|)", re.ASCII)
_NUMBERS = re.compile(r"\{(\d{1,5}(?:[-,]\d{1,5})*)\}", re.ASCII)
_SOME_EXPERTS = re.compile(rf"\bexperts\.(?:(\d{{1,5}})(?:\.|$)|{_NUMBERS.pattern})", re.ASCII)
# No scheme applies to these, so naming them says nothing.
_NEVER_QUANTIZED = ("norm", "bias", "conv1d", "visual", "vision", "audio", "projector", "merger")


def folded(patterns: Iterable[str], layers: int) -> tuple[str, ...]:
    """Hundreds of names that differ only in their layer or expert, as a few patterns."""
    few = _folded(_folded(patterns, _ONE_EXPERT), _ONE_LAYER, every=layers)
    # A regular expression with alternatives may name other modules besides.
    return tuple(
        pattern
        for pattern in few
        if "|" in pattern
        or "(?" in pattern
        or not any(word in pattern for word in _NEVER_QUANTIZED)
    )


def _folded(patterns: Iterable[str], numbered: re.Pattern[str], every: int = 0) -> list[str]:
    """`every` is how many there are, where that is known: all of them become `*`."""
    plain: dict[str, None] = {}
    numbers: dict[tuple[str, str], set[int]] = {}
    for pattern in patterns:
        if pattern.startswith("re:") or not (match := numbered.fullmatch(pattern)):
            plain[pattern] = None
        else:
            numbers.setdefault((match[1], match[3]), set()).add(int(match[2]))
    for (head, tail), indices in numbers.items():
        is_all = every and tail.startswith(".") and indices.issuperset(range(every))
        plain[head + ("*" if is_all else f"{{{ranges(sorted(indices))}}}") + tail] = None
    return list(plain)


def compiled(pattern: str) -> re.Pattern[str]:
    """To `match` against a module's full name. A plain name may be any run of its dotted parts."""
    if pattern.startswith("re:"):
        return re.compile(pattern.removeprefix("re:"))
    body, *rest = _NUMBERS.split(pattern.removesuffix(".weight"))
    body = _glob(body)
    for spans, text in zip(rest[::2], rest[1::2], strict=True):
        body += f"(?:{'|'.join(map(str, sorted(_unfolded(spans))))}){_glob(text)}"
    return re.compile(rf"(?:.*\.)?{body}(?:\.|$)")


def leaves_experts_out(pattern: str, experts: int) -> bool:
    """Whether it names experts by their numbers, and not all of them."""
    match = _SOME_EXPERTS.search(pattern)
    return match is not None and not _unfolded(match[1] or match[2]).issuperset(range(experts))


def _unfolded(spans: str) -> set[int]:
    ends = ([int(end) for end in span.split("-")] for span in spans.split(","))
    return {index for span in ends for index in range(span[0], span[-1] + 1)}


def _glob(pattern: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", pattern)))


def ranges(indices: Sequence[int]) -> str:
    """Ascending numbers as `0-2,7`."""
    runs = groupby(enumerate(indices), key=lambda pair: pair[1] - pair[0])
    spans = [[index for _, index in run] for _, run in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
