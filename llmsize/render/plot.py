"""A plot in characters."""

from collections.abc import Mapping

PLOT_WIDTH, PLOT_HEIGHT = 60, 8

_LABEL_WIDTH = 7


class Canvas:
    """A place on it is a share of the way across, and a share of the way up."""

    def __init__(self) -> None:
        self._rows = [[" "] * (PLOT_WIDTH + 1) for _ in range(PLOT_HEIGHT + 1)]

    def mark(self, across: float, up: float, glyph: str) -> None:
        self._rows[round(PLOT_HEIGHT * up)][round(PLOT_WIDTH * across)] = glyph

    def at(self, across: float, up: float) -> str:
        return self._rows[round(PLOT_HEIGHT * up)][round(PLOT_WIDTH * across)]

    def lines(self, y_labels: Mapping[float, str], x_labels: Mapping[float, str]) -> list[str]:
        by_row = {round(PLOT_HEIGHT * up): label for up, label in y_labels.items()}
        margin = max(_LABEL_WIDTH, *map(len, by_row.values()))
        rows = [
            f"{by_row.get(index, ''):>{margin}} |{''.join(cells)}".rstrip()
            for index, cells in enumerate(self._rows)
        ]
        return [
            *reversed(rows),
            f"{'':{margin}} +{'-' * (PLOT_WIDTH + 1)}",
            f"{'':{margin}}  {_ticks(x_labels)}",
        ]


def _ticks(labels: Mapping[float, str]) -> str:
    """Each label is centred on its place. One that would touch another is left out."""
    cells = [" "] * (PLOT_WIDTH + 1)
    first, *between = sorted(labels)
    for across in (first, *between[-1:], *between[:-1]):  # The two ends matter most.
        label = labels[across][: len(cells)]
        start = min(max(0, round(PLOT_WIDTH * across) - len(label) // 2), len(cells) - len(label))
        if not "".join(cells[max(0, start - 1) : start + len(label) + 1]).strip():
            cells[start : start + len(label)] = label
    return "".join(cells).rstrip()
