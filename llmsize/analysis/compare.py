"""Several models' figures side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Annotated, NamedTuple

from llmsize.analysis.count import CountRequest, count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.analysis.rope import RopeRequest, rope
from llmsize.analysis.workload import WorkloadOptions
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.request import ExplainOption, Option
from llmsize.result import Result
from llmsize.sources.load import change, parse_value
from llmsize.specs.model import Model


@dataclass(frozen=True)
class ModelFigures:
    """Named as in `count`, `flops`, `kvcache` and `rope`, with `kv_` before the cache's."""

    model: str
    total: int
    active: int
    size_bytes: int
    forward_per_token: float
    decode_per_token: int
    kv_bytes_per_token: float
    kv_total_bytes: int
    longest_wavelength: float | None
    context: int | None
    ratios: Mapping[str, float | None]
    """Each figure over the first model's; None where either lacks it."""


@dataclass(frozen=True, kw_only=True)
class CompareResult(Result):
    batch: int
    ctx: int
    varied: str | None
    models: tuple[ModelFigures, ...]


class Variation(NamedTuple):
    """A spec field, and the values to try in it."""

    path: str
    values: tuple[object, ...]


def parse_variation(value: object) -> Variation | None:
    """`PATH=A,B`, or a mapping from the path to its values."""
    if not value:
        return None
    if isinstance(value, list | tuple):  # The flag, given once or more.
        if len(value) != 1:
            raise ValueError("takes one field at a time; fix the others with --set")
        [value] = value
    if isinstance(value, str):
        path, _, listed = value.partition("=")
        value = {path.strip(): [text.strip() for text in listed.split(",") if text.strip()]}
    if isinstance(value, Mapping) and len(value) == 1:
        [(path, values)] = value.items()
        if isinstance(values, Iterable) and len(tried := tuple(values)) > 1:
            return Variation(str(path), tried)
    raise ValueError("takes a field and its values, as in attention.kv_heads=32,8,1")


class CompareRequest(ExplainOption, CacheDtypeOptions, WorkloadOptions):
    vary: Annotated[
        Variation | None,
        Option(
            parse_variation,
            "PATH=A,B",
            "Compare values of one spec field.",
            panel="Model",
            repeats=True,
            accepts=str | Mapping[str, Iterable[object]],
        ),
    ] = None


def compare(*models: Model, request: CompareRequest) -> CompareResult:
    """Compare models, or one model with `vary="attention.kv_heads=32,8,1"`.

    All are measured at one context: by default, the shortest that any of them would get alone.
    """
    notes = [f"{model.name}: {note}" for model in models for note in model.origin.notes]
    varied = None
    if request.vary:
        if len(models) != 1:
            raise LlmsizeError(f"--vary takes one model, not {len(models)}")
        varied = f"{models[0].name}: {request.vary.path}"
        models = _variants(models[0], request.vary)
    if len(models) < 2:
        raise LlmsizeError("compare needs two models, or one with --vary PATH=A,B")
    if not varied and len({model.name for model in models}) < len(models):
        # An edited copy keeps the name of its original.
        models = tuple(one.with_settings(name=one.origin.label or one.name) for one in models)
    ctx = min(request.workload(model).ctx for model in models)
    at_ctx = request.changed(ctx=ctx)

    columns: list[ModelFigures] = []
    warnings: list[str] = []
    explanation: list[str] = []
    for model in models:
        counts = count(model, at_ctx.narrowed(CountRequest))
        cost = flops(model, at_ctx.narrowed(FlopsRequest))
        cache = kvcache(model, at_ctx.narrowed(KvCacheRequest))
        turns = rope(model, at_ctx.narrowed(RopeRequest))
        column = ModelFigures(
            model=model.name,
            total=counts.total,
            active=counts.active,
            size_bytes=counts.size_bytes,
            forward_per_token=cost.forward_per_token,
            decode_per_token=cost.decode_per_token,
            kv_bytes_per_token=cache.bytes_per_token,
            kv_total_bytes=cache.total_bytes,
            longest_wavelength=turns.longest_wavelength,
            context=model.context,
            ratios={},
        )
        columns.append(replace(column, ratios=_ratios(column, columns[0] if columns else column)))
        warnings += cache.warnings
        for result in (counts, cost, cache, turns):
            explanation += (f"{model.name}: {line}" for line in result.explanation)
    return CompareResult(
        batch=cache.batch,
        ctx=ctx,
        varied=varied,
        models=tuple(columns),
        assumptions=("Sizes are unquantized, each in the model's own dtype.", *notes),
        warnings=tuple(dict.fromkeys(warnings)),
        explanation=tuple(explanation),
    )


def _variants(model: Model, variation: Variation) -> tuple[Model, ...]:
    variants = []
    for value in variation.values:
        parsed = parse_value(variation.path, value) if isinstance(value, str) else value
        name = f"{variation.path.rpartition('.')[2]}={value}"
        variants.append(change(model, {variation.path: parsed}).with_settings(name=name))
    return tuple(variants)


def _ratios(column: ModelFigures, first: ModelFigures) -> dict[str, float | None]:
    ours, theirs = asdict(column), asdict(first)
    return {
        name: ours[name] / theirs[name] if theirs[name] and ours[name] is not None else None
        for name in ours
        if name not in ("model", "ratios")
    }
