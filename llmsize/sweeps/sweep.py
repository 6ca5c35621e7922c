"""One command's answers over a grid."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.result import ModelResult, Result
from llmsize.sources.choice import ModelChoice
from llmsize.sources.load import CHANGED
from llmsize.specs.model import Model
from llmsize.sweeps.grid import AnyRequest, Case, Grid, Point, describe, reason_of, refusal
from llmsize.units import plural

_MOST_LINES = 8


@dataclass(frozen=True)
class RefusedPoint:
    """Values that the command refuses, such as a `tp` that does not divide the heads."""

    labels: Mapping[str, str]
    reason: str


@dataclass(frozen=True, kw_only=True)
class SweepResult(Result):
    """Each of its warnings and assumptions says where it applies, unless that is everywhere."""

    axes: tuple[str, ...]
    overrides: tuple[str, ...]
    """What `--set` changed at every point."""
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
    if "model" in grid.names and subject.source is not None:
        raise LlmsizeError("--vary model= gives the models, so leave MODEL out")
    cases, refused = _cases(grid, subject)
    answered: list[tuple[Point, ModelResult]] = []
    for done, (point, (model, asked, varied)) in enumerate(cases, start=1):
        try:
            answered.append((point, replace(command(model, asked), varied=varied)))
        except LlmsizeError as error:
            refused.append((point, error))
        if progress:
            progress(done, len(cases))
    if not answered:
        raise _refusal_of_all(refused)
    unanswered = [(point, [f"there is no answer: {reason_of(error)}"]) for point, error in refused]
    points = [point for point, _ in answered]
    # The headline and the rows say what was changed.
    notes = [
        (point, [note for note in row.assumptions if not note.startswith(CHANGED)])
        for point, row in answered
    ]
    return SweepResult(
        axes=grid.names,
        overrides=grid.fixed_overrides([case.model for _, case in cases]),
        rows=tuple(row for _, row in answered),
        labels=tuple(_labels(point) for point, _ in answered),
        refused=tuple(RefusedPoint(_labels(point), reason_of(error)) for point, error in refused),
        assumptions=tuple(_located(notes, points, "At")),
        warnings=(
            *grid.warnings(subject),
            *_located(unanswered, grid.points, "at"),
            *_located([(point, row.warnings) for point, row in answered], points, "at"),
        ),
        explanation=tuple(_explanations(answered)),
    )


def _cases(
    grid: Grid[AnyRequest], subject: ModelChoice
) -> tuple[list[tuple[Point, Case[AnyRequest]]], list[tuple[Point, LlmsizeError]]]:
    """A value that gives no model anywhere in the grid is a mistake in the call."""
    cases, refused = [], []
    for point in grid.points:
        try:
            cases.append((point, grid.case(point, subject)))
        except LlmsizeError as error:
            refused.append((point, error))
    if not cases:
        raise _refusal_of_all(refused)
    useful = {(choice.name, choice.label) for point, _ in cases for choice in point}
    for point, why in refused:
        if any((choice.name, choice.label) not in useful for choice in point):
            raise refusal(point, why)
    return cases, refused


def _refusal_of_all(refused: Sequence[tuple[Point, LlmsizeError]]) -> LlmsizeError:
    """One reason for every point has nothing to do with the values."""
    if len({str(error) for _, error in refused}) == 1 < len(refused):
        return LlmsizeError(reason_of(refused[0][1]))
    return refusal(*refused[0])


def _labels(point: Point) -> dict[str, str]:
    return {choice.name: choice.label for choice in point}


def _located(
    lines_at: Sequence[tuple[Point, Sequence[str]]], every: Sequence[Point], at: str
) -> Iterator[str]:
    """Each line once, with where it applies, unless that is at every point."""
    points_of: dict[str, list[Point]] = defaultdict(list)
    for point, lines in lines_at:
        for line in dict.fromkeys(lines):
            points_of[line].append(point)
    yield from (line for line, points in points_of.items() if len(points) == len(every))
    local = [(line, points) for line, points in points_of.items() if len(points) < len(every)]
    yield from (f"{at} {_where(points, every)}: {line}" for line, points in local[:_MOST_LINES])
    if len(local) > _MOST_LINES:
        yield f"--json has {len(local) - _MOST_LINES:,} more like these, in `rows` or `refused`."


def _where(points: Sequence[Point], among: Sequence[Point]) -> str:
    """By one value, if those are just the points that have it."""
    first, *others = points
    for index, choice in enumerate(first):
        sharing = sum(point[index] is choice for point in among)
        if sharing == len(points) and all(point[index] is choice for point in points):
            return str(choice)
    return describe(first) + (f" and {plural(len(others), 'other point')}" if others else "")


def _explanations(answered: Sequence[tuple[Point, ModelResult]]) -> Iterator[str]:
    for point, row in answered:
        if row.explanation:
            yield f"At {describe(point)}:"
            yield from (f"  {line}" for line in row.explanation)
