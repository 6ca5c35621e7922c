"""`--offload auto`: the quickest placement that fits.

A byte in RAM costs time each time that it is read, so the GPUs are kept as full as they can be. A
token reads few of the experts and all of the rest, so it is nearly always best that experts leave
first. The cache stays with its layer: moving it alone would free no more for each byte read.
"""

from collections.abc import Callable, Iterator
from operator import add
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.inventory.records import Inventory
from llmsize.serving.deployment import Deployment, Holding
from llmsize.serving.engines.llama_cpp.caches import sequence_bytes
from llmsize.serving.engines.llama_cpp.limits import shares_caches
from llmsize.serving.engines.llama_cpp.packing import pack_slots
from llmsize.serving.engines.llama_cpp.placement import Offload, loose_bytes_by_slot, slot_count
from llmsize.serving.memory import EstimateEnd, MemoryUse, memory_use
from llmsize.serving.step_time import decode_rate


class _Move(NamedTuple):
    """What goes to the host: the first slots whole, and the experts of the first layers."""

    host_slots: int
    cpu_moe_layers: int


class _SlotBytes(NamedTuple):
    """What each slot puts on its GPU."""

    with_experts: list[float]
    without_experts: list[float]

    def under(self, move: _Move) -> list[float]:
        """For the slots that stay on the GPUs."""
        first_with_experts = max(move.host_slots, move.cpu_moe_layers)
        lighter = self.without_experts[move.host_slots : first_with_experts]
        return lighter + self.with_experts[first_with_experts:]


class _Placed(NamedTuple):
    deployment: Deployment
    use: MemoryUse

    def fits_gpus(self, end: EstimateEnd) -> bool:
        return all(end(gpu.spare_bytes) >= 0 for gpu in self.use.gpus)

    def room_bytes(self, end: EstimateEnd) -> list[float]:
        """What each GPU has for weights and cache."""
        return [end(gpu.spare_bytes) + gpu.weights_bytes + gpu.kv_bytes for gpu in self.use.gpus]


class OffloadSearch:
    """Slots are packed by arithmetic, and each packing is then judged as `fit` would judge it."""

    def __init__(
        self,
        placed: Callable[[Offload], Deployment],
        start: Offload,
        workload: Workload,
        micro_batch: int,
    ) -> None:
        """`placed` gives the deployment for a placement. `start` has every slot on the GPUs."""
        self.placed, self.start, self.workload = placed, start, workload
        self.micro_batch = micro_batch
        self.all_on_gpus = self._judged(start)
        # Like GPUs are filled evenly, but layers that share a cache are best kept on one.
        fills_in_order = shares_caches(self.all_on_gpus.deployment.target)
        self.ranks = [
            (gpu.bandwidth_gb_s or 0, -index if fills_in_order else 0)
            for index, gpu in enumerate(self.all_on_gpus.deployment.gpus)
        ]

    def quickest(self) -> Deployment:
        """One that surely fits, else one that probably does, else the nearest."""
        surely_fits = all(gpu.verdict == "fits" for gpu in self.all_on_gpus.use.gpus)
        if surely_fits and len(set(self.ranks)) == 1:
            return self.all_on_gpus.deployment
        slots = self._slot_bytes()
        if (sure := self._quickest_within(slots, lambda spare: spare.low)) and sure.use.fits:
            return sure.deployment
        # Nothing is sure to fit the GPUs, or RAM is short and filling them further may be enough.
        probable = self._quickest_within(slots, lambda spare: spare.value)
        return (probable or self.all_on_gpus).deployment

    def _quickest_within(self, slots: _SlotBytes, end: EstimateEnd) -> _Placed | None:
        found: list[_Placed] = []
        for moves in self._orders(slots):
            if placed := self._first_within(moves, slots, end):
                if placed.deployment.runs_on == "gpu":
                    return placed
                found.append(placed)
        if len(found) > 1:  # Timing a placement is slow, so it is done only to choose.
            return max(found, key=self._merit)
        return found[0] if found else None

    def _merit(self, placed: _Placed) -> tuple[bool, float]:
        return placed.use.fits, decode_rate(placed.deployment, self.workload).value

    def _orders(self, slots: _SlotBytes) -> Iterator[list[_Move]]:
        """The ways to move ever more to the host: experts before layers, or layers alone."""
        counts = range(len(slots.with_experts) + 1)
        moe_slots = [n for n in counts[:-1] if slots.with_experts[n] > slots.without_experts[n]]
        if moe_slots:
            layers = self.all_on_gpus.deployment.target.model.layers
            experts_first = [_Move(0, 0), *(_Move(0, slot + 1) for slot in moe_slots)]
            yield experts_first + [_Move(host_slots, layers) for host_slots in counts[1:]]
        yield [_Move(host_slots, 0) for host_slots in counts]

    def _first_within(
        self, moves: list[_Move], slots: _SlotBytes, end: EstimateEnd
    ) -> _Placed | None:
        """A GPU's room depends on its buffer, and so on the placement. Each trial corrects it."""
        rooms = self.all_on_gpus.room_bytes(end)
        for index, move in enumerate(moves):
            if not (placed := self._packed(move, slots, rooms, end)):
                continue
            rooms = placed.room_bytes(end)
            if placed.fits_gpus(end):
                # The moves before were packed into rooms that may since have grown.
                for earlier in reversed(moves[:index]):
                    better = self._packed(earlier, slots, placed.room_bytes(end), end)
                    if not (better and better.fits_gpus(end)):
                        break
                    placed = better
                return placed
        return None

    def _packed(
        self, move: _Move, slots: _SlotBytes, rooms: list[float], end: EstimateEnd
    ) -> _Placed | None:
        """A split that fits those rooms, or the last one tried. None if there is none to try."""
        sizes = slots.under(move)
        placed, tried = None, set()
        while (counts := pack_slots(sizes, rooms, self.ranks)) and counts not in tried:
            tried.add(counts)
            placed = self._judged(
                self.start._replace(
                    host_slots=move.host_slots, gpu_slots=counts, cpu_moe_layers=move.cpu_moe_layers
                )
            )
            if placed.fits_gpus(end):
                break
            rooms = placed.room_bytes(end)
        return placed

    def _judged(self, offload: Offload) -> _Placed:
        deployment = self.placed(offload)
        return _Placed(deployment, memory_use(deployment, self.workload))

    def _slot_bytes(self) -> _SlotBytes:
        served = self.all_on_gpus.deployment.target
        sequences = 0 if self.start.is_cache_on_host else self.all_on_gpus.use.host.sequences
        experts, rest = [0.0] * slot_count(served), [0.0] * slot_count(served)
        for group in served.inventory.groups:
            one_layer = Holding(served, Inventory((), (group._replace(layers=(0,)),), ()))
            cache_bytes = sequences * sequence_bytes(one_layer, self.workload.ctx, self.micro_batch)
            for layer in group.layers:
                rest[layer] += cache_bytes
            for stored in served.storage.stored_group(group):
                if stored.weight.use != "lookup":
                    sizes = experts if stored.weight.component == "experts" else rest
                    layer_bytes = stored.size_bytes / stored.layers
                    for layer in stored.layer_indices:
                        sizes[layer] += layer_bytes
        for slot, size in loose_bytes_by_slot(served).items():
            rest[slot] += size
        # The head's slot has all else that is on the GPUs: in unified memory, the tables too.
        all_bytes = sum(gpu.weights_bytes + gpu.kv_bytes for gpu in self.all_on_gpus.use.gpus)
        rest[-1] += all_bytes - sum(rest) - sum(experts)
        return _SlotBytes(list(map(add, rest, experts)), rest)
