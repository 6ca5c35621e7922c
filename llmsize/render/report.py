"""What a command shows, apart from how. Every string here is plain text, never markup."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llmsize.result import ModelResult, Result
from llmsize.units import plural

WIDTH, COLUMN_GAP = 80, 2
FULL, DARK, MEDIUM, LIGHT, DOT = "█▓▒░·"

_EIGHTHS = " ▏▎▍▌▋▊▉"
_LINES = "─│┌┐└┘├┤┬┴"
ASCII_GLYPHS = str.maketrans(
    FULL + DARK + MEDIUM + LIGHT + DOT + _EIGHTHS + _LINES, "#=+:.    ####-|++++++++"
)
_LONGEST_CHANGES = 48


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    """A letter for each column: `l` for left, `r` for right."""
    title: str = ""
    optional_columns: int = 0
    """How many of the last ones a narrow terminal may leave out, the last of them first."""

    def with_columns(self, count: int) -> "Table":
        rows = [row[:count] for row in self.rows]
        return Table(self.columns[:count], rows, self.align[:count], self.title)

    @property
    def width(self) -> int:
        """In a terminal, if no cell is wrapped."""
        widths = [max(map(len, cells)) for cells in zip(self.columns, *self.rows, strict=True)]
        return sum(widths) + COLUMN_GAP * (len(widths) - 1)


class Figure(NamedTuple):
    """Lines that keep their spacing and are never wrapped: a plot, or a command to copy."""

    lines: Sequence[str]
    title: str = ""


Section = Table | Figure | str


class Report(NamedTuple):
    """The answer in one line, then its sections, then what it rests on."""

    headline: str
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()
    explanation: Sequence[str] = ()


def report(
    result: Result, headline: str, sections: Sequence[Section], *, has_estimates: bool = False
) -> Report:
    """`has_estimates` is for estimates among a result's rows, which `ranges` does not list."""
    if result.warnings:
        certainty = "See the warnings, which may bear on any figure."
        if result.ranges or has_estimates:
            certainty = f"~ marks an estimate. {certainty}"
    elif result.ranges or has_estimates:
        certainty = "~ marks an estimate; other figures are exact."
    else:
        certainty = f"All figures are exact{', given what follows' * bool(result.assumptions)}."
    return Report(headline, sections, (certainty, *result.assumptions), result.explanation)


def subject(result: ModelResult) -> str:
    return changed_name(result.model, result.overrides)


def changed_name(name: str, overrides: Sequence[str], *, in_full: bool = False) -> str:
    """For a headline, in which a changed model must not pass for the original."""
    if not overrides:
        return name
    changes = ", ".join(overrides)
    if len(changes) > _LONGEST_CHANGES and not in_full:
        changes = plural(len(overrides), "field")
    return f"{name} (changed: {changes})"


def figure(result: Result, field: str, show: Callable[[float], str], *, span: bool = False) -> str:
    """A result's field, marked if it is an estimate, and then with its range on request."""
    text = show(getattr(result, field))
    if field not in result.ranges:
        return text
    low, high = result.ranges[field]
    return f"~{text} ({show(low)} to {show(high)})" if span else f"~{text}"


def bar(share: float, width: int = 20) -> str:
    whole, eighths = divmod(round(min(share, 1) * width * 8), 8)
    return FULL * whole + _EIGHTHS[eighths].strip()


class Column(NamedTuple):
    """One of a command's figures in the table of a sweep."""

    heading: str
    field: str
    show: Callable[[float], str] | None = None
    """None for a column of text."""
    read: Callable[[Any], Any] | None = None
    """From a result to the value, where that is not simply its field."""
    is_estimate: bool = False
    """For a value that the result's `ranges` does not list."""

    def value(self, result: Result) -> Any:
        return self.read(result) if self.read else getattr(result, self.field)

    def cell(self, result: Result) -> str:
        if (value := self.value(result)) is None:
            return ""
        if not self.show:
            return str(value)
        return "~" * (self.is_estimate or self.field in result.ranges) + self.show(value)
