"""A few distinct shapes for a parameter budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Annotated, Any

from llmsize.analysis.count import count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.analysis.workload import WorkloadOptions
from llmsize.checks.advice import advice
from llmsize.designer.backbones import USUAL_GPUS, Backbone, Target, backbones
from llmsize.designer.limits import binding_constraint
from llmsize.designer.resize import Shape, resized
from llmsize.designer.template import Template, template
from llmsize.designer.widths import TOLERANCE, solutions
from llmsize.errors import LlmsizeError
from llmsize.hardware.layout import Tp
from llmsize.request import Option, Request
from llmsize.result import Result
from llmsize.sources.load import Source, load
from llmsize.specs.model import Model
from llmsize.specs.schedule import model_from_layers
from llmsize.specs.shorten import shorten
from llmsize.units import format_count, parse_count, parse_size

CANDIDATES = 4
MAX_TP = 1024


@dataclass(frozen=True)
class Candidate:
    """Its figures are named as in `compare`."""

    total: int
    active: int
    forward_per_token: float
    kv_bytes_per_token: float
    kv_total_bytes: int
    advice: tuple[str, ...]
    """Where the request forced it from convention."""
    spec: Mapping[str, Any]
    """`load` reads this."""


@dataclass(frozen=True, kw_only=True)
class DesignResult(Result):
    params: int
    active: int | None
    tp: int
    batch: int
    ctx: int
    candidates: tuple[Candidate, ...]
    """The most conventional first."""


class _ShapeOptions(Request):
    params: Annotated[int, Option(parse_count, "COUNT", "Parameters, such as 3B.")]
    active: Annotated[
        int | None, Option(parse_count, "COUNT", "Parameters that a token uses; asks for experts.")
    ] = None
    like: Annotated[
        Model | None,
        Option(load, "MODEL", "Keep its vocabulary, context and mechanisms.", accepts=Source),
    ] = None
    vocab_size: Annotated[
        int | None, Option(parse_size, "N", "Default: that of --like, or one to suit the size.")
    ] = None
    tp: Tp = 1


class DesignRequest(WorkloadOptions, _ShapeOptions):
    pass


def design(request: DesignRequest) -> DesignResult:
    """Shapes within 2% of `params`, and with experts, of `active`, that divide across `tp` GPUs."""
    target, followed = _target(request), request.like
    base = template(
        followed,
        target.active or target.total,
        sparse=bool(target.active),
        vocab_size=request.vocab_size,
        ctx=request.given_ctx,
    )
    batch, ctx = request.workload(base.model)
    tried = backbones(base, target)
    models = list(islice(_distinct_models(base, target, tried), CANDIDATES))
    if not models:
        raise LlmsizeError(binding_constraint(base, target, tried))
    notes = [*base.notes, *(followed.origin.notes if followed else ())]
    if not base.model.tie_embeddings and any(model.tie_embeddings for model in models):
        notes.append("Embeddings are tied where the vocabulary would otherwise take over a third.")
    return DesignResult(
        params=target.total,
        active=target.active,
        tp=target.tp,
        batch=batch,
        ctx=ctx,
        candidates=tuple(_candidate(model, batch, ctx) for model in models),
        assumptions=(*notes, "Shapes follow convention; only training shows which is best."),
        warnings=(*request.warnings(), *(followed.origin.warnings if followed else ())),
    )


def _target(request: DesignRequest) -> Target:
    total, active = request.params, request.active
    if active and active >= total:
        raise LlmsizeError(
            f"--active binds: {format_count(active)} is not under --params {format_count(total)}; "
            "lower it, or leave it out for a dense model"
        )
    if request.tp > MAX_TP:
        raise LlmsizeError(f"--tp: {request.tp:,} GPUs is past the limit of {MAX_TP:,}")
    return Target(total, active, request.tp)


def _distinct_models(base: Template, target: Target, tried: Sequence[Backbone]) -> Iterator[Model]:
    """The best shape at each hidden size, and then the best at each other depth."""
    ranked = _ranked(
        [backbone for backbone in tried if backbone.has_regular_heads], target
    ) or _ranked(tried, target)
    taken: list[Shape] = []
    for key in (attrgetter("hidden_size"), attrgetter("hidden_size", "layers")):
        for shape in ranked:
            if key(shape) not in map(key, taken):
                model = _finished(resized(base.model, shape, target.tp), target, len(taken) + 1)
                counts = count(model)
                if target.relative_error(counts.total, counts.active) <= TOLERANCE:
                    taken.append(shape)
                    yield model


def _ranked(tried: Sequence[Backbone], target: Target) -> list[Shape]:
    """Cheapest first. Experts that do not spread evenly over the usual GPUs are a last resort."""
    found = sorted(one for backbone in tried for one in solutions(backbone, target))
    shapes = [shape for _, shape in found]
    return [shape for shape in shapes if shape.experts % max(USUAL_GPUS) == 0] or shapes


def _finished(model: Model, target: Target, number: int) -> Model:
    """With its name, and the shortest pattern for the layers that it ended up with."""
    sizes = [format_count(target.total)] + (
        [f"a{format_count(target.active)}"] if target.active else []
    )
    named = model.with_settings(name="-".join(("design", *sizes, str(number))).lower())
    return model_from_layers(named.settings, [model.blocks[name] for name in model.layer_blocks])


def _candidate(model: Model, batch: int, ctx: int) -> Candidate:
    counts, cache = count(model), kvcache(model, KvCacheRequest(batch=batch, ctx=ctx))
    return Candidate(
        total=counts.total,
        active=counts.active,
        forward_per_token=flops(model, FlopsRequest(ctx=ctx)).forward_per_token,
        kv_bytes_per_token=cache.bytes_per_token,
        kv_total_bytes=cache.total_bytes,
        advice=tuple(dict.fromkeys(problem.message for problem in advice(model))),
        spec=shorten(model),
    )
