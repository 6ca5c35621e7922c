"""The few kinds of weight that every part is built from."""

from collections.abc import Iterable

from llmsize.inventory.records import Component, Split, Weight
from llmsize.specs.model import NormKind
from llmsize.specs.part import ExtraWeight


def linear(
    role: str,
    component: Component,
    shape: tuple[int, int],
    split: Split | None = None,
    *,
    bias: bool = False,
    fused_into: str | None = None,
) -> tuple[Weight, ...]:
    """A matrix of shape (out, in), and its bias if it has one."""
    matrix = Weight(role, component, shape, "matmul", split, fused_into=fused_into)
    if not bias:
        return (matrix,)
    bias_split = split if split and split.axis == 0 else None
    return matrix, Weight(f"{role}_bias", component, shape[:1], split=bias_split)


def norm(
    role: str, size: int, kind: NormKind = "rms", split: Split | None = None
) -> tuple[Weight, ...]:
    if kind == "plain":
        return ()
    scale = Weight(role, "norm", (size,), split=split)
    return (scale, scale._replace(role=f"{role}_bias")) if kind == "layer" else (scale,)


def splits(units: int, noun: str) -> tuple[Split, Split]:
    """The cuts of a projection into `units`, and of the one that leads back out of them."""
    return Split(0, units, noun), Split(1, units, noun)


def extra(weights: Iterable[ExtraWeight], hidden_size: int) -> tuple[Weight, ...]:
    return tuple(
        Weight(
            weight.name,
            weight.component,
            weight.sizes(hidden_size),
            "matmul" if len(weight.shape) == 2 else "elementwise",
        )
        for weight in weights
    )
