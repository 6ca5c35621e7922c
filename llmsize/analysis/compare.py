"""Several models' figures side by side."""

from collections.abc import Mapping, Sequence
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
from llmsize.sources.load import CHANGED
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
    """What `--set` changed in every model."""
    models: tuple[ModelFigures, ...]


class CompareRequest(ExplainOption, VaryOption, CacheDtypeOptions, WorkloadOptions):
    pass


def compare(*models: Model, request: CompareRequest) -> CompareResult:
    """Compare models, or one model with `vary="attention.kv_heads=32,8,1"`.

    All are measured at one context: by default, the shortest that any of them would get alone.
    """
    return compare_choices([ModelChoice(model) for model in models], request)


def compare_choices(subjects: Sequence[ModelChoice], request: CompareRequest) -> CompareResult:
    """`--set` is applied together with `--vary`, so this takes the models before either."""
    grid = Grid(request)
    if "model" in grid.names:
        raise LlmsizeError("--vary: compare takes its models as arguments; list them there")
    by_subject = [[_case(grid, point, subject) for point in grid.points] for subject in subjects]
    if len(subjects) * len(grid.points) < 2:
        raise LlmsizeError("compare needs two models, or one with --vary NAME=A,B")
    models = [own[0].model for own in by_subject]
    names = [model.name for model in models]
    if len(set(names)) < len(names):  # An edited copy keeps the name of its original.
        names = [model.origin.label or model.name for model in models]
    cases = [
        (_heading(name if len(names) > 1 else "", point), case)
        for name, own in zip(names, by_subject, strict=True)
        for point, case in zip(grid.points, own, strict=True)
    ]
    shortest = min(default_ctx(case.model) for _, case in cases)

    columns: list[ModelFigures] = []
    warnings = list(grid.warnings(subjects[0]))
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
    # A column's heading says what was varied in it.
    notes = [
        f"{model.name}: {note}"
        for model in models
        for note in model.origin.notes
        if not (note.startswith(CHANGED) and any(f"{axis}=" in note for axis in grid.names))
    ]
    return CompareResult(
        batch=columns[0].batch,
        ctx=columns[0].ctx,
        varied=f"{', '.join(names)}: {', '.join(grid.names)}" if request.vary else None,
        overrides=grid.fixed_overrides(models),
        models=tuple(columns),
        assumptions=("Sizes are unquantized, each in the model's own dtype.", *notes),
        warnings=tuple(dict.fromkeys(warnings)),
        explanation=tuple(explanation),
    )


def _case(grid: Grid[CompareRequest], point: Point, subject: ModelChoice) -> Case[CompareRequest]:
    try:
        return grid.case(point, subject)
    except LlmsizeError as error:
        raise (refusal(point, error) if point else error) from None


def _heading(model_name: str, point: Point) -> str:
    """A field is called by its last key, unless another axis ends in the same."""
    keys = [choice.name.rpartition(".")[2] for choice in point]
    words = [
        f"{key if keys.count(key) == 1 else choice.name}={choice.label}"
        for key, choice in zip(keys, point, strict=True)
    ]
    return ", ".join(filter(None, (model_name, *words)))


def _ratios(column: ModelFigures, first: ModelFigures) -> dict[str, float | None]:
    ours, theirs = asdict(column), asdict(first)
    return {
        name: ours[name] / theirs[name] if theirs[name] and ours[name] is not None else None
        for name in ours
        if name not in ("model", "varied", "batch", "ctx", "ratios")
    }
