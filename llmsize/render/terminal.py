"""A report in a terminal."""

import os
from collections.abc import Callable
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from llmsize.errors import printable
from llmsize.render.formulas import wrapped_formula
from llmsize.render.report import ASCII_GLYPHS, Figure, Report, Table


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
    text = partial(_text, ascii_only=console.options.ascii_only)
    console.print(text(report.headline, "bold"))
    for section in report.sections:
        console.print()
        if isinstance(section, str):
            console.print(text(section))
            continue
        if section.title:
            console.print(text(section.title, "bold"))
        if isinstance(section, Figure):
            console.print(*map(text, section.lines), sep="\n", soft_wrap=not folds_figures)
        else:
            console.print(_table(section, text))
    formulas = [line for one in report.explanation for line in wrapped_formula(one, console.width)]
    for lines, style in ((formulas, ""), (report.notes, "dim")):
        if lines:
            console.print()
            console.print(*(text(line, style) for line in lines), sep="\n")


def _text(content: str, style: str = "", *, ascii_only: bool) -> Text:
    content = printable(content)
    if ascii_only:
        # Escaped here and not by the stream, so that columns are measured as they will show.
        content = content.translate(ASCII_GLYPHS).encode("ascii", "backslashreplace").decode()
    return Text(content, style)


def _table(table: Table, text: Callable[[str], Text]) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, side in zip(table.columns, table.align, strict=True):
        drawn.add_column(text(heading), justify="right" if side == "r" else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(text, row))
    return drawn
