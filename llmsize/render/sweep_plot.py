"""A sweep's main figure against its numeric axis, with a line for each value of the others."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from llmsize.errors import shortened
from llmsize.render.plot import PLOT_WIDTH, Canvas
from llmsize.render.report import DOT, Column, Figure, Section
from llmsize.sweeps.sweep import SweepResult

_MOST_LINES = 8
# Past this, the dots between the points would be a tangle.
_MOST_JOINED = 3
_OVERLAP, _ALONE = "*", "o"


class _Sample(NamedTuple):
    x: float
    y: float
    x_label: str


def sweep_plot(result: SweepResult, columns: Sequence[Column]) -> Iterator[Section]:
    """Of the first figure that changes, since a flat line says nothing that the table does not."""
    axis = _numeric_axis(result)
    for column in columns:
        if axis and column.show and _changes(series := _series(result, axis, column)):
            yield _figure(
                dict(list(series.items())[:_MOST_LINES]), column.heading, column.show, axis
            )
            if len(series) > _MOST_LINES:
                yield f"The plot has the first {_MOST_LINES} of {len(series):,} lines."
            return


def _numeric_axis(result: SweepResult) -> str | None:
    """The one with the most values."""
    values = {name: {row.varied[name] for row in result.rows} for name in result.axes}
    numeric = [name for name in values if all(type(one) in (int, float) for one in values[name])]
    return max(numeric, key=lambda name: len(values[name]), default=None)


def _series(result: SweepResult, axis: str, column: Column) -> dict[str, list[_Sample]]:
    series = defaultdict(list)
    for labels, row in zip(result.labels, result.rows, strict=True):
        if (y := column.value(row)) is not None:
            others = ", ".join(f"{name}={label}" for name, label in labels.items() if name != axis)
            series[others].append(_Sample(float(row.varied[axis] or 0), y, labels[axis]))
    return series


def _changes(series: dict[str, list[_Sample]]) -> bool:
    return any(
        one.x != other.x and one.y != other.y
        for samples in list(series.values())[:_MOST_LINES]
        for one, other in pairwise(samples)
    )


def _figure(
    series: dict[str, list[_Sample]], heading: str, show: Callable[[float], str], axis: str
) -> Figure:
    everything = [sample for samples in series.values() for sample in samples]
    xs = sorted({sample.x for sample in everything})
    is_log = _is_more_even_in_logs(xs)
    scale = math.log if is_log else float
    least, most = min(0, *(one.y for one in everything)), max(0, *(one.y for one in everything))

    def place(sample: _Sample) -> tuple[float, float]:
        across = (scale(sample.x) - scale(xs[0])) / (scale(xs[-1]) - scale(xs[0]))
        return across, (sample.y - least) / (most - least)

    canvas = Canvas()
    for samples in series.values() if len(series) <= _MOST_JOINED else ():
        for start, end in pairwise(sorted(map(place, samples))):
            _join(canvas, start, end)
    glyphs = ascii_uppercase if len(series) > 1 else _ALONE
    for glyph, samples in zip(glyphs, series.values(), strict=False):
        for across, up in map(place, samples):
            canvas.mark(
                across, up, glyph if canvas.at(across, up) in (" ", DOT, glyph) else _OVERLAP
            )

    levels = (least, (least + most) / 2 if least == 0 or most == 0 else 0, most)
    y_labels = {(level - least) / (most - least): show(level) for level in levels}
    lines = canvas.lines(y_labels, {place(one)[0]: one.x_label for one in everything})
    if len(series) > 1:
        overlap = [f"{_OVERLAP} several"] * any(_OVERLAP in line for line in lines)
        key = (
            f"{glyph} {shortened(name, 70)}" for glyph, name in zip(glyphs, series, strict=False)
        )
        lines += (f"  {entry}" for entry in (*key, *overlap))
    return Figure(lines, f"{heading} against {axis}{', which is on a log scale' * is_log}")


def _is_more_even_in_logs(xs: Sequence[float]) -> bool:
    """As for 1, 2, 4, 8, where a linear axis would crowd the first few."""

    def smallest_step(values: Sequence[float]) -> float:
        return min(b - a for a, b in pairwise(values)) / (values[-1] - values[0])

    return xs[0] > 0 and smallest_step([math.log(x) for x in xs]) > smallest_step(xs)


def _join(canvas: Canvas, start: tuple[float, float], end: tuple[float, float]) -> None:
    steps = round(PLOT_WIDTH * (end[0] - start[0]) / 2)
    for step in range(1, steps):
        across, up = (a + (b - a) * step / steps for a, b in zip(start, end, strict=True))
        canvas.mark(across, up, DOT)
