"""How far RoPE reaches: the tokens that each pair of channels takes to turn once."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from llmsize.analysis.workload import Ctx, call_warnings, default_ctx
from llmsize.request import ExplainOption
from llmsize.result import ModelResult
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model
from llmsize.specs.rope import Rope, Scaling
from llmsize.sweeps.option import VaryOption

_CAVEAT = "A long wavelength alone does not make a model good at long context; that takes training."
_SCALING_FORMULAS = {
    "linear": "every wavelength is multiplied by {factor:g}",
    "ntk": "the base is multiplied by {factor:g}^(d / (d - 2))",
    "dynamic": "past {original_context:,} tokens, the base is multiplied by "
    "({factor:g} x (ctx / {original_context:,} - 1) + 1)^(d / (d - 2))",
    "yarn": "pairs with under {beta_slow:g} turns in {original_context:,} tokens are slowed "
    "{factor:g}x, those with over {beta_fast:g} are kept, and those between are blended",
    "llama3": "pairs with under {low_freq_factor:g} turns in {original_context:,} tokens are "
    "slowed {factor:g}x, those with over {high_freq_factor:g} are kept, and the rest are blended",
    "longrope": "each pair has its own factor, from one list up to {original_context:,} tokens "
    "and another past it",
}


@dataclass(frozen=True)
class RopeSpectrum:
    """One RoPE setting, and the layers that have it."""

    layers: int
    base: float
    head_dim: int
    rotary_dims: int
    scaling: str | None
    wavelengths: tuple[float, ...]
    shortest_wavelength: float
    longest_wavelength: float
    incomplete_pairs: int
    """Pairs that never complete a turn in `ctx` tokens."""


@dataclass(frozen=True, kw_only=True)
class RopeResult(ModelResult):
    ctx: int
    context: int | None
    shortest_wavelength: float | None
    longest_wavelength: float | None
    ropes: tuple[RopeSpectrum, ...]
    layers_without_rope: int
    """Attention layers that use no RoPE."""


class RopeRequest(ExplainOption, VaryOption):
    ctx: Ctx = None


def rope(model: Model, request: RopeRequest) -> RopeResult:
    """Wavelengths in tokens, after scaling, over the pairs that rotate."""
    ctx = request.ctx or default_ctx(model)
    settings: Counter[tuple[Rope, int]] = Counter()
    without = 0
    for name, layers in Counter(model.layer_blocks).items():
        for part in model.blocks[name]:
            if isinstance(part, AnyAttention) and part.rope:
                settings[part.rope, part.rotatable_size(model.hidden_size)] += layers
            elif isinstance(part, AnyAttention):
                without += layers
    ropes = tuple(_spectrum(*setting, layers, ctx) for setting, layers in settings.items())
    formulas = (line for setting in settings for line in _explain(*setting))
    return RopeResult(
        model=model.name,
        overrides=model.origin.overrides,
        ctx=ctx,
        context=model.context,
        shortest_wavelength=min((one.shortest_wavelength for one in ropes), default=None),
        longest_wavelength=max((one.longest_wavelength for one in ropes), default=None),
        ropes=ropes,
        layers_without_rope=without,
        assumptions=(*([_CAVEAT] if ropes else []), *model.origin.rope_notes, *model.origin.notes),
        warnings=call_warnings(model, request, ctx),
        explanation=tuple(formulas) if request.explain else (),
    )


def frequencies(rope: Rope, head_dim: int, ctx: int) -> list[float]:
    """Radians a token, for each pair that rotates, as in transformers' modeling_rope_utils.py."""
    dims = rope.rotary_dims(head_dim)
    spread = head_dim if rope.proportional else dims
    base = rope.base * _base_growth(rope.scaling, spread, ctx)
    plain = [base ** (-2 * pair / spread) for pair in range(dims // 2)]
    match scaling := rope.scaling:
        case Scaling(type="linear"):
            return [frequency / scaling.factor for frequency in plain]
        case Scaling(type="longrope"):
            is_long = ctx > scaling.original_context
            factors = scaling.long_factors if is_long else scaling.short_factors
            return [frequency / factor for frequency, factor in zip(plain, factors, strict=True)]
        case Scaling(type="yarn"):
            first, last = _yarn_ramp(scaling, base, spread)
            slowed = [_ramp(pair, first, last) for pair in range(len(plain))]
        case Scaling(type="llama3"):
            turns = [scaling.original_context * frequency / math.tau for frequency in plain]
            slowed = [
                1 - _ramp(n, scaling.low_freq_factor, scaling.high_freq_factor) for n in turns
            ]
        case _:
            return plain
    return [
        f * (1 - share + share / scaling.factor) for f, share in zip(plain, slowed, strict=True)
    ]


def _base_growth(scaling: Scaling | None, dims: int, ctx: int) -> float:
    """NTK scaling raises the base until the slowest pair is slowed by the wanted factor."""
    if not scaling or scaling.type not in ("ntk", "dynamic") or dims == 2:
        return 1.0
    factor = scaling.factor
    if scaling.type == "dynamic":
        factor = factor * (max(1, ctx / scaling.original_context) - 1) + 1
    return math.pow(factor, dims / (dims - 2))


def _yarn_ramp(scaling: Scaling, base: float, dims: int) -> tuple[float, float]:
    """The pairs at which slowing starts and is complete: YaRN's `find_correction_range`."""

    def pair_with(turns: float) -> float:
        return dims / 2 * math.log(scaling.original_context / (turns * math.tau), base)

    first, last = pair_with(scaling.beta_fast), pair_with(scaling.beta_slow)
    if scaling.truncate:
        first, last = math.floor(first), math.ceil(last)
    return max(first, 0), min(last, dims - 1)


def _ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end`, and a straight line between."""
    return float(value > start) if start == end else min(1, max(0, (value - start) / (end - start)))


def _spectrum(rope: Rope, head_dim: int, layers: int, ctx: int) -> RopeSpectrum:
    wavelengths = tuple(math.tau / frequency for frequency in frequencies(rope, head_dim, ctx))
    return RopeSpectrum(
        layers=layers,
        base=rope.base,
        head_dim=head_dim,
        rotary_dims=rope.rotary_dims(head_dim),
        scaling=rope.scaling.type if rope.scaling else None,
        wavelengths=wavelengths,
        shortest_wavelength=min(wavelengths),
        longest_wavelength=max(wavelengths),
        incomplete_pairs=sum(wavelength > ctx for wavelength in wavelengths),
    )


def _explain(rope: Rope, head_dim: int) -> Iterator[str]:
    dims = rope.rotary_dims(head_dim)
    spread = head_dim if rope.proportional else dims
    longest = math.tau * rope.base ** ((dims - 2) / spread)
    yield f"wavelength of pair i = 2 pi x {rope.base:,.0f}^(2i / {spread}), for i < {dims // 2}"
    yield f"longest, unscaled = 2 pi x {rope.base:,.0f}^({dims - 2} / {spread}) = {longest:,.0f}"
    if rope.scaling:
        formula = _SCALING_FORMULAS[rope.scaling.type].format_map(dict(rope.scaling))
        yield f"{rope.scaling.type} scaling: {formula}"
