"""What the reports about a device's memory share."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from textwrap import wrap

from llmsize.render.report import DARK, DOT, FULL, LIGHT, MEDIUM, WIDTH, Figure, Section, Table
from llmsize.render.wrapping import wrapped_command
from llmsize.result import Remedy, Verdict
from llmsize.units import format_bytes

_WIDTH = 72
_GLYPHS = (FULL, DARK, MEDIUM, LIGHT)


def verdict_words(verdict: Verdict, fits: bool, share: float, of: str = "the GPU") -> str:
    """Where the range straddles the limit, which way the central estimate falls, and how far."""
    if verdict != "tight":
        return "Fits" if fits else "Does not fit"
    return f"Probably {'fits' if fits else 'does not fit'} (~{share:.0%} of {of})"


def short_verdict(verdict: Verdict, fits: bool) -> str:
    """For a table's cell."""
    if verdict == "tight":
        return "probably fits" if fits else "probably not"
    return verdict


def memory_bar(
    title: str, segments: Sequence[tuple[str, float, str]], spare: tuple[float, float, float]
) -> Figure:
    """A stacked bar and its key. Up to four segments, each a name, bytes and a description.

    `spare` is what is left, with its range.
    """
    left, low, high = spare
    key = [
        f"{glyph} {name:<12} {text}"
        for glyph, (name, _, text) in zip(_GLYPHS, segments, strict=False)
    ]
    if left < 0:
        key.append(f"| {'short by':<12} {_span(-left, -high, -low)}")
    else:
        key.append(f"{DOT} {'free':<12} {_span(left, low, high)}")
    return Figure([stacked_bar([size for _, size, _ in segments], left), *key], title)


def stacked_bar(used: Sequence[float], spare: float) -> str:
    """Where `spare` is negative, `|` marks the device's limit."""
    sizes = [*used, max(0, spare)]
    ends = [round(_WIDTH * end / sum(sizes)) for end in accumulate(sizes, initial=0)]
    glyphs = (*_GLYPHS[: len(used)], DOT)
    bar = "".join(
        glyph * (end - start) for glyph, (start, end) in zip(glyphs, pairwise(ends), strict=True)
    )
    if spare >= 0:
        return bar
    limit = max(0, round(_WIDTH * (1 + spare / sum(sizes))))
    return f"{bar[:limit]}|{bar[limit:]}"


def remedies_section(remedies: Sequence[Remedy]) -> Section:
    if not remedies:
        return "No single change makes it fit. It needs a larger GPU, or a smaller model."
    rows = [(one.change, one.flags, short_verdict(one.verdict, fits=True)) for one in remedies]
    title = "Any one of these, added to the call, makes it fit"
    table = Table(("Change", "Flags", "Verdict"), rows, "lll", title)
    if table.width <= WIDTH:
        return table
    return remedy_list([(one, one.flags) for one in remedies], title)


def remedy_list(remedies: Sequence[tuple[Remedy, str]], title: str) -> Figure:
    """For flags that a table's column would break in the middle."""
    lines = []
    for remedy, flags in remedies:
        lines += wrap(f"{remedy.change} ({short_verdict(remedy.verdict, fits=True)}):", WIDTH)
        lines += (f"  {line}" for line in wrapped_command(flags))
    return Figure(lines, title)


def _span(value: float, low: float, high: float) -> str:
    if low == high:
        return format_bytes(value)
    least = format_bytes(low) if low > 0 else "none"
    return f"~{format_bytes(value)} ({least} to {format_bytes(high)})"
