"""A few distinct shapes for a parameter budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any

from llmsize.analysis.count import count
from llmsize.analysis.flops import flops
from llmsize.analysis.kvcache import kvcache
from llmsize.analysis.workload import workload
from llmsize.checks.advice import advice
from llmsize.designer.frames import USUAL_GPUS, Frame, Goal, frames
from llmsize.designer.limits import binding_constraint
from llmsize.designer.resize import Shape, resized
from llmsize.designer.shapes import TOLERANCE, solutions
from llmsize.designer.template import Template, template
from llmsize.errors import LlmsizeError
from llmsize.options import Quantity, option, optional
from llmsize.result import Result
from llmsize.sources.load import Source, load
from llmsize.specs.model import Model
from llmsize.specs.schedule import model_from_layers
from llmsize.specs.shorten import shorten
from llmsize.units import format_count, parse_count, parse_size, parse_tokens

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


def design(
    *,
    params: Quantity,
    active: Quantity | None = None,
    like: Source | Model | None = None,
    tp: Quantity = 1,
    vocab_size: Quantity | None = None,
    batch: Quantity = 1,
    ctx: Quantity | None = None,
) -> DesignResult:
    """Shapes within 2% of `params`, and with experts, of `active`, that divide across `tp` GPUs."""
    goal = _goal(params, active, tp)
    followed = like if like is None or isinstance(like, Model) else load(like)
    base = template(
        followed,
        goal.active or goal.total,
        sparse=bool(goal.active),
        vocab_size=optional("vocab_size", parse_size, vocab_size),
        ctx=optional("ctx", parse_tokens, ctx),
    )
    batch, ctx, _ = workload(base.model, batch, ctx)
    tried = frames(base, goal)
    models = list(islice(_distinct_models(base, goal, tried), CANDIDATES))
    if not models:
        raise LlmsizeError(binding_constraint(base, goal, tried))
    notes = [*base.notes, *(followed.origin.notes if followed else ())]
    if any(model.settings.tie_embeddings for model in models) > base.model.settings.tie_embeddings:
        notes.append("Embeddings are tied where the vocabulary would otherwise take over a third.")
    return DesignResult(
        params=goal.total,
        active=goal.active,
        tp=goal.tp,
        batch=batch,
        ctx=ctx,
        candidates=tuple(_candidate(model, batch, ctx) for model in models),
        assumptions=(*notes, "Shapes follow convention; only training shows which is best."),
        warnings=followed.origin.warnings if followed else (),
    )


def _goal(params: Quantity, active: Quantity | None, tp: Quantity) -> Goal:
    total, used = option("params", parse_count, params), optional("active", parse_count, active)
    if used and used >= total:
        raise LlmsizeError(
            f"--active binds: {format_count(used)} is not under --params {format_count(total)}; "
            "lower it, or leave it out for a dense model"
        )
    if (gpus := option("tp", parse_size, tp)) > MAX_TP:
        raise LlmsizeError(f"--tp: {gpus:,} GPUs is past the limit of {MAX_TP:,}")
    return Goal(total, used, gpus)


def _distinct_models(base: Template, goal: Goal, tried: Sequence[Frame]) -> Iterator[Model]:
    """The best shape at each hidden size, and then the best at each other depth."""
    ranked = _ranked([frame for frame in tried if frame.regular], goal) or _ranked(tried, goal)
    taken: list[Shape] = []
    for key in (attrgetter("hidden_size"), attrgetter("hidden_size", "layers")):
        for shape in ranked:
            if key(shape) not in map(key, taken):
                model = _finished(resized(base.model, shape, goal.tp), goal, len(taken) + 1)
                counts = count(model)
                if goal.error(counts.total, counts.active) <= TOLERANCE:
                    taken.append(shape)
                    yield model


def _ranked(tried: Sequence[Frame], goal: Goal) -> list[Shape]:
    """Cheapest first. Experts that do not spread evenly over the usual GPUs are a last resort."""
    found = sorted(one for frame in tried for one in solutions(frame, goal))
    shapes = [shape for _, shape in found]
    return [shape for shape in shapes if shape.experts % max(USUAL_GPUS) == 0] or shapes


def _finished(model: Model, goal: Goal, number: int) -> Model:
    """With its name, and the shortest pattern for the layers that it ended up with."""
    sizes = [format_count(goal.total)] + ([f"a{format_count(goal.active)}"] if goal.active else [])
    named = model.with_settings(name="-".join(("design", *sizes, str(number))).lower())
    return model_from_layers(named.settings, [model.blocks[name] for name in model.layer_blocks])


def _candidate(model: Model, batch: int, ctx: int) -> Candidate:
    counts, cache = count(model), kvcache(model, batch=batch, ctx=ctx)
    return Candidate(
        total=counts.total,
        active=counts.active,
        forward_per_token=flops(model, ctx=ctx).forward_per_token,
        kv_bytes_per_token=cache.bytes_per_token,
        kv_total_bytes=cache.total_bytes,
        advice=tuple(dict.fromkeys(problem.message for problem in advice(model))),
        spec=shorten(model),
    )
