"""A report in a terminal."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from llmsize.errors import printable
from llmsize.render.report import ASCII_GLYPHS, COLUMN_GAP, Figure, Report, Table
from llmsize.render.wrapping import wrapped_formula


class _Console(Console):
    @property
    def encoding(self) -> str:
        """Redirected output is UTF-8, and ASCII is a part of that for those who ask for it."""
        return "ascii" if os.environ.get("PYTHONIOENCODING") == "ascii" else super().encoding

    def on_broken_pipe(self) -> None:
        """Rich would exit with status 1, which to a caller means "no"."""
        raise BrokenPipeError


def print_report(
    report: Report, console: Console | None = None, *, folds_figures: bool = False
) -> None:
    """A terminal folds a figure's long line by itself, and a picture would cut it off."""
    console = console or _Console(highlight=False)
    shown = partial(_as_shown, ascii_only=console.options.ascii_only)

    def print_lines(lines: Sequence[str], style: str = "", *, wraps: bool = True) -> None:
        console.print(Text("\n".join(map(shown, lines)), style), soft_wrap=not wraps)

    print_lines([report.headline], "bold")
    for section in report.sections:
        console.print()
        if isinstance(section, str):
            print_lines([section])
            continue
        if section.title:
            print_lines([section.title], "bold")
        if isinstance(section, Figure):
            print_lines(section.lines, wraps=folds_figures)
            continue
        table, left_off = _narrowed(section, console.width)
        heading, *lines = _padded(table, shown)
        if cell_len(lines[0]) > console.width:
            console.print(_with_wrapped_cells(table, shown))
        else:
            print_lines([heading], "bold", wraps=False)
            print_lines(lines, wraps=False)
        if left_off:
            print_lines(
                [f"No room for: {', '.join(left_off)}. Any other --format has it all."], "dim"
            )
    formulas = [line for one in report.explanation for line in wrapped_formula(one, console.width)]
    for paragraph, style in ((formulas, ""), (report.notes, "dim")):
        if paragraph:
            console.print()
            print_lines(paragraph, style)


def _as_shown(content: str, *, ascii_only: bool) -> str:
    content = printable(content)
    if ascii_only:
        # Escaped here and not by the stream, so that columns are measured as they will show.
        return content.translate(ASCII_GLYPHS).encode("ascii", "backslashreplace").decode()
    return content


def _narrowed(table: Table, width: int) -> tuple[Table, Sequence[str]]:
    """Without the optional columns that there is no room for, and their headings."""
    count = len(table.columns)
    while count > len(table.columns) - table.optional_columns:
        if table.with_columns(count).width <= width:
            break
        count -= 1
    return table.with_columns(count), table.columns[count:]


def _padded(table: Table, shown: Callable[[str], str]) -> list[str]:
    """The heading, a rule and the rows. Rich's own table would add 4% to a short command."""
    rows = [list(map(shown, row)) for row in (table.columns, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = []
        for cell, width, side in zip(row, widths, table.align, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == "r" else cell + padding)
        return (" " * COLUMN_GAP).join(cells).rstrip()

    heading, *body = map(line, rows)
    return [heading, "─" * (sum(widths) + COLUMN_GAP * (len(widths) - 1)), *body]


def _with_wrapped_cells(table: Table, shown: Callable[[str], str]) -> RenderableType:
    from rich import box
    from rich.table import Table as RichTable

    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, side in zip(table.columns, table.align, strict=True):
        drawn.add_column(
            Text(shown(heading)), justify="right" if side == "r" else "left", overflow="fold"
        )
    for row in table.rows:
        drawn.add_row(*(Text(shown(cell)) for cell in row))
    return drawn
