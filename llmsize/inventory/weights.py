"""The few kinds of weight that every part is built from."""

from collections.abc import Iterable

from llmsize.inventory.records import Component, Split, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.model import NormKind
from llmsize.specs.part import ExtraWeight


def linear(
    role: Role,
    component: Component,
    shape: tuple[int, int],
    split: Split | None = None,
    *,
    bias: bool = False,
) -> tuple[Weight, ...]:
    """A matrix of shape (out, in), and its bias if it has one."""
    matrix = Weight(role, component, shape, "matmul", split)
    return (matrix, bias_of(matrix)) if bias else (matrix,)


def bias_of(weight: Weight) -> Weight:
    """A value for each output. It is cut only where the outputs are."""
    split = weight.split if weight.split and weight.split.axis == 0 else None
    name = f"{weight.name}_bias"
    return Weight(Role.BIAS, weight.component, weight.shape[:1], split=split, own_name=name)


def stacked(role: Role, weights: Iterable[Weight]) -> tuple[Weight, ...]:
    """Mark these matrices as the rows of one matrix in the checkpoint."""
    marked = []
    has_started = False
    for weight in weights:
        if weight.use == "matmul":
            weight = weight._replace(fused_into=role, continues_stack=has_started)
            has_started = True
        marked.append(weight)
    return tuple(marked)


def norm(
    name: str, size: int, kind: NormKind = "rms", split: Split | None = None
) -> tuple[Weight, ...]:
    if kind == "plain":
        return ()
    scale = Weight(Role.NORM, "norm", (size,), split=split, own_name=name)
    return (scale, bias_of(scale)) if kind == "layer" else (scale,)


def splits(units: int, noun: str) -> tuple[Split, Split]:
    """The cuts of a projection into `units`, and of the one that leads back out of them."""
    return Split(0, units, noun), Split(1, units, noun)


def extra(weights: Iterable[ExtraWeight], hidden_size: int, experts: int = 0) -> tuple[Weight, ...]:
    return tuple(
        Weight(
            Role.EXTRA,
            weight.component,
            weight.sizes(hidden_size, experts),
            "matmul" if len(weight.shape) == 2 else "elementwise",
            own_name=weight.name,
        )
        for weight in weights
    )
