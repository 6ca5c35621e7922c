"""The output flags, and writing an answer as they ask."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from llmsize.cli.flags import flag
from llmsize.errors import printable
from llmsize.render.report import Report
from llmsize.request import one_of, parse_flag
from llmsize.result import Result, plain

Answer = TypeVar("Answer", bound=Result | Sequence[Any])


def output_flag(name: str, text: str, metavar: str | None = None) -> Any:
    return flag(name, metavar=metavar, panel="Output", help=text)


@dataclass(frozen=True)
class Output:
    formats: ClassVar[tuple[str, ...]] = ("table", "json", "markdown")

    format: Annotated[
        str, output_flag("--format", "table (default), json or markdown.", "NAME")
    ] = "table"
    as_json: Annotated[bool, output_flag("--json", "Short for --format json.")] = False

    def __post_init__(self) -> None:
        chosen = parse_flag("format", one_of(self.formats), self.format)
        object.__setattr__(self, "format", "json" if self.as_json else chosen)

    def show(self, answer: Answer, render: Callable[[Answer], Report]) -> None:
        if isinstance(answer, Result):
            for warning in answer.warnings:
                complain("warning", warning)
        if self.format == "json":
            write(
                answer.to_json()
                if isinstance(answer, Result)
                else json.dumps(plain(answer), indent=2)
            )
        elif self.format == "markdown":
            from llmsize.render.markdown import to_markdown

            write(to_markdown(render(answer)))
        else:
            from llmsize.render.terminal import print_report

            with _reader_may_leave():
                print_report(render(answer))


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
