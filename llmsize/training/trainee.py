"""A model as it is loaded for training, and the units of it that one GPU holds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from llmsize.hardware.sharding import shard
from llmsize.inventory.lower import lower
from llmsize.inventory.records import Inventory, Piece, Weight
from llmsize.specs.model import Model
from llmsize.specs.quantization import Scheme
from llmsize.storage.formats import Format, unquantized
from llmsize.storage.schemes import SchemeStorage
from llmsize.storage.storage import Place, Storage, Stored
from llmsize.training.model_state import ModelState, state_on_one_gpu, total_state, whole_states
from llmsize.training.modules import Module, all_modules, find_targets, modules_of
from llmsize.training.recipe import Recipe
from llmsize.training.tape import Op


class Unit(NamedTuple):
    """One layer, the embedding or the head: what FSDP gathers and reduces as a whole."""

    pieces: Sequence[tuple[Piece, list[Module]]] = ()
    dense: ModelState = ModelState()
    """Before ZeRO and offloading, as is `experts`, which has other replicas."""
    experts: ModelState = ModelState()

    @property
    def modules(self) -> list[Module]:
        return [module for _, modules in self.pieces for module in modules]

    def state(self, recipe: Recipe) -> ModelState:
        dense = state_on_one_gpu(self.dense, recipe.layout.replicas, recipe)
        if not self.experts.weights_bytes:
            return dense
        experts = state_on_one_gpu(self.experts, recipe.layout.expert_dp, recipe)
        return total_state((dense, experts))


class Units(NamedTuple):
    inputs: Unit
    blocks: dict[str, Unit]
    outputs: Unit


class _WithoutExperts(SchemeStorage):
    """transformers 5 holds routed experts in one tensor, and gives bitsandbytes linears only."""

    def choose(self, weight: Weight, place: Place) -> Format:
        if weight.component == "experts":
            return unquantized(self.dtype)
        return super().choose(weight, place)

    @cached_property
    def unquantized_experts_bytes(self) -> float:
        return SchemeStorage(self.model, self.dtype, self.schemes).unquantized_experts_bytes


def _storage(model: Model, recipe: Recipe) -> Storage:
    if not (frozen := recipe.frozen_format):
        return SchemeStorage(model, recipe.dtype, ())
    scheme = Scheme(
        format="nf4" if frozen.name == "nf4" else "bnb-int8", double_quant=frozen.double_quant
    )
    storage_type = SchemeStorage if frozen.has_experts else _WithoutExperts
    return storage_type(model, recipe.dtype, [scheme])


class Trainee:
    """It serves any recipe that differs from its own only in layout, batch and recomputation."""

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.inventory = model, lower(model)
        self.targets = find_targets(model, self.inventory, recipe.lora)
        self.storage = _storage(model, recipe)
        self.layers = tuple(model.layer_blocks)
        """Each layer's block."""
        self.known_ops: dict[tuple[object, ...], dict[str, list[Op]]] = {}
        """What `layer_ops` has worked out so far."""
        self._units: dict[tuple[int, ...], Units] = {}

    @property
    def parameters(self) -> int:
        return sum(weight.parameters * layers for weight, layers in self.inventory.weights())

    def modules(self) -> Iterator[tuple[Module, int]]:
        """Every module of the whole model, with the number of layers that have it."""
        for _, module, layers in all_modules(self.inventory, self.targets):
            yield module, layers

    def units(self, recipe: Recipe) -> Units:
        """The layout must divide the model. A search asks for the same units many times."""
        layout = recipe.layout
        key = (layout.tp, layout.expert_tp, layout.ep, layout.pp > 1, recipe.is_fsdp)
        if key not in self._units:
            self._units[key] = self._cut(recipe)
        return self._units[key]

    def _cut(self, recipe: Recipe) -> Units:
        def unit(pieces: Iterable[Piece], stored: Iterable[Stored]) -> Unit:
            with_modules = [(piece, modules_of(piece, self.targets)) for piece in pieces]
            modules = (module for _, modules in with_modules for module in modules)
            states = list(whole_states(stored, modules, recipe))
            dense = (state for weight, state in states if weight.component != "experts")
            experts = (state for weight, state in states if weight.component == "experts")
            return Unit(with_modules, total_state(dense), total_state(experts))

        def outer_unit(weights: tuple[Weight, ...]) -> Unit:
            return unit([Piece(None, weights)], self.storage.stored(Inventory(weights, (), ())))

        stages = [range(len(self.layers))]
        if recipe.layout.pp > 1:  # A second stage, with no layers, gives a tied head its own copy.
            stages.append(range(0))
        shares = shard(self.inventory, recipe.layout, stages, recipe.framework.vocabulary_multiple)
        blocks = {
            group.name: unit(
                group.pieces, self.storage.stored_group(group._replace(layers=group.layers[:1]))
            )
            for group in shares[0].groups
        }
        return Units(outer_unit(shares[0].inputs), blocks, outer_unit(shares[-1].outputs))
