"""What all the parts of a block share."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from llmsize.specs.fields import AnyCase, Spec
from llmsize.units import parse_size

Dimension = Annotated[
    int | Literal["hidden_size"],
    BeforeValidator(lambda value: value if value == "hidden_size" else parse_size(value)),
]


class ExtraWeight(Spec):
    """A family's one-off tensor. A matrix, `[out, in]`, costs a product for every token."""

    name: str
    shape: Annotated[tuple[Dimension, ...], Field(min_length=1, max_length=2)]
    component: Annotated[Literal["norm", "router", "other"], AnyCase] = "other"

    def sizes(self, hidden_size: int) -> tuple[int, ...]:
        return tuple(hidden_size if size == "hidden_size" else size for size in self.shape)


class Part(Spec):
    """One residual branch of a block: h + part(norm(h))."""

    key: ClassVar[str]

    norms: Annotated[Literal["before", "after", "both", "none"], AnyCase] = Field(
        "before", description="Which sides of the part have a norm of their own."
    )
    parallel: bool = Field(
        False,
        description="Read the previous part's input, and without a norm before, its norm too.",
    )
    extra_weights: tuple[ExtraWeight, ...] = ()

    @property
    def norm_before(self) -> bool:
        return self.norms in ("before", "both")

    @property
    def norm_after(self) -> bool:
        return self.norms in ("after", "both")
