"""One command's answers over a grid."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.result import ModelResult, Result
from llmsize.sources.choice import ModelChoice
from llmsize.specs.model import Model
from llmsize.sweeps.grid import AnyRequest, Grid, Point, describe, reason_of, refusal
from llmsize.units import plural

_MOST_WARNINGS = 8


@dataclass(frozen=True)
class RefusedPoint:
    """Values that do not go together, though each of them has an answer elsewhere in the grid."""

    labels: Mapping[str, str]
    reason: str


@dataclass(frozen=True, kw_only=True)
class SweepResult(Result):
    """Its assumptions are those that every row shares."""

    axes: tuple[str, ...]
    rows: tuple[ModelResult, ...]
    """The command's own result at each point, with `varied` set."""
    labels: tuple[Mapping[str, str], ...]
    """For each row, its values as they were written."""
    refused: tuple[RefusedPoint, ...]


def sweep(
    command: Callable[[Model, AnyRequest], ModelResult],
    subject: ModelChoice,
    request: AnyRequest,
    progress: Callable[[int, int], Any] | None = None,
) -> SweepResult:
    """`progress` is told how many points are done, and of how many."""
    grid = Grid(request)
    points = grid.points
    if "model" in grid.names and subject.source is not None:
        raise LlmsizeError("--vary model= gives the models, so leave MODEL out")
    answered: list[tuple[Point, ModelResult]] = []
    refused: list[tuple[Point, LlmsizeError]] = []
    for done, point in enumerate(points, start=1):
        try:
            model, asked, varied = grid.case(point, subject)
            answered.append((point, replace(command(model, asked), varied=varied)))
        except LlmsizeError as error:
            refused.append((point, error))
        if progress:
            progress(done, len(points))
    _refuse_useless_values([point for point, _ in answered], refused)
    rows = [row for _, row in answered]
    return SweepResult(
        axes=grid.names,
        rows=tuple(rows),
        labels=tuple(_labels(point) for point, _ in answered),
        refused=tuple(RefusedPoint(_labels(point), reason_of(error)) for point, error in refused),
        assumptions=tuple(
            note for note in rows[0].assumptions if all(note in row.assumptions for row in rows)
        ),
        warnings=(*grid.warnings, *_warnings(answered, refused)),
        explanation=tuple(_explanations(answered)),
    )


def _labels(point: Point) -> dict[str, str]:
    return {choice.name: choice.label for choice in point}


def _refuse_useless_values(
    answered: Sequence[Point], refused: Sequence[tuple[Point, LlmsizeError]]
) -> None:
    """A value with no answer anywhere in the grid is a mistake in the call."""
    if not answered and len({str(error) for _, error in refused}) == 1 < len(refused):
        raise LlmsizeError(reason_of(refused[0][1]))  # It has nothing to do with the values.
    useful = {(choice.name, choice.label) for point in answered for choice in point}
    for point, error in refused:
        if any((choice.name, choice.label) not in useful for choice in point):
            raise refusal(point, error)


def _warnings(
    answered: Sequence[tuple[Point, ModelResult]], refused: Sequence[tuple[Point, LlmsizeError]]
) -> Iterator[str]:
    """Each once, with where it applies."""
    points_of: dict[str, list[Point]] = defaultdict(list)
    for point, error in refused:
        points_of[f"there is no answer: {reason_of(error)}"].append(point)
    for point, row in answered:
        for warning in dict.fromkeys(row.warnings):
            points_of[warning].append(point)
    for warning, (first, *others) in list(points_of.items())[:_MOST_WARNINGS]:
        if len(others) + 1 == len(answered) and warning in answered[0][1].warnings:
            yield warning
        else:
            more = f" and {plural(len(others), 'other point')}" if others else ""
            yield f"at {describe(first)}{more}: {warning}"
    if (more_warnings := len(points_of) - _MOST_WARNINGS) > 0:
        yield f"--json has {plural(more_warnings, 'more warning')}, in `rows` and `refused`"


def _explanations(answered: Sequence[tuple[Point, ModelResult]]) -> Iterator[str]:
    for point, row in answered:
        if row.explanation:
            yield f"At {describe(point)}:"
            yield from (f"  {line}" for line in row.explanation)
