"""The output flags, and writing an answer as they ask."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from llmsize.cli.flags import flag
from llmsize.errors import printable
from llmsize.render.report import Report
from llmsize.render.reports import report_of
from llmsize.request import OUTPUT_PANEL, one_of, parse_flag
from llmsize.result import Result, json_of

_SHORT_NAMES = {"md": "markdown"}


def output_flag(name: str, text: str, metavar: str | None = None) -> Any:
    return flag(name, metavar=metavar, panel=OUTPUT_PANEL, help=text)


@dataclass
class Output:
    formats: ClassVar[tuple[str, ...]] = ("table", "json", "markdown", "csv", "svg", "html")

    format: Annotated[
        str, output_flag("--format", "table (default), json, markdown, csv, svg or html.", "NAME")
    ] = "table"
    as_json: Annotated[bool, output_flag("--json", "Short for --format json.")] = False

    def __post_init__(self) -> None:
        chosen = parse_flag(
            "format", one_of(self.formats), _SHORT_NAMES.get(self.format, self.format)
        )
        self.format = "json" if self.as_json else chosen

    def show(
        self, answer: Result | Sequence[Any], render: Callable[[Any], Report] = report_of
    ) -> None:
        """A listing is no `Result`, so it needs its own `render`."""
        warnings = answer.warnings if isinstance(answer, Result) else ()
        for warning in warnings:
            complain("warning", warning)
        if self.format == "json":
            write(json_of(answer))
        elif self.format == "csv":
            _write_csv(answer)
        else:
            self._draw(render(answer), warnings)

    def _draw(self, report: Report, warnings: Sequence[str]) -> None:
        if self.format == "table":
            from llmsize.render.terminal import print_report

            with _reader_may_leave():
                print_report(report)
        elif self.format == "markdown":
            from llmsize.render.markdown import to_markdown

            write(to_markdown(report))
        else:
            from llmsize.render.export import to_html, to_svg

            write(to_svg(report, warnings) if self.format == "svg" else to_html(report, warnings))


def _write_csv(answer: Result | Sequence[Any]) -> None:
    """A table has no place for prose, so that goes to standard error."""
    from llmsize.render.spreadsheet import to_csv

    if isinstance(answer, Result):
        for note in (*answer.explanation, *answer.assumptions):
            complain("note", note)
    write(to_csv(answer))


def write(text: str) -> None:
    with _reader_may_leave():
        print(text, flush=True)


def complain(level: str, message: str) -> None:
    print(f"{level}: {printable(message)}", file=sys.stderr)


@contextmanager
def _reader_may_leave() -> Iterator[None]:
    """A pipe to `head` closes early. That is no failure, and must not change the exit status."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
