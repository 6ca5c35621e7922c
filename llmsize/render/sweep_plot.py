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
_LOG_RATIO = 4
_OVERLAP, _ALONE = "*", "o"


class _Sample(NamedTuple):
    x: float
    y: float
    x_label: str


def sweep_plot(result: SweepResult, columns: Sequence[Column]) -> Iterator[Section]:
    """Of the first figure that every axis moves, or else the first that the numeric one does."""
    if not (axis := _numeric_axis(result)):
        return
    plots = [(column, _series(result, axis, column)) for column in columns if column.show]
    plots = [(column, series) for column, series in plots if _changes(series)]
    if not plots:
        return
    column, series = next((plot for plot in plots if _has_distinct_lines(plot[1])), plots[0])
    assert column.show
    yield _figure(dict(list(series.items())[:_MOST_LINES]), column.heading, column.show, axis)
    if len(series) > _MOST_LINES:
        yield f"The plot has the first {_MOST_LINES} of {len(series):,} lines."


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


def _has_distinct_lines(series: dict[str, list[_Sample]]) -> bool:
    return len(series) == 1 or len({tuple(samples) for samples in series.values()}) > 1


class _Scale(NamedTuple):
    least: float
    most: float
    is_log: bool

    def share(self, value: float) -> float:
        scaled = math.log if self.is_log else float
        return (scaled(value) - scaled(self.least)) / (scaled(self.most) - scaled(self.least))

    @property
    def levels(self) -> tuple[float, float, float]:
        """Those to label: the two ends, and zero or else the middle."""
        if self.is_log:
            return self.least, math.sqrt(self.least * self.most), self.most
        middle = 0 if self.least < 0 < self.most else (self.least + self.most) / 2
        return self.least, middle, self.most


def _scales(samples: Sequence[_Sample]) -> tuple[_Scale, _Scale]:
    """A figure that grows several times over shares a log scale, so a straight line stays so."""
    xs, ys = sorted({one.x for one in samples}), sorted({one.y for one in samples})
    across = _Scale(xs[0], xs[-1], _is_more_even_in_logs(xs))
    if across.is_log and 0 < _LOG_RATIO * ys[0] <= ys[-1]:
        return across, _Scale(ys[0], ys[-1], is_log=True)
    return across, _Scale(min(0, ys[0]), max(0, ys[-1]), is_log=False)


def _figure(
    series: dict[str, list[_Sample]], heading: str, show: Callable[[float], str], axis: str
) -> Figure:
    everything = [sample for samples in series.values() for sample in samples]
    x_scale, y_scale = _scales(everything)

    def place(sample: _Sample) -> tuple[float, float]:
        return x_scale.share(sample.x), y_scale.share(sample.y)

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

    y_labels = {y_scale.share(level): show(level) for level in y_scale.levels}
    lines = canvas.lines(y_labels, {place(one)[0]: one.x_label for one in everything})
    if len(series) > 1:
        overlap = [f"{_OVERLAP} several"] * any(_OVERLAP in line for line in lines)
        key = (
            f"{glyph} {shortened(name, 70)}" for glyph, name in zip(glyphs, series, strict=False)
        )
        lines += (f"  {entry}" for entry in (*key, *overlap))
    title = f"{heading} against {axis}"
    if x_scale.is_log:
        title += ", both on log scales" if y_scale.is_log else ", which is on a log scale"
    return Figure(lines, title)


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
