"""Weights, gradients and optimizer state, and how ZeRO shares them out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from llmsize.inventory.records import Weight
from llmsize.storage.storage import Stored
from llmsize.training.modules import Module
from llmsize.training.recipe import HALF, SINGLE, Recipe

# bitsandbytes keeps an fp32 scale for every 256 of a moment's 8-bit elements.
_EIGHT_BIT_MOMENT_BYTES = 1 + SINGLE / 256


class State(NamedTuple):
    """Bytes on one GPU."""

    weights: float = 0
    gradients: float = 0
    optimizer: float = 0
    """With any master weights."""
    step: float = 0
    """What the optimizer holds only while it steps."""
    gathered: float = 0
    """ZeRO 3: the whole weights, while they are in use."""
    made: float = 0
    """The whole gradients, as backward makes them."""
    reducing: float = 0
    """ZeRO 2 and 3: the buffer that those are scattered from."""

    def times(self, count: float) -> "State":
        return State(*(size * count for size in self))


def total_state(states: Iterable[State]) -> State:
    return State(*map(sum, zip(*states, strict=True)))


def state_of(stored: Iterable[Stored], modules: Iterable[Module], recipe: Recipe) -> State:
    """Of some weights, and of the adapters on their modules."""
    return total_state(_states(stored, modules, recipe))


def _states(stored: Iterable[Stored], modules: Iterable[Module], recipe: Recipe) -> Iterator[State]:
    for one in stored:
        if recipe.lora:
            size = one.size_bytes
            yield _shared_out(State(size, gathered=size), one.weight, recipe)
        else:
            each = _trained(one.weight, recipe).times(one.weight.parameters * one.layers)
            yield _shared_out(each, one.weight, recipe)
    for module in modules:
        each = _trained(module.first, recipe).times(module.adapter_parameters)
        yield _shared_out(each, module.first, recipe)


def _trained(weight: Weight, recipe: Recipe) -> State:
    """For one parameter that learns."""
    working = held = updated = recipe.gradient_bytes
    master = 0
    if recipe.precision == "mixed" and not recipe.lora:
        updated = SINGLE
        # FSDP's shard is itself the master copy, and it reduces the gradients in fp32.
        held, master = (SINGLE, 0) if recipe.zero == 3 else (HALF, SINGLE)
    return State(
        weights=held,
        gradients=held,
        optimizer=master + _moment_bytes(weight, recipe, updated),
        step=updated if recipe.optimizer == "adamw-foreach" else 0,
        gathered=working,
        made=working,
        reducing=held,
    )


def _moment_bytes(weight: Weight, recipe: Recipe, updated: int) -> float:
    match recipe.optimizer:
        case "sgd":
            return 0
        case "adamw8bit" if recipe.exempts_embeddings and weight.use == "lookup":
            return 2 * SINGLE
        case "adamw8bit":
            return 2 * _EIGHT_BIT_MOMENT_BYTES
        case "muon" if takes_muon(weight):
            return updated
    return 2 * updated


def takes_muon(weight: Weight) -> bool:
    """Muon is for hidden matrices. AdamW updates the rest."""
    return weight.use == "matmul" and weight.component != "head"


def _shared_out(state: State, weight: Weight, recipe: Recipe) -> State:
    layout = recipe.layout
    replicas = layout.dp
    if weight.component == "experts":
        replicas = layout.dp * layout.tp // (layout.ep * layout.expert_tp)
    zero = recipe.zero if replicas > 1 else 0

    def share(size: float, from_stage: int) -> float:
        return size / replicas if zero >= from_stage else size

    return State(
        weights=share(state.weights, 3),
        gradients=share(state.gradients, 2),
        optimizer=share(state.optimizer, 1),
        step=share(state.step, 1),
        gathered=state.gathered if zero == 3 else 0,
        made=state.made,
        reducing=state.reducing if zero >= 2 else 0,
    )
