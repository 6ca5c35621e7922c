"""Which device holds each tensor and cache, as in `load_tensors` (src/llama-model.cpp).

llama.cpp gives out slots: one for each block of the file, and a last one for the head.
"""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from llmsize.inventory.records import Group, Inventory, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.serving.deployment import Deployment, Holding, Placement, ServedModel, Share
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.serving.engines.llama_cpp.options import LlamaCppOptions
from llmsize.specs.feedforward import Moe

# A device is a GPU's index, or this.
HOST = -1


class Offload(NamedTuple):
    """The options, resolved for one model on these GPUs."""

    host_slots: int
    """The first ones stay on the host."""
    gpu_slots: tuple[int, ...]
    """How many of the rest each GPU takes, in order."""
    cpu_moe_layers: int
    """The experts of this many blocks, from the first, stay on the host."""
    is_cache_on_host: bool

    @property
    def devices(self) -> list[int]:
        """Of each slot."""
        on_gpus = [gpu for gpu, slots in enumerate(self.gpu_slots) for _ in range(slots)]
        return [HOST] * self.host_slots + on_gpus

    @property
    def is_all_on_gpus(self) -> bool:
        return not (self.host_slots or self.cpu_moe_layers or self.is_cache_on_host)

    @property
    def is_pipelined(self) -> bool:
        """`pipeline_parallel`, in src/llama-context.cpp."""
        return len(self.gpu_slots) > 1 and self.is_all_on_gpus


@dataclass(frozen=True)
class OffloadedPlacement(Placement):
    offload: Offload
    """What it was made from. The compute buffers depend on it too."""


def slot_count(served: ServedModel) -> int:
    """A file's MTP blocks have slots too, even where they are not loaded."""
    return served.model.layers + served.storage.mtp_layers + 1


def resolve_offload(deployment: Deployment, options: LlamaCppOptions) -> Offload:
    model, slots = deployment.target.model, slot_count(deployment.target)
    if not deployment.gpus:
        return Offload(slots, (), 0, is_cache_on_host=False)
    offloaded = slots if options.n_gpu_layers is None else min(slots, options.n_gpu_layers)
    shares = options.tensor_split or [gpu.usable_bytes.value for gpu in deployment.gpus]
    cpu_moe_layers = model.layers if options.cpu_moe else min(model.layers, options.n_cpu_moe or 0)
    return Offload(
        host_slots=slots - offloaded,
        gpu_slots=_split(offloaded, shares),
        cpu_moe_layers=cpu_moe_layers if model.has_part(Moe) else 0,
        is_cache_on_host=options.no_kv_offload,
    )


def place(deployment: Deployment, offload: Offload) -> OffloadedPlacement:
    """Any other model goes whole with the target's head."""
    target = deployment.target
    slot_devices = offload.devices
    head_device = slot_devices[-1]
    # Tables stay on the host. Where memory is unified, the GPU maps the same bytes.
    table_device = head_device if deployment.is_unified else HOST
    holdings: dict[int, list[Holding]] = defaultdict(list)
    for served in deployment.models:
        rules = _Rules(slot_devices, table_device, offload)
        if served is not target:
            whole = offload._replace(cpu_moe_layers=0)
            rules = _Rules([head_device] * slot_count(served), table_device, whole)
        groups = rules.groups_by_device(served.inventory)
        for device in (HOST, *range(len(deployment.gpus))):
            holding = rules.holding(served, device, groups[device])
            if served is target or holding.inventory.groups or holding.inventory.inputs:
                holdings[device].append(holding)
    stages = [Share(gpu, tuple(holdings[index])) for index, gpu in enumerate(deployment.gpus)]
    return OffloadedPlacement(stages, Share(deployment.host, tuple(holdings[HOST])), offload)


