"""The figures that a budget can cap, and how they changed from a baseline."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from llmsize.analysis.count import count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.checks.request import CheckRequest
from llmsize.specs.model import Model
from llmsize.units import format_bytes, format_count, format_flops


class Metric(NamedTuple):
    label: str
    """With `{batch}` and `{ctx}` where it depends on them."""
    measure: Callable[[Model, CheckRequest], float]
    show: Callable[[float], str]

    def describe(self, model: Model, request: CheckRequest) -> str:
        batch, ctx = request.workload(model)
        return self.label.format(batch=batch, ctx=ctx)


def _forward_flops(model: Model, request: CheckRequest) -> float:
    return flops(model, request.narrowed(FlopsRequest)).forward_per_token


def _cache_bytes(model: Model, request: CheckRequest) -> float:
    return kvcache(model, request.narrowed(KvCacheRequest)).total_bytes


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


def changes(path: str, model: Model, request: CheckRequest) -> Iterator[Change]:
    """Both models are measured at one context: by default, the shorter of their own."""
    if not (baseline := request.baseline):
        return
    request = request.changed(ctx=min(request.workload(one).ctx for one in (model, baseline)))
    for name, metric in METRICS.items():
        before, after = metric.measure(baseline, request), metric.measure(model, request)
        label = metric.describe(model, request)
        yield Change(path, baseline.name, name, label, before, after, _growth(before, after))


def _growth(before: float, after: float) -> float | None:
    if before:
        return (after - before) / before
    return None if after else 0.0


def format_growth(growth: float | None) -> str:
    if not growth:
        return "new" if growth is None else "same"
    return f"{growth:+.1%}" if abs(growth) >= 0.001 else f"{growth * 100:+.2g}%"
