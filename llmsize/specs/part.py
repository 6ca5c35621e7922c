"""What all the parts of a block share."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from llmsize.specs.fields import AnyCase, Spec
from llmsize.units import parse_size

_NAMED_SIZE = re.compile(r"(?:([1-9][0-9]{0,5}) *[x*] *)?(hidden_size|experts)")


def _parse_dimension(value: object) -> int | str:
    if named := _NAMED_SIZE.fullmatch(str(value).strip()):
        return f"{named[1]} x {named[2]}" if named[1] else named[2]
    return parse_size(value)


_NamedSize = Annotated[str, Field(pattern=f"^{_NAMED_SIZE.pattern}$")]
Dimension = Annotated[int | _NamedSize, BeforeValidator(_parse_dimension)]


class ExtraWeight(Spec):
    """A family's one-off tensor. A matrix, `[out, in]`, costs a product for every token."""

    name: str = Field(description="What `count` calls it.")
    shape: Annotated[tuple[Dimension, ...], Field(min_length=1, max_length=2)] = Field(
        description="Each size is a number, `hidden_size`, a multiple such as `4 x hidden_size`, "
        "or in a moe part, `experts`."
    )
    component: Annotated[Literal["attention", "mlp", "norm", "router", "other"], AnyCase] = Field(
        "other", description="Where `count` adds it up."
    )

    def sizes(self, hidden_size: int, experts: int = 0) -> tuple[int, ...]:
        named = {"hidden_size": hidden_size, "experts": experts}
        sizes = []
        for size in self.shape:
            if isinstance(size, str):
                times, _, name = size.rpartition(" x ")
                size = int(times or 1) * named[name]
            sizes.append(size)
        return tuple(sizes)


def _without_experts(weights: tuple[ExtraWeight, ...]) -> tuple[ExtraWeight, ...]:
    if any(0 in weight.sizes(1) for weight in weights):
        raise ValueError("only a moe part has experts; give a number")
    return weights


ExtraWeights = Annotated[tuple[ExtraWeight, ...], AfterValidator(_without_experts)]

Norms = Literal["before", "after", "both", "none"]


class Part(Spec):
    """One residual branch of a block: h + part(norm(h))."""

    key: ClassVar[str]

    norms: Annotated[Norms, AnyCase] = Field(
        "before", description="Which sides of the part have a norm of their own."
    )
    parallel: bool = Field(
        False,
        description="Read the previous part's input, and without a norm before, its norm too.",
    )
    extra_weights: ExtraWeights = Field(
        (), description="One-off tensors of this part; see `extra_weights`."
    )

    @property
    def norm_before(self) -> bool:
        return self.norms in ("before", "both")

    @property
    def norm_after(self) -> bool:
        return self.norms in ("after", "both")
