"""Which constraint binds, when no shape meets a request."""

from collections.abc import Sequence

from llmsize.checks.conventions import vocabulary_parameters
from llmsize.designer.frames import HIDDEN_SIZES, Frame, Goal, frames
from llmsize.designer.shapes import MAX_EXPERTS, TOLERANCE, solutions, spans_active
from llmsize.designer.template import Template
from llmsize.units import format_count, plural

_NEARBY_SCALES = tuple(1 + sign * step / 25 for step in range(1, 13) for sign in (1, -1))


def binding_constraint(template: Template, goal: Goal, tried: Sequence[Frame]) -> str:
    if goal.tp > 1:
        alone = goal._replace(tp=1)
        if _solvable(tried := frames(template, alone), alone):
            return _tp_binds(template, goal)
        goal = alone
    return _size_binds(template, goal, tried) or _sparsity_binds(goal, tried) or _gap(goal, tried)


def _solvable(tried: Sequence[Frame], goal: Goal) -> bool:
    return any(any(solutions(frame, goal)) for frame in tried)


def _tp_binds(template: Template, goal: Goal) -> str:
    smaller = (goal._replace(tp=2**power) for power in (5, 4, 3, 2, 1) if 2**power < goal.tp)
    working = next((one.tp for one in smaller if _solvable(frames(template, one), one)), 1)
    return (
        f"--tp binds: no conventional shape of this size has heads and widths that divide across "
        f"{goal.tp} GPUs; use --tp {working}"
    )


def _size_binds(template: Template, goal: Goal, tried: Sequence[Frame]) -> str | None:
    flag, wanted = ("--active", goal.active) if goal.active else ("--params", goal.total)
    if not tried:
        return "--like binds: its pattern of layers has no conventional shape; follow another model"

    def size(frame: Frame, width: float) -> float:
        if goal.active:
            return frame.rates.active(width, frame.shape.top_k, frame.shape.top_k)
        return frame.rates.total(width, frame.shape.experts)

    smallest = min(tried, key=lambda frame: size(frame, frame.widths.low))
    if (least := size(smallest, smallest.widths.low)) > wanted:
        shape, vocab_size = smallest.shape, template.model.vocab_size
        table = vocabulary_parameters(vocab_size, shape.hidden_size, tied=shape.tied)
        cause, remedy = f"{plural(shape.layers, 'layer')} of {shape.hidden_size}", f"raise {flag}"
        if table > least / 2:
            cause += f", with {format_count(table)} in the vocabulary"
            remedy += ", or lower --vocab-size"
        elif shape.experts > 1 and not goal.active:
            remedy += f", or give --active to have fewer than {shape.experts} experts"
        return (
            f"{flag} binds: the smallest conventional shape with these mechanisms has "
            f"{format_count(least)} ({cause}); {remedy}"
        )
    if (most := max(size(frame, frame.widths.high) for frame in tried)) < wanted:
        return (
            f"{flag} binds: the largest conventional shape, at a hidden size of "
            f"{HIDDEN_SIZES[-1]:,}, has {format_count(most)}; lower {flag}"
        )
    return None


def _sparsity_binds(goal: Goal, tried: Sequence[Frame]) -> str | None:
    if not (active := goal.active):
        return None
    near = [frame for frame in tried if spans_active(frame, active)]
    if not near:
        return None
    lead = f"--active binds: with {format_count(active)} active"
    most = max(frame.rates.total(frame.widths.high, MAX_EXPERTS) for frame in near)
    if most < goal.total:
        return (
            f"{lead}, {MAX_EXPERTS:,} experts hold under {format_count(most)}; "
            "raise --active, or lower --params"
        )
    least = min(frame.rates.total(frame.widths.low, frame.shape.top_k + 1) for frame in near)
    if goal.total < active * 1.5 or least > goal.total:
        return (
            f"{lead} of {format_count(goal.total)}, too few parameters are left for the experts "
            "that a token skips; lower --active, or leave it out"
        )
    return None


def _gap(goal: Goal, tried: Sequence[Frame]) -> str:
    """The request falls between two shapes, so name the nearest that does not."""
    flag, field = ("--active", "active") if goal.active else ("--params", "total")
    wanted = goal.active or goal.total
    nearby = (round(float(f"{wanted * scale:.3g}")) for scale in _NEARBY_SCALES)
    works = next((n for n in nearby if _solvable(tried, goal._replace(**{field: n}))), None)
    remedy = f"try {flag} {format_count(works)}" if works else f"raise {flag}"
    return f"{flag} binds: no conventional shape comes within {TOLERANCE:.0%} of it; {remedy}"
