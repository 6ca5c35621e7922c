"""What every answer has in common."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Estimate:
    """A central value and the range around it. Sums and differences widen the range."""

    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    @classmethod
    def around(cls, value: float, share: float) -> "Estimate":
        return cls(value, value * (1 - share), value * (1 + share))

    def __add__(self, other: "Estimate | float") -> "Estimate":
        other = other if isinstance(other, Estimate) else Estimate.exactly(other)
        return Estimate(self.value + other.value, self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + other * -1

    def __mul__(self, factor: float) -> "Estimate":
        return self.map(lambda value: value * factor)

    def at_least(self, other: "Estimate") -> "Estimate":
        return Estimate(
            max(self.value, other.value), max(self.low, other.low), max(self.high, other.high)
        )

    def at_most(self, other: "Estimate") -> "Estimate":
        return Estimate(
            min(self.value, other.value), min(self.low, other.low), min(self.high, other.high)
        )

    def map(self, function: Callable[[float], float]) -> "Estimate":
        """Through a function that only rises, or only falls."""
        return Estimate(function(self.value), *sorted((function(self.low), function(self.high))))


def central(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None


def ranges_of(**figures: Estimate | None) -> dict[str, tuple[float, float]]:
    """A result's `ranges`: those of the figures that are not exact. Bytes are whole."""
    return {
        name: (round(one.low), round(one.high)) if name.endswith("_bytes") else (one.low, one.high)
        for name, one in figures.items()
        if one and one.low != one.high
    }


Verdict = Literal["fits", "tight", "no"]


@dataclass(frozen=True)
class Remedy:
    """A change that makes it fit. Its flags are added to the call."""

    change: str
    flags: str
    verdict: Verdict


def verdict_of(spare: Estimate) -> Verdict:
    """From what would be left over: `tight` where its range straddles zero."""
    return "fits" if spare.low >= 0 else "no" if spare.high < 0 else "tight"


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """An answer, in base units. A figure is an estimate exactly when `ranges` names it."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        # @dataclass keeps a __repr__ that it finds on the class, and otherwise lists every field.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        from llmsize.render.notebook import short_repr

        return short_repr(self)

    def __str__(self) -> str:
        """The report that the command prints."""
        from llmsize.render.notebook import report_text

        return report_text(self)

    def _repr_html_(self) -> str:
        """Jupyter shows this in place of the repr."""
        from llmsize.render.notebook import notebook_html

        return notebook_html(self)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data, the answer's own first."""
        data = _plain_fields(self)
        for common in fields(Result):
            data[common.name] = data.pop(common.name)
        return data

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return json_of(self)


@dataclass(frozen=True, kw_only=True)
class ModelResult(Result):
    """An answer about one model."""

    model: str
    overrides: tuple[str, ...]
    """What `--set` changed in it, each as PATH=VALUE."""
    varied: Mapping[str, str | float | bool | None] = field(default_factory=dict)
    """In a row of a sweep, each axis's value. JSON has it only there."""

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        varied = data.pop("varied")
        return {"varied": varied} | data if varied else data


def json_of(answer: object) -> str:
    return json.dumps(plain(answer), indent=2, allow_nan=False)


def plain(value: Any) -> Any:
    """Dataclasses, mappings and tuples as the dicts and lists that JSON would give back."""
    if isinstance(value, Result):
        return value.to_dict()
    if is_dataclass(value):
        return _plain_fields(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value


def _plain_fields(record: Any) -> dict[str, Any]:
    return {item.name: plain(getattr(record, item.name)) for item in fields(record)}
