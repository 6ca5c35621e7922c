"""Weights as the modules that transformers holds them in, and the adapters that PEFT adds."""

from collections.abc import Iterator, Mapping
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

from llmsize.errors import LlmsizeError, quoted
from llmsize.inventory.records import Inventory, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.model import Model
from llmsize.storage.module_names import leaf_names, names_in_layer
from llmsize.training.recipe import Adapters

Address = tuple[str, str, str]
"""A part's key, a component, and the name of a weight or of its stack."""


class Module(NamedTuple):
    """One matrix, several that are stacked to make one product, or a table."""

    weights: tuple[Weight, ...]
    rank: int = 0
    """Of its adapter, if it has one."""
    is_saved: bool = False
    """PEFT's `modules_to_save`: a copy is trained whole, and the original stays, frozen."""

    @property
    def first(self) -> Weight:
        return self.weights[0]

    @property
    def is_routed(self) -> bool:
        return self.first.component == "experts"

    @property
    def adapts_parameter(self) -> bool:
        """PEFT's `ParamWrapper` adds the adapter to a copy of the weight, in every forward pass."""
        return bool(self.rank) and (self.is_routed or self.first.role is Role.ROUTER)

    @property
    def inputs(self) -> int:
        return self.first.shape[1]

    @property
    def outputs(self) -> int:
        return sum(weight.shape[0] for weight in self.weights)

    @property
    def elements(self) -> int:
        return self.inputs * self.outputs * self.first.copies

    @property
    def adapter_parameters(self) -> int:
        return self.rank * (self.inputs + self.outputs) * self.first.copies


class Targets(NamedTuple):
    """What PEFT changes."""

    ranks: Mapping[Address, int] = MappingProxyType({})
    saved: frozenset[Address] = frozenset()
    unmatched: tuple[tuple[str, str], ...] = ()
    """Each flag, with a name in it that is no module's."""

    @property
    def has_experts(self) -> bool:
        return any(component == "experts" for _, component, _ in self.ranks)


def modules_of(piece: Piece, targets: Targets) -> list[Module]:
    stacks: dict[Address, list[Weight]] = {}
    for weight in piece.weights:
        if weight.use != "elementwise":
            stacks.setdefault(_address(weight, piece.part_key), []).append(weight)
    return [
        Module(tuple(stack), targets.ranks.get(address, 0), address in targets.saved)
        for address, stack in stacks.items()
    ]


def all_modules(inventory: Inventory, targets: Targets) -> Iterator[tuple[str, Module, int]]:
    """Every module, with its part's key and the number of layers that have it."""
    pieces = [(Piece(None, (*inventory.inputs, *inventory.outputs)), 1)]
    pieces += ((piece, len(group.layers)) for group in inventory.groups for piece in group.pieces)
    for piece, layers in pieces:
        for module in modules_of(piece, targets):
            yield piece.part_key, module, layers


def find_targets(model: Model, inventory: Inventory, lora: Adapters | None) -> Targets:
    """Which modules get an adapter, or a copy. As in PEFT, it is enough that one name matches."""
    if not lora:
        return Targets()
    modules = {_address(one.first, key): one for key, one, _ in all_modules(inventory, Targets())}
    adapted = {name: _matching(name, modules) for name in lora.targets}
    saved = {name: _matching(name, modules) for name in lora.modules_to_save}
    chosen = list(chain(*adapted.values()))
    if not adapted:
        chosen = [address for address, module in modules.items() if is_hidden_matrix(module.first)]
    if not chosen:
        names = (_leaves(one.first, address[0])[0] for address, one in modules.items())
        raise LlmsizeError(
            f"--lora-targets: {quoted(','.join(adapted))} names no module of {model.name}; "
            f"choose from {', '.join(dict.fromkeys(names))}"
        )
    whole = frozenset(chain(*saved.values()))
    # PEFT gives the experts' stack of gate and up twice the rank, as it stands for two modules.
    ranks = {
        address: lora.rank * (len(modules[address].weights) if modules[address].is_routed else 1)
        for address in chosen
        if address not in whole
    }
    unmatched = tuple(
        (flag, name)
        for flag, matches in (("--lora-targets", adapted), ("--modules-to-save", saved))
        for name, found in matches.items()
        if not found
    )
    return Targets(ranks, whole, unmatched)


def _address(weight: Weight, part_key: str) -> Address:
    if weight.component == "experts" and weight.role in (Role.GATE, Role.UP):
        return part_key, weight.component, Role.GATE_UP  # transformers 5 stacks the two.
    return part_key, weight.component, weight.fused_into or weight.name


def is_hidden_matrix(weight: Weight) -> bool:
    """These are what PEFT's all-linear adapts, and what Muon updates."""
    return weight.use == "matmul" and weight.component != "head"


def _matching(target: str, modules: Mapping[Address, Module]) -> list[Address]:
    """Those that usually have this name, else those that some checkpoints call so."""

    def having(*, usual_only: bool) -> list[Address]:
        return [
            address
            for address, module in modules.items()
            if any(_is_called(target, weight, address[0], usual_only) for weight in module.weights)
        ]

    return having(usual_only=True) or having(usual_only=False)


def _is_called(target: str, weight: Weight, part_key: str, usual_only: bool) -> bool:
    leaves = _leaves(weight, part_key)
    endings = tuple(f".{leaf}" for leaf in (leaves[:1] if usual_only else leaves))
    names = (f".{name}" for name in names_in_layer(weight, part_key, False, mentioned=target))
    return any(name.endswith(endings) and name.endswith(f".{target}") for name in names)


def _leaves(weight: Weight, part_key: str) -> tuple[str, ...]:
    """The usual name first. KDA's modules are named as attention's are."""
    return ("o_proj",) if (part_key, weight.role) == ("kda", Role.OUT) else leaf_names(weight)
