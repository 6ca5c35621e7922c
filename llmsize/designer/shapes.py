"""Solving for the width and the experts that bring a frame to its budget."""

from collections.abc import Iterator
from math import lcm, log

from llmsize.checks.conventions import ALIGNMENT
from llmsize.designer.frames import Frame, Goal, Rates, oddness
from llmsize.designer.resize import Shape, nearest_multiple

TOLERANCE = 0.02
MAX_EXPERTS = 1024

_WIDTH_STEPS = (256, 64, 32)
_EXPERT_STEPS = (32, 8, 2, 1)
_MIN_EXPERT_WIDTH = 128
_USUAL_EXPERTS = 128


def solutions(frame: Frame, goal: Goal) -> Iterator[tuple[float, Shape]]:
    """The frame's shapes within the tolerance, each with its cost."""
    if goal.active and not spans_active(frame, goal.active):
        return
    rates, top_k = frame.rates, frame.shape.top_k
    for width in _widths(frame, goal):
        for experts in _expert_counts(frame, goal, width):
            error = goal.error(rates.total(width, experts), rates.active(width, experts, top_k))
            if error <= TOLERANCE:
                cost = frame.cost + error / TOLERANCE / 4 + oddness(width, 256) / 2
                cost += width and abs(log(width / frame.widths.usual))
                if goal.active:
                    cost += oddness(experts, 32) + abs(log(experts / _USUAL_EXPERTS)) / 4
                yield cost, frame.shape._replace(width=width, experts=experts)


def _widths(frame: Frame, goal: Goal) -> list[int]:
    rates, shape = frame.rates, frame.shape
    if not frame.widths.high:
        return [0]
    if goal.active:
        # Routers are active too, and depend on the experts; the first guess leaves them out.
        exact = (goal.active - rates.fixed) / (
            rates.per_width + shape.top_k * rates.per_expert_width
        )
        routers = rates.per_expert * _exact_experts(rates, goal, max(exact, frame.widths.low))
        exact *= 1 - routers / max(1, goal.active - rates.fixed)
    else:
        bare = rates.total(0, shape.experts)
        exact = (goal.total - bare) / (rates.total(1, shape.experts) - bare)
    steps = (lcm(step, ALIGNMENT * goal.tp) for step in _WIDTH_STEPS)
    widths = dict.fromkeys(nearest_multiple(exact, step) for step in steps)
    least = _MIN_EXPERT_WIDTH if rates.per_expert else 0
    return [width for width in widths if width >= least and frame.widths.holds(width)]


def _exact_experts(rates: Rates, goal: Goal, width: float) -> float:
    return (goal.total - rates.total(width, 0)) / (
        rates.per_expert + width * rates.per_expert_width
    )


def _expert_counts(frame: Frame, goal: Goal, width: int) -> list[int]:
    if not goal.active:
        return [frame.shape.experts]
    exact = _exact_experts(frame.rates, goal, width)
    counts = dict.fromkeys(nearest_multiple(exact, step) for step in _EXPERT_STEPS)
    return [count for count in counts if frame.shape.top_k < count <= MAX_EXPERTS]


def spans_active(frame: Frame, active: int) -> bool:
    """Whether some conventional width gives about that many active parameters."""
    most = frame.rates.active(frame.widths.high, MAX_EXPERTS, frame.shape.top_k)
    return frame.least_active / (1 + TOLERANCE) <= active <= most / (1 - TOLERANCE)
