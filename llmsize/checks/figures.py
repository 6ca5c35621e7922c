"""The figures that a budget can cap, and how they changed from a baseline."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from llmsize.analysis.count import count
from llmsize.analysis.flops import flops
from llmsize.analysis.kvcache import kvcache
from llmsize.analysis.workload import workload
from llmsize.specs.model import Model
from llmsize.units import format_bytes, format_count, format_flops

# Values that have been parsed, by the name of their flag with `_` for `-`.
Settings = Mapping[str, Any]


class Metric(NamedTuple):
    label: str
    """With `{batch}` and `{ctx}` where it depends on them."""
    measure: Callable[[Model, Settings], float]
    show: Callable[[float], str]

    def describe(self, model: Model, settings: Settings) -> str:
        batch, ctx, _ = workload(model, **chosen(settings, "batch", "ctx"))
        return self.label.format(batch=batch, ctx=ctx)


def chosen(settings: Settings, *keys: str) -> dict[str, Any]:
    return {key: settings[key] for key in keys if key in settings}


def _forward_flops(model: Model, settings: Settings) -> float:
    return flops(model, ctx=settings.get("ctx")).forward_per_token


def _cache_bytes(model: Model, settings: Settings) -> float:
    return kvcache(model, **chosen(settings, "batch", "ctx", "kv_dtype", "state_dtype")).total_bytes


# Named as in `compare`.
METRICS: Mapping[str, Metric] = {
    "total": Metric("parameters", lambda model, _: count(model).total, format_count),
    "active": Metric("active parameters", lambda model, _: count(model).active, format_count),
    "forward_per_token": Metric("FLOPs a token at {ctx:,}", _forward_flops, format_flops),
    "kv_total_bytes": Metric("cache at {batch:,} x {ctx:,}", _cache_bytes, format_bytes),
}


@dataclass(frozen=True, slots=True)
class Change:
    """One figure of one file, beside the baseline's."""

    path: str
    baseline: str
    figure: str
    label: str
    before: float
    after: float
    growth: float | None
    """0.05 is 5% more. None where there was nothing before, and is something now."""


def changes(path: str, model: Model, settings: Settings) -> Iterator[Change]:
    """Both models are measured at one context: by default, the shorter of their own."""
    baseline: Model = settings["baseline"]
    ctx = min(workload(one, ctx=settings.get("ctx")).ctx for one in (model, baseline))
    settings = {**settings, "ctx": ctx}
    for name, figure in METRICS.items():
        before, after = figure.measure(baseline, settings), figure.measure(model, settings)
        growth = (after - before) / before if before else None if after else 0.0
        label = figure.describe(model, settings)
        yield Change(path, baseline.name, name, label, before, after, growth)


def format_growth(growth: float | None) -> str:
    if not growth:
        return "new" if growth is None else "same"
    return f"{growth:+.1%}" if abs(growth) >= 0.001 else f"{growth * 100:+.2g}%"
