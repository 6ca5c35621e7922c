"""Several models' figures side by side."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from llmsize.analysis.count import CountRequest, count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.analysis.rope import RopeRequest, rope
from llmsize.analysis.workload import WorkloadOptions, default_ctx
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.request import ExplainOption
from llmsize.result import Result
from llmsize.sources.choice import ModelChoice
from llmsize.specs.model import Model
from llmsize.sweeps.grid import Case, Grid, Plain, Point, refusal
from llmsize.sweeps.option import VaryOption


@dataclass(frozen=True)
class ModelFigures:
    """Named as in `count`, `flops`, `kvcache` and `rope`, with `kv_` before the cache's."""

    model: str
    varied: Mapping[str, Plain]
    batch: int
    ctx: int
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
    """That of the first model, as is the next. Another's differs only where it is varied."""
    ctx: int
    varied: str | None
    overrides: tuple[str, ...]
    models: tuple[ModelFigures, ...]


class CompareRequest(ExplainOption, VaryOption, CacheDtypeOptions, WorkloadOptions):
    pass


def compare(*models: Model, request: CompareRequest) -> CompareResult:
    """Compare models, or one model with `vary="attention.kv_heads=32,8,1"`.

    All are measured at one context: by default, the shortest that any of them would get alone.
    """
    notes = [f"{model.name}: {note}" for model in models for note in model.origin.notes]
    if len({model.name for model in models}) < len(models):
        # An edited copy keeps the name of its original.
        models = tuple(one.with_settings(name=one.origin.label or one.name) for one in models)
    grid = Grid(request)
    if "model" in grid.names:
        raise LlmsizeError("--vary: compare takes its models as arguments; list them there")
    cases = [
        _case(grid, point, model, is_alone=len(models) == 1)
        for model in models
        for point in grid.points
    ]
    if len(cases) < 2:
        raise LlmsizeError("compare needs two models, or one with --vary NAME=A,B")
    shortest = min(default_ctx(case.model) for _, case in cases)

    columns: list[ModelFigures] = []
    warnings = list(grid.warnings(ModelChoice(None)))
    explanation: list[str] = []
    for name, (model, asked, varied) in cases:
        at_ctx = asked.changed(ctx=asked.given_ctx or shortest)
        counts = count(model, at_ctx.narrowed(CountRequest))
        cost = flops(model, at_ctx.narrowed(FlopsRequest))
        cache = kvcache(model, at_ctx.narrowed(KvCacheRequest))
        turns = rope(model, at_ctx.narrowed(RopeRequest))
        column = ModelFigures(
            model=name,
            varied=varied,
            batch=cache.batch,
            ctx=cache.ctx,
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
        if request.explain:
            explanation.append(f"{name}:")
            explanation += (
                f"  {x}" for one in (counts, cost, cache, turns) for x in one.explanation
            )
    names = ", ".join(model.name for model in models)
    return CompareResult(
        batch=columns[0].batch,
        ctx=columns[0].ctx,
        varied=f"{names}: {', '.join(grid.names)}" if request.vary else None,
        overrides=tuple(dict.fromkeys(one for model in models for one in model.origin.overrides)),
        models=tuple(columns),
        assumptions=("Sizes are unquantized, each in the model's own dtype.", *notes),
        warnings=tuple(dict.fromkeys(warnings)),
        explanation=tuple(explanation),
    )


def _case(
    grid: Grid[CompareRequest], point: Point, model: Model, *, is_alone: bool
) -> tuple[str, Case[CompareRequest]]:
    """With the name of its column."""
    try:
        case = grid.case(point, ModelChoice(model))
    except LlmsizeError as error:
        raise refusal(point, error) from None
    words = [] if is_alone and point else [model.name]
    words += (f"{choice.name.rpartition('.')[2]}={choice.label}" for choice in point)
    return ", ".join(words), case


def _ratios(column: ModelFigures, first: ModelFigures) -> dict[str, float | None]:
    ours, theirs = asdict(column), asdict(first)
    return {
        name: ours[name] / theirs[name] if theirs[name] and ours[name] is not None else None
        for name in ours
        if name not in ("model", "varied", "batch", "ctx", "ratios")
    }
