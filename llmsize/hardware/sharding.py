"""What each GPU holds: an inventory cut by a layout is an inventory again.

Tensor parallelism follows Megatron-LM (arXiv 1909.08053): a projection into heads or channels is
cut by its outputs, and the one that leads back out by its inputs.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from llmsize.errors import LlmsizeError, Problem, either
from llmsize.hardware.layout import Layout
from llmsize.inventory.records import (
    VOCABULARY,
    Cache,
    Component,
    Group,
    Inventory,
    Piece,
    Split,
    Weight,
)
from llmsize.units import ceil_div, plural, round_up

_DEGREES_OFFERED = range(1, 129)


def shard(
    inventory: Inventory,
    layout: Layout,
    stages: Sequence[range],
    vocabulary_multiple: int = 1,
    sharded_over_replicas: Sequence[Component] = (),
) -> list[Inventory]:
    """One GPU's share for each stage, given each stage's layers. The layout must divide the model.

    In a share, a split's `units` are those on this GPU: its own heads, say. The components in
    `sharded_over_replicas` are cut over all the replicas of a server, as the experts are.
    """
    as_one_replica = Layout(layout.tp * layout.attention_dp)

    def cut(weights: tuple[Weight, ...]) -> tuple[Weight, ...]:
        return tuple(
            _weight(
                weight,
                as_one_replica if weight.component in sharded_over_replicas else layout,
                vocabulary_multiple,
            )
            for weight in weights
        )

    groups = [
        group._replace(
            pieces=tuple(_piece(piece, cut(piece.weights), layout) for piece in group.pieces)
        )
        for group in inventory.groups
    ]
    inputs, outputs = cut(inventory.inputs), cut(inventory.outputs)
    if len(stages) > 1:  # A tied head is on another GPU than the embedding, so it is a copy.
        outputs = tuple(weight._replace(tied=False) for weight in outputs)
    return [
        Inventory(
            inputs if index == 0 else (),
            _within(groups, layers),
            outputs if index == len(stages) - 1 else (),
        )
        for index, layers in enumerate(stages)
    ]


def even_stages(layers: int, stages: int) -> list[range]:
    """Spare layers go to the stages just before the last, since that one also has the head."""
    each, spare = divmod(layers, stages)
    sizes = [each] * (stages - 1 - spare) + [each + 1] * spare + [each]
    return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def divides(inventory: Inventory, layout: Layout, *, uneven_experts: bool = False) -> bool:
    """With `uneven_experts`, some GPUs may hold one more expert than the rest."""
    return not (
        _uneven_units(inventory, layout)
        or layout.pp > inventory.layers
        or _undivided_experts(inventory, layout.ep, uneven_experts) is not None
    )


def layout_problems(
    inventory: Inventory, layout: Layout, ep_flag: str, *, uneven_experts: bool = False
) -> Iterator[Problem]:
    """What does not divide, each with the degrees that do."""
    if uneven := _uneven_units(inventory, layout):
        yield Problem(
            "layout", f"{uneven} do not divide across {_tensor_advice(inventory, layout)}"
        )
    if layout.pp > (layers := inventory.layers):
        message = f"{plural(layers, 'layer')} cannot fill --pp {layout.pp}; use at most {layers}"
        yield Problem("layout", message)
    if (experts := _undivided_experts(inventory, layout.ep, uneven_experts)) == 0:
        yield Problem("layout", f"there are no experts for {ep_flag} to spread; leave it out")
    elif experts:
        working = _working(lambda ep: _undivided_experts(inventory, ep, False) is None)
        message = f"{experts} experts do not divide across the {layout.ep} GPUs of {ep_flag}"
        yield Problem("layout", f"{message}; spread them over {working}")


def require_layout(
    name: str, inventory: Inventory, layout: Layout, ep_flag: str, *, uneven_experts: bool = False
) -> None:
    for problem in layout_problems(inventory, layout, ep_flag, uneven_experts=uneven_experts):
        raise LlmsizeError(problem, name)


def _tensor_advice(inventory: Inventory, layout: Layout) -> str:
    """The degree at fault, and those that work."""
    if layout.etp and layout.etp != layout.tp and _uneven_units(inventory, layout._replace(tp=1)):
        working = _working(lambda etp: not _uneven_units(inventory, layout._replace(tp=1, etp=etp)))
        return f"--etp {layout.etp}; use --etp {working}"
    working = _working(lambda tp: not _uneven_units(inventory, layout._replace(tp=tp, etp=None)))
    return f"--tp {layout.tp}; use --tp {working}"


def _tensor_degree(weight: Weight, layout: Layout) -> int:
    return layout.expert_tp if weight.component == "experts" else layout.tp


def _uneven_units(inventory: Inventory, layout: Layout) -> str | None:
    """The first heads or channels that tensor parallelism cannot share out, as "32 heads"."""
    for weight, _ in inventory.weights():
        split, degree = weight.split, _tensor_degree(weight, layout)
        if not split or split.noun == VOCABULARY or split.units % degree == 0:
            continue
        if not (split.replicates and degree % split.units == 0):
            return f"{split.units} {split.noun}"
    return None


def _undivided_experts(inventory: Inventory, ep: int, may_be_uneven: bool) -> int | None:
    """A number of experts that cannot be spread over `ep` GPUs. It is 0 in a dense model."""
    if ep == 1:
        return None
    counts = {weight.copies for weight, _ in inventory.weights() if weight.component == "experts"}
    undivided = (count for count in counts if (count < ep if may_be_uneven else count % ep))
    return min(undivided, default=None) if counts else 0


def _working(works: Callable[[int], bool]) -> str:
    return either([str(degree) for degree in _DEGREES_OFFERED if works(degree)])


def _within(groups: list[Group], layers: range) -> tuple[Group, ...]:
    cut = (
        group._replace(layers=tuple(layer for layer in group.layers if layer in layers))
        for group in groups
    )
    return tuple(group for group in cut if group.layers)


def _piece(piece: Piece, weights: tuple[Weight, ...], layout: Layout) -> Piece:
    work = tuple(
        one._replace(
            flops_per_token=one.flops_per_token // layout.tp,
            flops_per_position=one.flops_per_position // layout.tp,
            decode_flops_per_position=one.decode_flops_per_position // layout.tp,
        )
        for one in piece.work
    )
    return Piece(piece.part, weights, tuple(_cache(one, layout.tp) for one in piece.caches), work)


def _weight(weight: Weight, layout: Layout, vocabulary_multiple: int) -> Weight:
    """`used` stays the whole model's: with EP, a token's experts are spread over the GPUs."""
    if weight.component == "experts":
        weight = weight._replace(copies=ceil_div(weight.copies, layout.ep))
    split, degree = weight.split, _tensor_degree(weight, layout)
    if not split or degree == 1:
        return weight
    shape = list(weight.shape)
    if split.noun == VOCABULARY:
        shape[split.axis] = ceil_div(round_up(shape[split.axis], vocabulary_multiple), degree)
    else:
        shape[split.axis] = ceil_div(shape[split.axis], min(degree, split.units))
    return weight._replace(shape=tuple(shape), split=_local(split, degree))


def _cache(cache: Cache, tp: int) -> Cache:
    if not cache.split:
        return cache
    elements = ceil_div(cache.elements, min(tp, cache.split.units))
    return cache._replace(elements=elements, split=_local(cache.split, tp))


def _local(split: Split, degree: int) -> Split:
    return split._replace(units=ceil_div(split.units, degree))
