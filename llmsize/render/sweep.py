"""The report of a sweep. Each command's renderer names the columns, in `SWEEP_COLUMNS`."""

from collections.abc import Iterator, Sequence

from llmsize.errors import listed
from llmsize.render.report import Column, Report, Section, Table, changed_name, report
from llmsize.render.reports import command_of, renderer_of
from llmsize.render.sweep_plot import sweep_plot
from llmsize.sweeps.sweep import SweepResult
from llmsize.units import plural

_LONGEST_LABEL = 30
_MOST_NAMED = 3
# What a figure is for. Each is stated once if all rows share it, and otherwise gets a column.
_SETTINGS = ("gpu", "num_gpus", "engine", "batch", "ctx", "prompt", "output")


def sweep_report(result: SweepResult) -> Report:
    rows = result.rows
    columns = [
        column
        for column in renderer_of(rows[0]).SWEEP_COLUMNS
        if column.field not in result.axes and any(column.cell(row) for row in rows)
    ]
    sections: list[Section] = [_table(result, columns), *_refused(result), *_obstacles(result)]
    sections += sweep_plot(result, columns)
    has_estimates = any("~" in column.cell(row) for column in columns for row in rows)
    return report(result, _headline(result), sections, has_estimates=has_estimates)


def _headline(result: SweepResult) -> str:
    first = result.rows[0]
    names = listed(list(dict.fromkeys(row.model for row in result.rows)), _MOST_NAMED)
    axes = " and ".join(result.axes)
    subject = changed_name(names, result.overrides, in_full=True)
    headline = f"{subject}: {command_of(first)} for each {axes}"
    left_out = dict.fromkeys(
        name
        for row in result.rows
        for name in (*getattr(row, "left_out", ()), *getattr(row, "unread", ()))
    )
    if left_out:
        headline += f", leaving out {listed(list(left_out), _MOST_NAMED)}"
    return headline


def _settings(result: SweepResult) -> dict[str, list[str]]:
    """Each row's value of those that are no axis."""
    rows = result.rows
    # Where the command chose the GPUs, they are a part of its answer.
    chosen = ("gpu", "num_gpus") if any(getattr(row, "setups", ()) for row in rows) else ()
    settings = {}
    for name in _SETTINGS:
        values = [getattr(row, name, None) for row in rows]
        is_one_gpu = name == "num_gpus" and set(values) <= {0, 1}
        if any(values) and name not in (*result.axes, *chosen) and not is_one_gpu:
            settings[name] = [f"{one:,}" if isinstance(one, int) else one or "" for one in values]
    return settings


def _table(result: SweepResult, columns: Sequence[Column]) -> Table:
    """The figures come in order of importance."""
    settings = _settings(result)
    shared = [f"{name} {cells[0]}" for name, cells in settings.items() if len(set(cells)) == 1]
    cells = {name: _short([labels[name] for labels in result.labels]) for name in result.axes}
    cells |= {name: values for name, values in settings.items() if len(set(values)) > 1}
    title = f"With {', '.join(shared)}" if shared else ""
    align = "l" * len(cells) + "".join("r" if column.show else "l" for column in columns)
    cells |= {column.heading: [column.cell(row) for row in result.rows] for column in columns}
    rows = list(zip(*cells.values(), strict=True))
    return Table(list(cells), rows, align, title, optional_columns=max(0, len(columns) - 2))


def _short(labels: list[str]) -> list[str]:
    """Paths differ at their ends. No two labels may come to look the same."""
    ends = [one if len(one) <= _LONGEST_LABEL else f"...{one[-_LONGEST_LABEL:]}" for one in labels]
    return ends if len(set(ends)) == len(set(labels)) else labels


def _refused(result: SweepResult) -> Iterator[str]:
    points = [", ".join(map("=".join, one.labels.items())) for one in result.refused]
    if points:
        more = f", and {plural(len(points) - 1, 'other point')}" if points[1:] else ""
        yield f"There is no answer at {points[0]}{more}. The warnings say why."


def _obstacles(result: SweepResult) -> Iterator[str]:
    found = dict.fromkeys(one for row in result.rows for one in getattr(row, "obstacles", ()))
    yield from (f"{obstacle.rstrip('.')}." for obstacle in list(found)[:_MOST_NAMED])
    if len(found) > _MOST_NAMED:
        yield "--json has the other obstacles."
