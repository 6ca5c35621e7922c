"""Which constraint binds, when no shape meets a request."""

from collections.abc import Sequence
from typing import NamedTuple

from llmsize.checks.conventions import vocabulary_parameters
from llmsize.designer.backbones import HIDDEN_SIZES, Backbone, Target, backbones
from llmsize.designer.template import Template
from llmsize.designer.widths import MAX_EXPERTS, TOLERANCE, solutions, spans_active
from llmsize.hardware.layout import share_gpus
from llmsize.units import format_count, plural

_NEARBY_SCALES = tuple(1 + sign * step / 25 for step in range(1, 13) for sign in (1, -1))


class SizeFlag(NamedTuple):
    """The flag that the total came from, and the advice that makes the total larger or smaller."""

    name: str
    to_raise: str
    to_lower: str


BY_PARAMS = SizeFlag("--params", "raise --params", "lower --params")
_BY_ACTIVE = SizeFlag("--active", "raise --active", "lower --active")


def to_three_digits(parameters: float) -> int:
    """As a count is shown, so that `--params` can ask for the same shapes."""
    return max(1, round(float(f"{parameters:.3g}")))


def binding_constraint(
    template: Template, target: Target, tried: Sequence[Backbone], total_flag: SizeFlag
) -> str:
    if target.ep > 1 and _works(template, target._replace(ep=1)):
        return (
            f"--ep binds: no conventional shape of this size has experts that divide across "
            f"{target.ep:,} GPUs; use --ep {_working_ep(template, target)}"
        )
    if max(target.tp, target.ep) > 1:
        alone = target._replace(tp=1, ep=1)
        if _solvable(tried := backbones(template, alone), alone):
            return _tp_binds(template, target)
        target = alone
    size_flag = _BY_ACTIVE if target.active else total_flag
    return (
        _size_binds(template, target, tried, size_flag)
        or _sparsity_binds(target, tried, total_flag)
        or _between_shapes(target, tried, size_flag)
    )


def _works(template: Template, target: Target) -> bool:
    return _solvable(backbones(template, target), target)


def _working_ep(template: Template, target: Target) -> int:
    """The largest that works, of the degree's divisors and the powers of two below it."""
    lower = (
        ep
        for ep in range(target.ep, 1, -1)
        if (target.ep % ep == 0 or ep.bit_count() == 1) and share_gpus(target.tp, ep)
    )
    return next((ep for ep in lower if _works(template, target._replace(ep=ep))), 1)


def _solvable(tried: Sequence[Backbone], target: Target) -> bool:
    return any(any(solutions(backbone, target)) for backbone in tried)


def _tp_binds(template: Template, target: Target) -> str:
    smaller = (tp for tp in (32, 16, 8, 4, 2) if tp < target.tp)
    working = next((tp for tp in smaller if _works(template, target._replace(tp=tp, ep=1))), 1)
    remedy = f"use --tp {working}"
    if (ep := _working_ep(template, target._replace(tp=working))) != target.ep:
        remedy += f" --ep {ep}"
    return (
        f"--tp binds: no conventional shape of this size has heads and widths that divide across "
        f"{target.tp} GPUs; {remedy}"
    )


def _size_binds(
    template: Template, target: Target, tried: Sequence[Backbone], flag: SizeFlag
) -> str | None:
    wanted = target.active or target.total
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
        cause, remedy = f"{plural(shape.layers, 'layer')} of {shape.hidden_size}", flag.to_raise
        if table > least / 2:
            cause += f", with {format_count(table)} in the vocabulary"
            remedy += ", or lower --vocab-size"
        elif shape.experts > 1 and not target.active:
            remedy += f", or give --active to have fewer than {shape.experts} experts"
        return (
            f"{flag.name} binds: the smallest conventional shape with these mechanisms has "
            f"{format_count(least)} ({cause}); {remedy}"
        )
    if (most := max(size(backbone, backbone.widths.high) for backbone in tried)) < wanted:
        return (
            f"{flag.name} binds: the largest conventional shape, at a hidden size of "
            f"{HIDDEN_SIZES[-1]:,}, has {format_count(most)}; {flag.to_lower}"
        )
    return None


def _sparsity_binds(target: Target, tried: Sequence[Backbone], total_flag: SizeFlag) -> str | None:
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
            f"raise --active, or {total_flag.to_lower}"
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


def _between_shapes(target: Target, tried: Sequence[Backbone], flag: SizeFlag) -> str:
    """The request falls between two shapes, so name the nearest that does not."""
    option, field = ("--active", "active") if target.active else ("--params", "total")
    wanted = target.active or target.total
    nearby = (to_three_digits(wanted * scale) for scale in _NEARBY_SCALES)
    works = next((n for n in nearby if _solvable(tried, target._replace(**{field: n}))), None)
    remedy = (
        f"try {option} {format_count(works)}" if works and flag.name == option else flag.to_raise
    )
    return f"{flag.name} binds: no conventional shape comes within {TOLERANCE:.0%} of it; {remedy}"
