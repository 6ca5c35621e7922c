"""Solving for the width and the experts that bring a backbone to its budget."""

from collections.abc import Iterator
from math import lcm, log

from llmsize.checks.conventions import ALIGNMENT
from llmsize.designer.backbones import Backbone, ParameterTerms, Target, unroundness_penalty
from llmsize.designer.resize import Shape, nearest_multiple

TOLERANCE = 0.02
MAX_EXPERTS = 1024

_WIDTH_STEPS = (256, 64, 32)
_EXPERT_STEPS = (32, 8, 2, 1)
_MIN_EXPERT_WIDTH = 128
_USUAL_EXPERTS = 128


def solutions(backbone: Backbone, target: Target) -> Iterator[tuple[float, Shape]]:
    """The backbone's shapes within the tolerance, each with its penalty."""
    if target.active and not spans_active(backbone, target.active):
        return
    terms, top_k = backbone.terms, backbone.shape.top_k
    for width in _widths(backbone, target):
        for experts in _expert_counts(backbone, target, width):
            error = target.relative_error(
                terms.total(width, experts), terms.active(width, experts, top_k)
            )
            if error <= TOLERANCE:
                shape = backbone.shape._replace(width=width, experts=experts)
                yield _penalty(backbone, shape, target, error), shape


def _penalty(backbone: Backbone, shape: Shape, target: Target, error: float) -> float:
    """The backbone's, with more for missing the target and for unusual widths and experts."""
    width, experts = shape.width, shape.experts
    penalty = backbone.penalty + error / TOLERANCE / 4 + unroundness_penalty(width, 256) / 2
    if width:
        penalty += abs(log(width / backbone.widths.usual))
    if target.active:
        penalty += unroundness_penalty(experts, 32) + abs(log(experts / _USUAL_EXPERTS)) / 4
    return penalty


def _widths(backbone: Backbone, target: Target) -> list[int]:
    """The width that meets the target exactly, rounded to each of the usual multiples."""
    terms, shape = backbone.terms, backbone.shape
    if not backbone.widths.high:  # It has no feed-forward part, as in Mamba.
        return [0]
    if target.active:
        # Routers are active too, and depend on the experts; the first guess leaves them out.
        exact = (target.active - terms.fixed) / (
            terms.per_width + shape.top_k * terms.per_expert_width
        )
        routers = terms.per_expert * _exact_experts(terms, target, max(exact, backbone.widths.low))
        exact *= 1 - routers / max(1, target.active - terms.fixed)
    else:
        without_width = terms.total(0, shape.experts)
        exact = (target.total - without_width) / (terms.total(1, shape.experts) - without_width)
    steps = (lcm(step, ALIGNMENT * target.tp) for step in _WIDTH_STEPS)
    widths = dict.fromkeys(nearest_multiple(exact, step) for step in steps)
    least = _MIN_EXPERT_WIDTH if terms.per_expert else 0
    return [width for width in widths if width >= least and backbone.widths.holds(width)]


def _exact_experts(terms: ParameterTerms, target: Target, width: float) -> float:
    return (target.total - terms.total(width, 0)) / (
        terms.per_expert + width * terms.per_expert_width
    )


def _expert_counts(backbone: Backbone, target: Target, width: int) -> list[int]:
    if not target.active:
        return [backbone.shape.experts]
    exact = _exact_experts(backbone.terms, target, width)
    counts = dict.fromkeys(nearest_multiple(exact, lcm(step, target.ep)) for step in _EXPERT_STEPS)
    return [count for count in counts if backbone.shape.top_k < count <= MAX_EXPERTS]


def spans_active(backbone: Backbone, active: int) -> bool:
    """Whether some conventional width gives about that many active parameters."""
    most = backbone.terms.active(backbone.widths.high, MAX_EXPERTS, backbone.shape.top_k)
    return backbone.least_active / (1 + TOLERANCE) <= active <= most / (1 - TOLERANCE)
