"""Which layers each pipeline stage has, and how many micro-batches wait on it.

The schedules, 1F1B and its interleaved form, are those of Narayanan et al. (arXiv 2104.04473).
"""

from collections import Counter
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from llmsize.hardware.sharding import even_stages
from llmsize.inventory.records import Inventory
from llmsize.training.recipe import Recipe
from llmsize.training.trainee import Trainee


class Stage(NamedTuple):
    layers: tuple[str, ...]
    """Each layer's block, over all the virtual stages of this GPU."""
    block_counts: tuple[tuple[str, int], ...]
    has_inputs: bool
    has_outputs: bool


def pipeline_stages(trainee: Trainee, recipe: Recipe) -> tuple[Stage, ...]:
    return _round_robin_stages(trainee.layers, chunk_sizes(trainee, recipe), recipe.layout.pp)


def chunk_sizes(trainee: Trainee, recipe: Recipe) -> tuple[int, ...]:
    """The layers in each virtual stage, in the order of the layers."""
    if recipe.stage_layers:
        return recipe.stage_layers
    chunks = recipe.layout.pp * recipe.vp
    if recipe.framework.balances_stages_by_compute and chunks > 1:
        return _balanced_by_compute(trainee.inventory, chunks)
    return _even_chunk_sizes(len(trainee.layers), chunks)


def micro_batches_in_flight(recipe: Recipe, rank: int) -> float:
    """Those that wait on a stage for their backward, as Megatron's `get_pp_rank_microbatches`."""
    pp, vp = recipe.layout.pp, recipe.vp
    later_stages = pp - rank - 1
    if vp == 1:
        return min(recipe.grad_accum, later_stages + 1)
    warm_up_chunks = 2 * later_stages + (vp - 1) * pp
    return min(recipe.grad_accum, (warm_up_chunks + 1) / vp)


@lru_cache
def _even_chunk_sizes(layers: int, chunks: int) -> tuple[int, ...]:
    return tuple(map(len, even_stages(layers, chunks)))


@lru_cache
def _round_robin_stages(
    layers: tuple[str, ...], sizes: tuple[int, ...], pp: int
) -> tuple[Stage, ...]:
    """Virtual stages go round the GPUs in turn."""
    chunks = [layers[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]
    stages = []
    for rank in range(pp):
        own = tuple(block for chunk in chunks[rank::pp] for block in chunk)
        stages.append(Stage(own, tuple(Counter(own).items()), rank == 0, rank == pp - 1))
    return tuple(stages)


def _balanced_by_compute(inventory: Inventory, chunks: int) -> tuple[int, ...]:
    """As nanotron's `build_model`: a stage ends with the layer that takes it past its share."""
    by_layer: dict[int, int] = {}
    for group in inventory.groups:
        flops = sum(weight.flops_per_token for weight in group.weights)
        by_layer |= dict.fromkeys(group.layers, flops)
    total = sum(by_layer.values()) + sum(weight.flops_per_token for weight in inventory.outputs)
    sizes, stage = [0] * chunks, 0
    for so_far in accumulate(by_layer[layer] for layer in sorted(by_layer)):
        sizes[stage] += 1
        if so_far * chunks > total * (stage + 1):
            stage += 1
    return tuple(sizes)
