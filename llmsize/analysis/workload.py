"""The batch and context that a question is asked at."""

from typing import NamedTuple

from llmsize.options import Quantity, optional
from llmsize.specs.model import Model
from llmsize.units import parse_size, parse_tokens

DEFAULT_CTX = 8192


class Workload(NamedTuple):
    batch: int
    ctx: int
    warnings: tuple[str, ...]
    """The model's own, and one for a context past the model's."""


def workload(model: Model, batch: Quantity | None = None, ctx: Quantity | None = None) -> Workload:
    context = model.settings.context
    tokens = optional("ctx", parse_tokens, ctx) or min(DEFAULT_CTX, context or DEFAULT_CTX)
    warnings = model.origin.warnings
    if context and tokens > context:
        warnings += (
            f"{tokens:,} tokens is past {model.name}'s context of {context:,}; "
            "the arithmetic is as asked",
        )
    return Workload(optional("batch", parse_size, batch) or 1, tokens, warnings)
