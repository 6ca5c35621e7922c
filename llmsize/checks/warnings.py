"""Warnings: shapes that work, and probably not as their author meant."""

import math
from collections.abc import Iterator

from llmsize.analysis.rope import frequencies
from llmsize.checks.conventions import ALIGNMENT, BEST_ALIGNMENT
from llmsize.errors import FieldPath, Problem
from llmsize.specs.attention import AnyAttention, Attention, CompressedAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model, Settings
from llmsize.units import round_up


def likely_mistakes(model: Model) -> Iterator[Problem]:
    for _, part in model.parts():
        if short := short_wavelength(part, model.settings):
            wavelength, span = short
            message = (
                f"attention spans {span:,} tokens, past the longest RoPE wavelength of "
                f"{wavelength:,.0f}; raise the base, add scaling, or shorten the context"
            )
            yield Problem("context-past-wavelength", message, ("context",))
    for field, noun, size in _sizes(model):
        if size % ALIGNMENT:
            step = ALIGNMENT if noun == "head size" else BEST_ALIGNMENT
            message = (
                f"the {noun} {size} is no multiple of {ALIGNMENT}, which slows tensor cores; "
                f"use {round_up(size, step)}"
            )
            yield Problem("unaligned-size", message, field)


def short_wavelength(part: AnyPart, settings: Settings) -> tuple[float, int] | None:
    """The part's longest wavelength and how far it attends, if that is further."""
    if not (isinstance(part, AnyAttention) and part.rope and settings.context):
        return None
    if part.rope.proportional:
        return None
    span = min(settings.context, _window(part) or settings.context)
    head_size = part.rotatable_size(settings.hidden_size)
    longest = math.tau / min(frequencies(part.rope, head_size, settings.context))
    return (longest, span) if span > longest else None


def _window(part: AnyAttention) -> int | None:
    if isinstance(part, Attention):
        return part.window or part.chunk
    return part.window if isinstance(part, CompressedAttention) and not part.ratio else None


def _sizes(model: Model) -> Iterator[tuple[FieldPath, str, int]]:
    hidden_size = model.hidden_size
    yield ("vocab_size",), "vocabulary", model.vocab_size
    yield ("hidden_size",), "hidden size", hidden_size
    for path, part in model.parts():
        match part:
            case Attention():
                field = (*path, "head_dim" if part.head_dim else "heads")
                yield field, "head size", part.head_size(hidden_size)
            case Mlp():
                yield (*path, "width"), "feed-forward width", part.inner_size(hidden_size)
            case Moe():
                yield (*path, "width"), "expert width", part.width
                yield (*path, "shared_width"), "shared experts' width", part.shared_width
