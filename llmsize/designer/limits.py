"""Which constraint binds, when no shape meets a request."""

from collections.abc import Sequence

from llmsize.checks.conventions import vocabulary_parameters
from llmsize.designer.backbones import HIDDEN_SIZES, Backbone, Target, backbones
from llmsize.designer.template import Template
from llmsize.designer.widths import MAX_EXPERTS, TOLERANCE, solutions, spans_active
from llmsize.units import format_count, plural

_NEARBY_SCALES = tuple(1 + sign * step / 25 for step in range(1, 13) for sign in (1, -1))


def binding_constraint(template: Template, target: Target, tried: Sequence[Backbone]) -> str:
    if target.tp > 1:
        alone = target._replace(tp=1)
        if _solvable(tried := backbones(template, alone), alone):
            return _tp_binds(template, target)
        target = alone
    return (
        _size_binds(template, target, tried)
        or _sparsity_binds(target, tried)
        or _between_shapes(target, tried)
    )


def _solvable(tried: Sequence[Backbone], target: Target) -> bool:
    return any(any(solutions(backbone, target)) for backbone in tried)


def _tp_binds(template: Template, target: Target) -> str:
    smaller = (target._replace(tp=2**power) for power in (5, 4, 3, 2, 1) if 2**power < target.tp)
    working = next((one.tp for one in smaller if _solvable(backbones(template, one), one)), 1)
    return (
        f"--tp binds: no conventional shape of this size has heads and widths that divide across "
        f"{target.tp} GPUs; use --tp {working}"
    )


def _size_binds(template: Template, target: Target, tried: Sequence[Backbone]) -> str | None:
    flag, wanted = ("--active", target.active) if target.active else ("--params", target.total)
    if not tried:
        return "--like binds: its pattern of layers has no conventional shape; follow another model"

    def size(backbone: Backbone, width: float) -> float:
        if target.active:
            return backbone.terms.active(width, backbone.shape.top_k, backbone.shape.top_k)
        return backbone.terms.total(width, backbone.shape.experts)

    smallest = min(tried, key=lambda backbone: size(backbone, backbone.widths.low))
    if (least := size(smallest, smallest.widths.low)) > wanted:
        shape, vocab_size = smallest.shape, template.model.vocab_size
        table = vocabulary_parameters(vocab_size, shape.hidden_size, tied=shape.tied)
        cause, remedy = f"{plural(shape.layers, 'layer')} of {shape.hidden_size}", f"raise {flag}"
        if table > least / 2:
            cause += f", with {format_count(table)} in the vocabulary"
            remedy += ", or lower --vocab-size"
        elif shape.experts > 1 and not target.active:
            remedy += f", or give --active to have fewer than {shape.experts} experts"
        return (
            f"{flag} binds: the smallest conventional shape with these mechanisms has "
            f"{format_count(least)} ({cause}); {remedy}"
        )
    if (most := max(size(backbone, backbone.widths.high) for backbone in tried)) < wanted:
        return (
            f"{flag} binds: the largest conventional shape, at a hidden size of "
            f"{HIDDEN_SIZES[-1]:,}, has {format_count(most)}; lower {flag}"
        )
    return None


def _sparsity_binds(target: Target, tried: Sequence[Backbone]) -> str | None:
    if not (active := target.active):
        return None
    near = [backbone for backbone in tried if spans_active(backbone, active)]
    if not near:
        return None
    lead = f"--active binds: with {format_count(active)} active"
    most = max(backbone.terms.total(backbone.widths.high, MAX_EXPERTS) for backbone in near)
    if most < target.total:
        return (
            f"{lead}, {MAX_EXPERTS:,} experts hold under {format_count(most)}; "
            "raise --active, or lower --params"
        )
    least = min(
        backbone.terms.total(backbone.widths.low, backbone.shape.top_k + 1) for backbone in near
    )
    if target.total < active * 1.5 or least > target.total:
        return (
            f"{lead} of {format_count(target.total)}, too few parameters are left for the experts "
            "that a token skips; lower --active, or leave it out"
        )
    return None


def _between_shapes(target: Target, tried: Sequence[Backbone]) -> str:
    """The request falls between two shapes, so name the nearest that does not."""
    flag, field = ("--active", "active") if target.active else ("--params", "total")
    wanted = target.active or target.total
    nearby = (round(float(f"{wanted * scale:.3g}")) for scale in _NEARBY_SCALES)
    works = next((n for n in nearby if _solvable(tried, target._replace(**{field: n}))), None)
    remedy = f"try {flag} {format_count(works)}" if works else f"raise {flag}"
    return f"{flag} binds: no conventional shape comes within {TOLERANCE:.0%} of it; {remedy}"
