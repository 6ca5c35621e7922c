"""What each GPU holds: an inventory cut by a layout is an inventory again."""

from itertools import accumulate, pairwise

from llmsize.hardware.layout import Layout, tensor_degree
from llmsize.inventory.records import VOCABULARY, Cache, Group, Inventory, Piece, Split, Weight
from llmsize.units import ceil_div, round_up

VOCABULARY_PADDING = 64


def shard(inventory: Inventory, layout: Layout) -> list[Inventory]:
    """One GPU's share, for each pipeline stage. The layout must divide the model."""
    groups = [
        group._replace(pieces=tuple(_piece(piece, layout) for piece in group.pieces))
        for group in inventory.groups
    ]
    inputs = tuple(_weight(weight, layout) for weight in inventory.inputs)
    outputs = tuple(_weight(weight, layout) for weight in inventory.outputs)
    if layout.pp > 1:  # A tied head is on another GPU than the embedding, so it is a copy.
        outputs = tuple(weight._replace(tied=False) for weight in outputs)
    layers = sum(len(group.layers) for group in groups)
    return [
        Inventory(
            inputs if stage.start == 0 else (),
            _within(groups, stage),
            outputs if stage.stop == layers else (),
        )
        for stage in stage_layers(layers, layout.pp)
    ]


def stage_layers(layers: int, stages: int) -> list[range]:
    """Spare layers go to the stages before the last, which has the head, as in vLLM."""
    each, spare = divmod(layers, stages)
    sizes = (each + (stages - 1 - spare <= stage < stages - 1) for stage in range(stages))
    return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _within(groups: list[Group], stage: range) -> tuple[Group, ...]:
    cut = (g._replace(layers=tuple(i for i in g.layers if i in stage)) for g in groups)
    return tuple(group for group in cut if group.layers)


def _piece(piece: Piece, layout: Layout) -> Piece:
    return Piece(
        piece.part,
        tuple(_weight(weight, layout) for weight in piece.weights),
        tuple(_cache(cache, layout) for cache in piece.caches),
        tuple(
            work._replace(
                flops_per_token=work.flops_per_token // layout.tp,
                flops_per_position=work.flops_per_position // layout.tp,
                decode_flops_per_position=work.decode_flops_per_position // layout.tp,
            )
            for work in piece.work
        ),
    )


def _weight(weight: Weight, layout: Layout) -> Weight:
    """`used` stays the whole model's: with EP, a token's experts are spread over the GPUs."""
    if weight.component == "experts":
        weight = weight._replace(copies=weight.copies // layout.ep)
    if not weight.split or (degree := tensor_degree(weight, layout)) == 1:
        return weight
    shape = list(weight.shape)
    shape[weight.split.axis] = _share(shape[weight.split.axis], weight.split, degree)
    return weight._replace(shape=tuple(shape))


def _cache(cache: Cache, layout: Layout) -> Cache:
    if not cache.split:
        return cache
    return cache._replace(elements=_share(cache.elements, cache.split, layout.tp))


def _share(size: int, split: Split, degree: int) -> int:
    if split.noun == VOCABULARY:
        return ceil_div(round_up(size, VOCABULARY_PADDING), degree)
    return ceil_div(size, min(degree, split.units))
