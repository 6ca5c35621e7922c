"""What a token costs: matrix products, at 2 FLOPs for each multiply-add.

The conventions, 6ND among them, are those of Kaplan et al. (arXiv 2001.08361, section 2.1).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, get_args

from llmsize.analysis.kvcache import CacheFormats, cache_formats
from llmsize.analysis.workload import TrainingTokens, WorkloadOptions, call_warnings
from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.lower import lower
from llmsize.inventory.records import FEED_FORWARD, Inventory, Weight, Work
from llmsize.request import ExplainOption, Option, one_of
from llmsize.result import ModelResult
from llmsize.specs.model import Model
from llmsize.sweeps.option import VaryOption

AttentionCounting = Literal["causal", "full", "none"]

PARTS = ("projections", "attention_scores", "recurrence", "feed_forward", "head")
# The backward pass takes two products for each one of the forward pass.
TRAINING_PASSES = 3

_COUNTING_NOTES = {
    "causal": "Each token attends to itself and those before it, up to its window.",
    "full": "Every layer scores ctx x ctx, as eager attention does.",
    "none": "Attention scores are left out.",
}


@dataclass(frozen=True, kw_only=True)
class FlopsResult(ModelResult):
    batch: int
    ctx: int
    attention: str
    forward_per_token: float
    """The mean over a sequence."""
    forward_total: int
    decode_per_token: int
    """For the token at position `ctx`."""
    training_per_token: float
    training_total: int
    tokens: int
    """What `training_total` and `six_nd` are for: `--tokens`, else batch x ctx."""
    six_nd: int
    """6 x active parameters x tokens."""
    forward_parts: Mapping[str, float]
    decode_parts: Mapping[str, int]
    decode_read_bytes: int
    """Weights and cache read by one decode step of the whole batch."""
    decode_flops_per_byte: float


class FlopsRequest(ExplainOption, VaryOption, WorkloadOptions):
    attention: Annotated[
        AttentionCounting,
        Option(
            one_of(get_args(AttentionCounting)),
            "NAME",
            "Which attention scores to count: causal (default), full or none.",
        ),
    ] = "causal"
    tokens: TrainingTokens = None


def flops(model: Model, request: FlopsRequest) -> FlopsResult:
    """Forward, decode and training FLOPs. The head counts, tied or not; look-ups do not."""
    batch, ctx = request.workload(model)
    counting, trained = request.attention, request.tokens or batch * ctx
    inventory = lower(model)
    forward = forward_flops(inventory, ctx, counting)
    decode = decode_flops(inventory, ctx, counting)
    sequence, step = sum(forward.values()), batch * sum(decode.values())

    def read_bytes(touched: Callable[[Weight], float]) -> int:
        weights = sum(
            w.elements * touched(w) * n for w, n in inventory.weights() if w.use != "lookup"
        )
        cache = _cache_read_bytes(inventory, cache_formats(model), ctx)
        return round(weights * WEIGHT_DTYPE_BYTES[model.dtype] + batch * cache)

    read = read_bytes(lambda one: one.copies * share_touched(one.used / one.copies, batch))
    least = read_bytes(lambda weight: weight.used)
    most = read_bytes(lambda weight: min(weight.copies, batch * weight.used))
    notes = [
        _COUNTING_NOTES[counting],
        f"Bytes read are for unquantized {model.dtype} weights.",
    ]
    ranges: dict[str, tuple[float, float]] = {}
    if least != most:
        ranges = {
            "decode_read_bytes": (least, most),
            "decode_flops_per_byte": (step / most, step / least),
        }
        notes.append("The experts that a batch reads are estimated for even routing.")
    active = sum(weight.active_parameters * layers for weight, layers in inventory.weights())
    result = FlopsResult(
        model=model.name,
        overrides=model.origin.overrides,
        batch=batch,
        ctx=ctx,
        attention=counting,
        forward_per_token=_mean(sequence, ctx),
        forward_total=batch * sequence,
        decode_per_token=sum(decode.values()),
        training_per_token=_mean(TRAINING_PASSES * sequence, ctx),
        training_total=TRAINING_PASSES * sequence * trained // ctx,
        tokens=trained,
        six_nd=6 * active * trained,
        forward_parts={part: _mean(total, ctx) for part, total in forward.items()},
        decode_parts=decode,
        decode_read_bytes=read,
        decode_flops_per_byte=step / read,
        ranges=ranges,
        assumptions=(*notes, *model.origin.notes),
        warnings=call_warnings(model, request, ctx),
    )
    if request.explain:
        return replace(result, explanation=tuple(_explain(result, inventory, counting)))
    return result


def forward_flops(inventory: Inventory, ctx: int, counting: AttentionCounting) -> dict[str, int]:
    """For one whole sequence, by part."""
    return _by_part(
        inventory, ctx, lambda work: work.flops_per_position * _pairs(work, ctx, counting)
    )


def decode_flops(
    inventory: Inventory, position: int, counting: AttentionCounting
) -> dict[str, int]:
    """For one token, by part."""

    def scores(work: Work) -> int:
        attended = work.reach.unmasked if counting == "full" else work.reach.attended
        return 0 if counting == "none" else work.decode_flops_per_position * attended(position)

    return _by_part(inventory, 1, scores)


def share_touched(chance: float, tokens: float) -> float:
    """Of the experts, the share that many tokens are expected to use, under even routing.

    `chance` is that one token uses any one of them.
    """
    return float(1 - (1 - chance) ** tokens)


def _pairs(work: Work, ctx: int, counting: AttentionCounting) -> int:
    """Pairs of a token and a position that it scores, over a sequence."""
    if counting == "full":
        return ctx * work.reach.unmasked(ctx)
    return work.reach.attended_total(ctx) if counting == "causal" else 0


def _by_part(inventory: Inventory, tokens: int, scores: Callable[[Work], int]) -> dict[str, int]:
    parts = dict.fromkeys(PARTS, 0)
    for weight, layers in inventory.weights():
        parts[_part_of(weight)] += weight.flops_per_token * layers * tokens
    for group in inventory.groups:
        for work in group.work:
            parts["recurrence"] += work.flops_per_token * len(group.layers) * tokens
            parts["attention_scores"] += scores(work) * len(group.layers)
    return parts


def _part_of(weight: Weight) -> str:
    if weight.component in FEED_FORWARD:
        return "feed_forward"
    return "head" if weight.component == "head" else "projections"


def _cache_read_bytes(inventory: Inventory, formats: CacheFormats, position: int) -> float:
    return sum(formats.read_bytes(cache, position) * layers for cache, layers in inventory.caches())


def _mean(total: int, count: int) -> float:
    return total // count if total % count == 0 else total / count


def _explain(
    result: FlopsResult, inventory: Inventory, counting: AttentionCounting
) -> Iterator[str]:
    for part in ("projections", "feed_forward", "head"):
        if cost := result.decode_parts[part]:
            yield f"{part} = 2 x {cost // 2:,} weights used = {cost:,} a token"
    for group in inventory.groups:
        for work in group.work:
            lead = f"{group.name}: {len(group.layers)} layers"
            if work.flops_per_token:
                yield f"recurrence, {lead} x {work.flops_per_token:,} a token"
            elif counting != "none":
                mean = _pairs(work, result.ctx, counting) / result.ctx
                yield (
                    f"attention_scores, {lead} x {work.flops_per_position:,} a position "
                    f"({work.decode_flops_per_position:,} in decode) x {mean:,.1f} positions"
                )
    terms = " + ".join(f"{cost:,.0f}" for cost in result.forward_parts.values() if cost)
    yield f"forward = {terms} = {result.forward_per_token:,.0f} a token"
    yield f"training = 3 x forward x {result.tokens:,} tokens = {result.training_total:.4g}"
    active = result.six_nd // (6 * result.tokens)
    yield f"6ND = 6 x {active:,} active x {result.tokens:,} tokens = {result.six_nd:.4g}"
    yield (
        f"decode FLOPs per byte = {result.batch} x {result.decode_per_token:,} / "
        f"{result.decode_read_bytes:,} bytes = {result.decode_flops_per_byte:.3g}"
    )
