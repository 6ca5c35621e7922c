"""Weights, gradients and optimizer state on one GPU of each pipeline stage.

The term, and what each ZeRO stage shards, are those of Rajbhandari et al. (arXiv 1910.02054).
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from llmsize.hardware.sharding import even_stages, replicas_of, shard
from llmsize.inventory.records import Inventory, Piece, Weight
from llmsize.storage.storage import Storage, Stored
from llmsize.training.modules import Module, Ranks, is_hidden_matrix, modules_of
from llmsize.training.recipe import BF16, FP32, Recipe

# bitsandbytes keeps an fp32 scale for every block of 256 8-bit elements.
_EIGHT_BIT_MOMENT_BYTES = 1 + FP32 / 256


class ModelState(NamedTuple):
    """On one GPU. The first three are always there, and the others only for a part of the step."""

    weights_bytes: float = 0
    gradients_bytes: float = 0
    optimizer_bytes: float = 0
    """With any master weights."""
    optimizer_step_bytes: float = 0
    """The temporaries of a foreach update."""
    all_gather_bytes: float = 0
    """ZeRO 3: the unsharded weights, while they are in use."""
    unsharded_grad_bytes: float = 0
    """The gradients as backward makes them."""
    reduce_scatter_bytes: float = 0
    """ZeRO 2 and 3: the buffer that those gradients are reduced from."""

    def times(self, count: float) -> "ModelState":
        return ModelState(*(size * count for size in self))


def total_state(states: Iterable[ModelState]) -> ModelState:
    return ModelState(*map(sum, zip(*states, strict=True)))


class Unit(NamedTuple):
    """One layer, the embedding or the head: what FSDP gathers and reduces as a whole."""

    pieces: Sequence[tuple[Piece, list[Module]]]
    state: ModelState

    @property
    def modules(self) -> list[Module]:
        return [module for _, modules in self.pieces for module in modules]


class Stage(NamedTuple):
    inputs: Unit
    """It has no weights but on the first stage, and `outputs` none but on the last."""
    blocks: dict[str, Unit]
    layers: list[str]
    """Each layer's block."""
    outputs: Unit
    micro_batches_in_flight: int
    """Those that wait here for their backward, under 1F1B (Narayanan et al., arXiv 2104.04473)."""
    state: ModelState


def pipeline_stages(
    inventory: Inventory, storage: Storage, recipe: Recipe, ranks: Ranks
) -> list[Stage]:
    """The layout must divide the model."""

    def unit(pieces: Iterable[Piece], stored: Iterable[Stored]) -> Unit:
        with_modules = [(piece, modules_of(piece, ranks)) for piece in pieces]
        modules = (module for _, modules in with_modules for module in modules)
        return Unit(with_modules, total_state(_states(stored, modules, recipe)))

    def outer_unit(weights: tuple[Weight, ...]) -> Unit:
        return unit([Piece(None, weights)], storage.stored(Inventory(weights, (), ())))

    layout = recipe.layout
    layer_ranges = even_stages(inventory.layers, layout.pp)
    shares = shard(inventory, layout, layer_ranges, recipe.framework.vocabulary_multiple)
    groups = {group.name: group for share in shares for group in share.groups}
    blocks = {
        name: unit(group.pieces, storage.stored_group(group._replace(layers=group.layers[:1])))
        for name, group in groups.items()
    }
    stages = []
    for index, share in enumerate(shares):
        inputs, outputs = outer_unit(share.inputs), outer_unit(share.outputs)
        in_order = sorted((layer, group.name) for group in share.groups for layer in group.layers)
        in_layers = (blocks[group.name].state.times(len(group.layers)) for group in share.groups)
        stage = Stage(
            inputs=inputs,
            blocks={group.name: blocks[group.name] for group in share.groups},
            layers=[name for _, name in in_order],
            outputs=outputs,
            micro_batches_in_flight=min(recipe.grad_accum, layout.pp - index),
            state=total_state((inputs.state, *in_layers, outputs.state)),
        )
        stages.append(stage)
    return stages


def _states(
    stored: Iterable[Stored], modules: Iterable[Module], recipe: Recipe
) -> Iterator[ModelState]:
    """Of some weights, and of the adapters on their modules."""
    for one in stored:
        if recipe.lora:
            state = ModelState(weights_bytes=one.size_bytes, all_gather_bytes=one.size_bytes)
        else:
            state = _per_parameter(one.weight, recipe).times(one.weight.parameters * one.layers)
        yield _sharded(state, one.weight, recipe)
    for module in modules:
        state = _per_parameter(module.first, recipe).times(module.adapter_parameters)
        yield _sharded(state, module.first, recipe)


def _per_parameter(weight: Weight, recipe: Recipe) -> ModelState:
    """For one trained parameter, before any sharding."""
    compute_bytes = recipe.grad_element_bytes
    if not recipe.has_master_weights:
        stored_bytes, master_bytes, update_bytes = compute_bytes, 0, compute_bytes
    elif recipe.zero == 3:
        # FSDP's shard is itself the master copy, and it reduces the gradients in fp32.
        stored_bytes, master_bytes, update_bytes = FP32, 0, FP32
    else:
        stored_bytes, master_bytes, update_bytes = BF16, FP32, FP32
    return ModelState(
        weights_bytes=stored_bytes,
        gradients_bytes=stored_bytes,
        optimizer_bytes=master_bytes + _moments_bytes(weight, recipe, update_bytes),
        optimizer_step_bytes=update_bytes if recipe.optimizer == "adamw-foreach" else 0,
        all_gather_bytes=compute_bytes,
        unsharded_grad_bytes=compute_bytes,
        reduce_scatter_bytes=stored_bytes,
    )


def _moments_bytes(weight: Weight, recipe: Recipe, update_bytes: int) -> float:
    """torch's optimizers keep moments in the format of the parameter that they update."""
    match recipe.optimizer:
        case "sgd":
            return 0
        case "adamw8bit" if recipe.keeps_embedding_moments_in_fp32 and weight.use == "lookup":
            return 2 * FP32
        case "adamw8bit":
            return 2 * _EIGHT_BIT_MOMENT_BYTES
        case "muon" if is_hidden_matrix(weight):
            return update_bytes
    return 2 * update_bytes


def _sharded(state: ModelState, weight: Weight, recipe: Recipe) -> ModelState:
    replicas = replicas_of(weight, recipe.layout)
    zero = recipe.zero if replicas > 1 else 0

    def sharded_from(stage: int, size_bytes: float) -> float:
        return size_bytes / replicas if zero >= stage else size_bytes

    return ModelState(
        weights_bytes=sharded_from(3, state.weights_bytes),
        gradients_bytes=sharded_from(2, state.gradients_bytes),
        optimizer_bytes=sharded_from(1, state.optimizer_bytes),
        optimizer_step_bytes=sharded_from(1, state.optimizer_step_bytes),
        all_gather_bytes=state.all_gather_bytes if zero == 3 else 0,
        unsharded_grad_bytes=state.unsharded_grad_bytes,
        reduce_scatter_bytes=state.reduce_scatter_bytes if zero >= 2 else 0,
    )
