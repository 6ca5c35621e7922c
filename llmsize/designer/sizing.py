"""From a request to the size that it stands for, and the shapes of that size."""

from contextlib import suppress
from math import log
from typing import NamedTuple

from llmsize.analysis.count import count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.designer.backbones import Target, backbones
from llmsize.designer.compute import FlopBudget
from llmsize.designer.limits import BY_PARAMS, SizeFlag, binding_constraint, to_three_digits
from llmsize.designer.request import DesignRequest
from llmsize.designer.search import best_models
from llmsize.designer.template import Template, routed_parts, template
from llmsize.designer.widths import TOLERANCE
from llmsize.errors import LlmsizeError
from llmsize.specs.model import Model
from llmsize.units import format_count

# Total over active parameters, where nothing else decides it, as in Qwen3-30B-A3B.
USUAL_TOTAL_PER_ACTIVE = 10

_SIX_ND_FACTOR = 6
_MOST_ROUNDS = 4
# A size that was picked, and not given, may move this far to reach a shape.
_PICKED_SCALES = (1, 1.03, 0.97, 1.06, 0.94, 1.09, 0.91, 1.12, 0.88)
_BY_SPARSITY = SizeFlag("--active", "give a higher --params", "give a lower --params")


class Sized(NamedTuple):
    base: Template
    target: Target
    models: list[Model]
    """The most conventional first. There is at least one."""


def sized(request: DesignRequest) -> Sized:
    if request.params:
        return _at_size(request, request.params)
    budget = request.budget
    assert budget
    if request.active and not request.tokens_per_parameter:
        ratio = total_per_active(request.like) or USUAL_TOTAL_PER_ACTIVE
        return _near_size(request, request.active * ratio, _BY_SPARSITY)
    return _for_budget(request, budget)


def total_per_active(like: Model | None) -> float | None:
    """None for a dense model."""
    if not (like and routed_parts(like)):
        return None
    counts = count(like)
    return counts.total / counts.active


def _for_budget(request: DesignRequest, budget: FlopBudget) -> Sized:
    """6ND gives a first size. It leaves out attention, so real shapes then correct it."""
    if request.active:
        total = budget.total_at_fixed_cost(_SIX_ND_FACTOR * request.active)
    else:
        total = budget.total(_SIX_ND_FACTOR / (total_per_active(request.like) or 1))
    # The size is settled on one GPU, so that a degree which a refusal offers meets the same size.
    size_flag, alone = _size_flag(request), request.changed(tp=1, ep=1)
    found = _near_size(alone, total, size_flag)
    # Attention may cost so much that the corrected size has no shape, which is a refusal.
    found = _near_size(alone, _corrected_total(request, budget, found), size_flag)
    found = _refined(alone, budget, found)
    if max(request.tp, request.ep) == 1:
        return found
    return _refined(request, budget, _near_size(request, found.target.total, size_flag))


def _refined(request: DesignRequest, budget: FlopBudget, first: Sized) -> Sized:
    """Of a few corrections, the one whose first shape gets nearest to the tokens wanted."""

    def miss(found: Sized) -> float:
        best = found.models[0]
        tokens = budget.compute / _flops_per_token(request, best)
        return abs(log(tokens / budget.tokens_wanted(count(best).total)))

    rounds = [first]
    with suppress(LlmsizeError):  # A correction may fall between two shapes.
        while len(rounds) < _MOST_ROUNDS and miss(rounds[-1]) > TOLERANCE:
            total = _corrected_total(request, budget, rounds[-1])
            rounds.append(_near_size(request, total, _size_flag(request)))
    return min(rounds, key=miss)


def _corrected_total(request: DesignRequest, budget: FlopBudget, found: Sized) -> float:
    """The size that would spend the budget, if tokens cost what they do in the first shape."""
    best = found.models[0]
    if request.active:
        return budget.total_at_fixed_cost(_flops_per_token(request, best))
    return budget.total(_flops_per_token(request, best) / count(best).total)


def _flops_per_token(request: DesignRequest, model: Model) -> float:
    return flops(model, FlopsRequest(ctx=request.workload(model).ctx)).training_per_token


def _size_flag(request: DesignRequest) -> SizeFlag:
    if request.tokens:
        return SizeFlag("--compute", "lower --tokens", "raise --tokens")
    if request.tokens_per_parameter:
        return SizeFlag("--compute", "raise --compute", "raise --tokens-per-parameter")
    return SizeFlag("--compute", "raise --compute", "lower --compute")


def _at_size(request: DesignRequest, total: int) -> Sized:
    base, target = _template(request, total), _target(request, total)
    tried = backbones(base, target)
    if not (models := best_models(base, target, tried)):
        raise LlmsizeError(binding_constraint(base, target, tried, BY_PARAMS))
    return Sized(base, target, models)


def _near_size(request: DesignRequest, total: float, size_flag: SizeFlag) -> Sized:
    wanted = _target(request, to_three_digits(total))
    base = _template(request, wanted.total)
    tried = backbones(base, wanted)
    for scale in _PICKED_SCALES:
        target = wanted._replace(total=to_three_digits(total * scale))
        if models := best_models(base, target, tried):
            return Sized(base, target, models)
    reason = binding_constraint(base, wanted, tried, size_flag)
    raise LlmsizeError(f"at the size picked, {format_count(wanted.total)}, {reason}")


def _target(request: DesignRequest, total: int) -> Target:
    return Target(total, request.active, request.tp, request.ep)


def _template(request: DesignRequest, total: int) -> Template:
    return template(
        request.like,
        request.active or total,
        sparse=bool(request.active),
        vocab_size=request.vocab_size,
        ctx=request.given_ctx,
    )
