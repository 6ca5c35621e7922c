"""The batch and context that a question is asked at."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from llmsize.request import OTHER_NAMES_PANEL, Option, Request
from llmsize.specs.model import Model
from llmsize.units import parse_count, parse_size, parse_tokens

DEFAULT_CTX = 8192

Batch = Annotated[int, Option(parse_size, "N", "Sequences at once. Default: 1.")]
Ctx = Annotated[
    int | None,
    Option(
        parse_tokens,
        "TOKENS",
        "Tokens in each sequence, where 8k is 8192. Default: 8k, or the model's context if "
        "that is shorter.",
    ),
]
TrainingTokens = Annotated[
    int | None, Option(parse_count, "COUNT", "Tokens to train on, such as 15.6T.")
]


class Workload(NamedTuple):
    batch: int
    ctx: int


class WorkloadOptions(Request):
    batch: Batch = 1
    ctx: Ctx = None
    # vLLM reads 32k as 32,000, so this takes no suffix.
    max_model_len: Annotated[
        int | None,
        Option(
            parse_size,
            "N",
            "The same as --ctx, in whole numbers.",
            OTHER_NAMES_PANEL,
            stands_for="ctx",
        ),
    ] = None

    @property
    def given_ctx(self) -> int | None:
        return self.ctx or self.max_model_len

    def workload(self, model: Model) -> Workload:
        return Workload(self.batch, self.given_ctx or default_ctx(model))

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        yield from self._overruled("max_model_len", self.max_model_len)


def default_ctx(model: Model) -> int:
    return min(DEFAULT_CTX, model.context or DEFAULT_CTX)


def call_warnings(model: Model, request: Request, ctx: int) -> tuple[str, ...]:
    """Those about the options and the model's file, and one for a context past the model's."""
    warnings = [*request.warnings(), *model.origin.warnings]
    if model.context and ctx > model.context:
        warnings.append(
            f"{ctx:,} tokens is past {model.name}'s context of {model.context:,}; "
            "it is sized at that length anyway"
        )
    return tuple(warnings)
