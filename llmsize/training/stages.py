"""What one GPU of each pipeline stage holds: its embedding, layers and head."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llmsize.hardware.layout import require_layout
from llmsize.hardware.sharding import shard
from llmsize.inventory.records import Group, Inventory, Weight
from llmsize.specs.model import AnyPart, Model
from llmsize.storage.storage import Storage
from llmsize.training.modules import OUTSIDE, Module, Ranks, modules_of
from llmsize.training.recipe import Recipe
from llmsize.training.state import State, state_of, total_state


class Block(NamedTuple):
    parts: Sequence[tuple[AnyPart, list[Module]]]
    state: State
    """Of one layer."""


class End(NamedTuple):
    """What comes before the layers, or after them. It is empty on a stage in between."""

    modules: list[Module]
    state: State


class Stage(NamedTuple):
    inputs: End
    blocks: dict[str, Block]
    layers: list[str]
    """Each layer's block."""
    outputs: End
    in_flight: int
    """Micro-batches that wait here for their backward, under the 1F1B schedule."""
    state: State

    @property
    def modules(self) -> Iterator[Module]:
        """Those of each distinct block."""
        for block in self.blocks.values():
            for _, modules in block.parts:
                yield from modules


def stages_of(
    model: Model, inventory: Inventory, storage: Storage, recipe: Recipe, ranks: Ranks
) -> list[Stage]:
    layout = recipe.layout
    require_layout(model.name, inventory, layout)

    def end(weights: tuple[Weight, ...]) -> End:
        modules = modules_of(weights, OUTSIDE, ranks)
        return End(modules, state_of(storage.stored(Inventory(weights, (), ())), modules, recipe))

    shares = shard(inventory, layout)
    groups = {group.name: group for share in shares for group in share.groups}
    blocks = {name: _block(model, group, storage, recipe, ranks) for name, group in groups.items()}
    stages = []
    for index, share in enumerate(shares):
        inputs, outputs = end(share.inputs), end(share.outputs)
        named = sorted((layer, group.name) for group in share.groups for layer in group.layers)
        in_layers = (blocks[g.name].state.times(len(g.layers)) for g in share.groups)
        stages.append(
            Stage(
                inputs,
                {group.name: blocks[group.name] for group in share.groups},
                [name for _, name in named],
                outputs,
                min(recipe.grad_accum, layout.pp - index),
                total_state((inputs.state, *in_layers, outputs.state)),
            )
        )
    return stages


def _block(model: Model, group: Group, storage: Storage, recipe: Recipe, ranks: Ranks) -> Block:
    parts = [
        (part, modules_of(piece.weights, part.key, ranks))
        for part, piece in zip(model.blocks[group.name], group.pieces, strict=True)
    ]
    stored = storage.stored_group(group._replace(layers=group.layers[:1]))
    return Block(parts, state_of(stored, (one for _, modules in parts for one in modules), recipe))
