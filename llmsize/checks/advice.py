"""Advice: where a model departs from convention. Good models do, so it never fails a check."""

from collections.abc import Iterator

from llmsize.analysis.count import count
from llmsize.checks.conventions import (
    ASPECT,
    MAX_VOCABULARY_SHARE,
    active_width,
    depth,
    feed_forwards,
    vocabulary_parameters,
    width_convention,
)
from llmsize.errors import Problem
from llmsize.specs.attention import Attention
from llmsize.specs.model import Model
from llmsize.units import format_number


def advice(model: Model) -> Iterator[Problem]:
    for rule in (_feed_forward_width, _attention_width, _aspect_ratio, _vocabulary_share):
        yield from rule(model)


def _feed_forward_width(model: Model) -> Iterator[Problem]:
    hidden_size = model.hidden_size
    for name, block in model.blocks.items():
        if not (parts := feed_forwards(block)):
            continue
        width, convention = active_width(parts, hidden_size), width_convention(parts)
        if not convention.holds(width / hidden_size):
            usual = "8/3 d when gated" if parts[0].gated else "4d"
            message = (
                f"a token goes through a feed-forward width of {width:,.0f}, or "
                f"{format_number(width / hidden_size)}d; the convention is near {usual}, "
                f"which is {convention.usual * hidden_size:,.0f} here"
            )
            yield Problem("feed-forward-width", message, ("blocks", name, parts[-1].key, "width"))


def _attention_width(model: Model) -> Iterator[Problem]:
    hidden_size = model.hidden_size
    for path, part in model.parts():
        if isinstance(part, Attention):
            size = part.head_size(hidden_size)
            if part.heads * size != hidden_size:
                message = (
                    f"{part.heads} heads of {size} make {part.heads * size:,}; by convention "
                    f"they make the hidden size, {hidden_size:,}"
                )
                yield Problem("attention-width", message, (*path, "heads"))


def _aspect_ratio(model: Model) -> Iterator[Problem]:
    layers = model.layers
    aspect = model.hidden_size / depth(model)
    if not ASPECT.holds(aspect):
        fewest, most = (max(1, round(layers * aspect / end)) for end in (ASPECT.high, ASPECT.low))
        message = (
            f"hidden size / depth is {format_number(aspect)}; the convention is about "
            f"{ASPECT.low:g} to {ASPECT.high:g}, which is {fewest} to {most} layers here"
        )
        yield Problem("aspect-ratio", message, ("layers",))


def _vocabulary_share(model: Model) -> Iterator[Problem]:
    settings = model.settings
    width, tied = settings.embedding_dim or settings.hidden_size, settings.tie_embeddings
    share = vocabulary_parameters(settings.vocab_size, width, tied=tied) / count(model).total
    if share > MAX_VOCABULARY_SHARE:
        remedy = "a smaller vocabulary" if tied else "tied embeddings or a smaller vocabulary"
        message = (
            f"the vocabulary holds {share:.0%} of the parameters; by convention it is under "
            f"{MAX_VOCABULARY_SHARE:.0%}, so consider {remedy}"
        )
        yield Problem("vocabulary-share", message, ("vocab_size",))
