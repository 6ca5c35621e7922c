"""Comparing RoPE wavelengths, pair by pair, with those that a model's modules hold."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from llmsize.analysis.workload import default_ctx
from llmsize.specs.model import Model
from llmsize.validation import predicted
from llmsize.validation.checks import Check, Site, compare

Spectrum = tuple[float, ...]
# From a sequence length to each module's frequencies, in radians a token.
Frequencies = Callable[[int], Iterable[Sequence[float]]]


def rope_checks(
    model: Model, frequencies: Frequencies, site: Site, as_built: Model | None = None
) -> Iterator[Check]:
    """The ends at the default context, and the worst pair at any length that scaling heeds."""
    ctx = default_ctx(model)
    # Past the context, some versions of transformers lose a fixed NTK stretch.
    is_fixed = "ntk" in predicted.scalings(model)
    lengths = (ctx, 2, (model.context or ctx) * (1 if is_fixed else 2))
    found = {length: _spectra(frequencies(length)) for length in lengths}
    expected, measured = _figures(model, found, ctx)
    known = None
    if as_built:
        known, seen = _figures(as_built, found, ctx)
        # A model's worst pair is its own, so the known one is judged on the pair that it picks.
        if all(check.status == "ok" for check in compare(known, seen, site)):
            known = measured
    return compare(expected, measured, site, known)


def _spectra(frequencies: Iterable[Sequence[float]]) -> set[Spectrum]:
    """A pair that does not turn has no wavelength."""
    return {tuple(math.tau / one for one in module if one) for module in frequencies}


def _figures(
    model: Model, found: dict[int, set[Spectrum]], ctx: int
) -> tuple[dict[str, float], dict[str, float]]:
    wanted = {length: set(predicted.wavelengths(model, length)) for length in found}
    matches = [match for length in found for match in _matches(wanted[length], found[length])]
    ours, theirs = max(matches, key=lambda match: _distance(*match), default=((), ()))
    expected: dict[str, float] = {"rope.pairs": len(ours)}
    measured: dict[str, float] = {"rope.pairs": len(theirs)}
    if ours and theirs:
        for figures, spectra in ((expected, wanted[ctx]), (measured, found[ctx])):
            figures["rope.shortest"] = min(map(min, spectra))
            figures["rope.longest"] = max(map(max, spectra))
        worst = max(zip(ours, theirs, strict=False), key=lambda pair: _gap(*pair))
        expected["rope.worst_pair"], measured["rope.worst_pair"] = worst
    return expected, measured


def _matches(wanted: set[Spectrum], found: set[Spectrum]) -> Iterator[tuple[Spectrum, Spectrum]]:
    """Each spectrum of either side with its nearest on the other, so that none goes unanswered."""
    for ours in sorted(wanted):
        yield ours, min(found, key=lambda theirs: _distance(ours, theirs), default=())
    for theirs in sorted(found):
        yield min(wanted, key=lambda ours: _distance(ours, theirs), default=()), theirs


def _distance(ours: Spectrum, theirs: Spectrum) -> float:
    return max(map(_gap, ours, theirs), default=0) if len(ours) == len(theirs) else math.inf


def _gap(ours: float, theirs: float) -> float:
    return abs(math.log(ours / theirs))
