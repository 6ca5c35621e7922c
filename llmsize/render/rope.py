"""The report of `rope`."""

import math

from llmsize.analysis.rope import RopeResult, RopeSpectrum
from llmsize.render.report import (
    DOT,
    FULL,
    LIGHT,
    Column,
    Figure,
    Report,
    Section,
    Table,
    report,
    subject,
)
from llmsize.units import format_count, format_number, plural

_PLOT_WIDTH, _PLOT_HEIGHT = 64, 8


def rope_report(result: RopeResult) -> Report:
    if result.shortest_wavelength is None or result.longest_wavelength is None:
        return report(result, f"{subject(result)} uses no RoPE, so it has no wavelengths", [])
    columns = ("Layers", "Base", "Rotary size", "Scaling", "Longest", "Under one turn")
    sections: list[Section] = [Table(columns, [_row(rope) for rope in result.ropes], "rrrlrr")]
    sections += (_plot(rope, result.ctx) for rope in result.ropes)
    legend = f"{DOT * 3} is {result.ctx:,} tokens. {LIGHT} pairs never complete a turn in that."
    if result.context and result.context != result.ctx:
        legend += f" The model's context is {result.context:,}."
    sections.append(legend)
    if result.layers_without_rope:
        sections.append(f"Without RoPE: {plural(result.layers_without_rope, 'attention layer')}.")
    headline = (
        f"{subject(result)}: RoPE wavelengths run from {format_number(result.shortest_wavelength)} "
        f"to {format_number(result.longest_wavelength)} tokens"
    )
    return report(result, headline, sections)


def _row(rope: RopeSpectrum) -> tuple[str, ...]:
    return (
        str(rope.layers),
        format_number(rope.base),
        f"{rope.rotary_dims} of {rope.head_dim}",
        rope.scaling or "none",
        format_number(rope.longest_wavelength),
        f"{rope.incomplete_pairs} of {len(rope.wavelengths)} pairs",
    )


def _plot(rope: RopeSpectrum, ctx: int) -> Figure:
    """A column for each pair, on a log scale with a row boundary at the context."""
    pairs = len(rope.wavelengths)
    width = min(_PLOT_WIDTH, pairs * max(1, _PLOT_WIDTH // pairs))
    columns = [rope.wavelengths[column * pairs // width] for column in range(width)]
    step = math.log(max(rope.longest_wavelength, ctx, 2)) / _PLOT_HEIGHT
    below = round(math.log(ctx) / step)
    lines = []
    for row in range(_PLOT_HEIGHT - below, -below - 1, -1):
        level = ctx * math.exp(row * step)
        gap = DOT if row == 0 else " "
        cells = (gap if size <= level else LIGHT if size > ctx else FULL for size in columns)
        if (line := "".join(cells).rstrip()) and (level > 1.5 or row == 0):
            lines.append(f"{format_count(round(level)):>7} {line}")
    lines.append(f"{'':7} {'pair 0':<{width // 2}}{f'pair {pairs - 1}':>{width - width // 2}}")
    return Figure(lines, f"Wavelength in tokens, base {format_number(rope.base)}")


def _incomplete_pairs(result: RopeResult) -> int:
    return max((rope.incomplete_pairs for rope in result.ropes), default=0)


SWEEP_COLUMNS = (
    Column("Longest wavelength", "longest_wavelength", format_count),
    Column("Shortest", "shortest_wavelength", format_number),
    Column("Pairs under one turn", "incomplete_pairs", format_number, _incomplete_pairs),
)
