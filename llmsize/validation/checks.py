"""A prediction beside its measurement, and whether the two agree."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Status = Literal["ok", "mismatch", "known", "not measured", "not predicted"]
ModelSize = Literal["full", "reduced"]
Figures = Mapping[str, float]
Progress = Callable[[str], None]

# Counts must be equal. Wavelengths are floats, and transformers holds them in 32 bits.
FLOAT_TOLERANCE = 1e-5


class Site(NamedTuple):
    """Where a figure was measured, and on the model at which size."""

    device: str
    size: ModelSize


META = Site("meta", "full")


@dataclass(frozen=True)
class Check:
    name: str
    predicted: float | None
    measured: float | None
    status: Status
    device: str | None = None
    size: ModelSize | None = None


class Outcome(NamedTuple):
    checks: list[Check]
    notes: list[str]


def agree(predicted: float, measured: float) -> bool:
    if isinstance(predicted, int) and isinstance(measured, int):
        return predicted == measured
    return math.isclose(predicted, measured, rel_tol=FLOAT_TOLERANCE)


def compare(
    predicted: Figures, measured: Figures, site: Site, known: Figures | None = None
) -> Iterator[Check]:
    """A row for each prediction. `known` is what a known difference should measure instead."""
    for name, expected in predicted.items():
        if name not in measured:
            yield Check(name, expected, None, "not measured")
            continue
        status: Status = "mismatch"
        if agree(expected, measured[name]):
            status = "ok"
        elif known and name in known and agree(known[name], measured[name]):
            status = "known"
        yield Check(name, expected, measured[name], status, *site)


def compare_nonzero(
    predicted: Figures, measured: Figures, site: Site, known: Figures | None = None
) -> Iterator[Check]:
    """As `compare`, without the rows that are zero on both sides."""
    checks = compare(predicted, measured, site, known)
    return (check for check in checks if check.predicted or check.measured)
