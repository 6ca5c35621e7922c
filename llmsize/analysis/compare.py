"""Several models' figures side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace

from llmsize.analysis.count import count
from llmsize.analysis.flops import flops
from llmsize.analysis.kvcache import kvcache
from llmsize.analysis.rope import rope
from llmsize.analysis.workload import workload
from llmsize.errors import LlmsizeError
from llmsize.options import Quantity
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


def compare(
    *models: Model,
    vary: str | Mapping[str, Iterable[object]] | None = None,
    batch: Quantity = 1,
    ctx: Quantity | None = None,
    kv_dtype: str | None = None,
    state_dtype: str | None = None,
    explain: bool = False,
) -> CompareResult:
    """Compare models, or one model with `vary="attention.kv_heads=32,8,1"`.

    All are measured at one context: by default, the shortest that any of them would get alone.
    """
    notes = [f"{model.name}: {note}" for model in models for note in model.origin.notes]
    varied = None
    if vary:
        if len(models) != 1:
            raise LlmsizeError(f"--vary takes one model, not {len(models)}")
        varied, models = _variants(models[0], vary)
    if len(models) < 2:
        raise LlmsizeError("compare needs two models, or one with --vary PATH=A,B")
    if not varied and len({model.name for model in models}) < len(models):
        # An edited copy keeps the name of its original.
        models = tuple(one.with_settings(name=one.origin.label or one.name) for one in models)
    ctx = min(workload(model, batch, ctx).ctx for model in models)

    columns: list[ModelFigures] = []
    warnings: list[str] = []
    explanation: list[str] = []
    for model in models:
        counts, turns = count(model, explain=explain), rope(model, ctx=ctx, explain=explain)
        cost = flops(model, ctx=ctx, explain=explain)
        cache = kvcache(
            model, batch=batch, ctx=ctx, kv_dtype=kv_dtype, state_dtype=state_dtype, explain=explain
        )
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
            context=model.settings.context,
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


def _variants(
    model: Model, vary: str | Mapping[str, Iterable[object]]
) -> tuple[str, tuple[Model, ...]]:
    if isinstance(vary, str):
        path, _, listed = vary.partition("=")
        vary = {path.strip(): [text.strip() for text in listed.split(",") if text.strip()]}
    if len(vary) != 1:
        raise LlmsizeError("--vary takes one field")
    [(path, values)] = vary.items()
    variants = []
    for value in values:
        parsed = parse_value(path, value) if isinstance(value, str) else value
        name = f"{path.rpartition('.')[2]}={value}"
        variants.append(change(model, {path: parsed}).with_settings(name=name))
    if len(variants) < 2:
        raise LlmsizeError("--vary takes a field and its values, as in attention.kv_heads=32,8,1")
    return f"{model.name}: {path}", tuple(variants)


def _ratios(column: ModelFigures, first: ModelFigures) -> dict[str, float | None]:
    ours, theirs = asdict(column), asdict(first)
    return {
        name: ours[name] / theirs[name] if theirs[name] and ours[name] is not None else None
        for name in ours
        if name not in ("model", "ratios")
    }