def loose_bytes_by_slot(served: ServedModel) -> dict[int, int]:
    """What is loaded of the file beside the model's weights."""
    model, storage = served.model, served.storage
    sizes = {}
    if storage.mtp_layers and model.family in llama_cpp_constants().families.loads_mtp:
        sizes[model.layers] = storage.mtp_bytes
    if storage.is_shipped and model.origin.gguf.is_for_ollama:  # Which always loads the tower.
        sizes[slot_count(served) - 1] = model.origin.gguf.tower_bytes
    return sizes


class _Rules(NamedTuple):
    slot_devices: Sequence[int]
    table_device: int
    offload: Offload

    def holding(self, served: ServedModel, device: int, groups: Sequence[Group]) -> Holding:
        inventory, first, head = served.inventory, self.slot_devices[0], self.slot_devices[-1]
        inputs = tuple(w for w in inventory.inputs if self._device_of(w, first, first) == device)
        outputs = inventory.outputs if device == head else ()
        if head != self.table_device:  # A tied head is then a copy of its own.
            outputs = tuple(weight._replace(tied=False) for weight in outputs)
        loose = loose_bytes_by_slot(served).items()
        loose_bytes = sum(size for slot, size in loose if self.slot_devices[slot] == device)
        return Holding(served, Inventory(inputs, tuple(groups), outputs), loose_bytes)

    def groups_by_device(self, inventory: Inventory) -> defaultdict[int, list[Group]]:
        """What each device has of the layers."""
        held = defaultdict(list)
        for group in inventory.groups:
            for (slot_device, expert_device), layers in self._placed_alike(group).items():
                for device, pieces in self._pieces(group, slot_device, expert_device).items():
                    held[device].append(Group(group.name, tuple(layers), pieces))
        return held

    def _placed_alike(self, group: Group) -> dict[tuple[int, int], list[int]]:
        """Its layers, by the device of their slot and that of their experts."""
        alike = defaultdict(list)
        for layer in group.layers:
            slot_device = self.slot_devices[layer]
            expert_device = HOST if layer < self.offload.cpu_moe_layers else slot_device
            alike[slot_device, expert_device].append(layer)
        return alike

    def _pieces(
        self, group: Group, slot_device: int, expert_device: int
    ) -> dict[int, tuple[Piece, ...]]:
        """One layer's pieces, for each device that has some of its weights or its cache."""
        weights: dict[int, list[list[Weight]]] = defaultdict(lambda: [[] for _ in group.pieces])
        for index, piece in enumerate(group.pieces):
            for weight in piece.weights:
                weights[self._device_of(weight, slot_device, expert_device)][index].append(weight)
        cache_device = HOST if self.offload.is_cache_on_host else slot_device
        devices = {*weights, cache_device} if group.caches else set(weights)
        return {
            device: tuple(
                _part_of(piece, held, has_cache=device == cache_device)
                for piece, held in zip(group.pieces, weights[device], strict=True)
            )
            for device in devices
        }

    def _device_of(self, weight: Weight, slot_device: int, expert_device: int) -> int:
        if weight.use == "lookup":
            return self.table_device
        if weight.component == "experts":
            return expert_device
        if weight.role is Role.LAYER_INPUT:  # The file has one tensor for all layers, in block 0.
            return self.slot_devices[0]
        return slot_device


def _part_of(piece: Piece, held: list[Weight], *, has_cache: bool) -> Piece:
    """Attention runs where its cache is."""
    weights = tuple(held)
    return piece._replace(weights=weights) if has_cache else Piece(piece.part, weights)


def _split(slots: int, shares: Sequence[float]) -> tuple[int, ...]:
    """Slot k of n goes to the first GPU whose running share is above k / n. Sizes play no part."""
    if len(shares) == 1:
        return (slots,)
    totals = list(accumulate(map(_float32, shares), lambda total, one: _float32(total + one)))
    ends = [_float32(total / totals[-1]) for total in totals]
    gpus = [bisect_right(ends, _float32(slot / slots)) for slot in range(slots)]
    return tuple(gpus.count(gpu) for gpu in range(len(shares)))


def _float32(value: float) -> float:
    """A slot on a boundary goes where llama.cpp's rounding sends it."""
    return float(struct.unpack("f", struct.pack("f", value))[0])
