"""`--offload auto`: the placement that keeps the most on the GPUs, and so is the quickest.

A byte in RAM costs time each time that it is read. A token reads few of the experts and all of the
rest, so experts leave the GPUs first, and whole layers only after them. The cache stays with its
layer: moving it alone would free no more for each byte read.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding
from llmsize.serving.engines.llama_cpp.caches import sequence_bytes
from llmsize.serving.engines.llama_cpp.placement import Offload, loose_bytes_by_slot, slot_count
from llmsize.serving.memory import MemoryUse, memory_use


class _SlotBytes(NamedTuple):
    """What each slot puts on its GPU."""

    experts: list[float]
    rest: list[float]

    def under(self, host_slots: int, cpu_moe_layers: int) -> list[float]:
        sizes = self.rest[:cpu_moe_layers]
        sizes += map(float.__add__, self.rest[cpu_moe_layers:], self.experts[cpu_moe_layers:])
        return sizes[host_slots:]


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
        self.whole = placed(start)
        self.whole_use = memory_use(self.whole, workload)
        self.micro_batch = micro_batch

    def quickest(self) -> Deployment:
        """One that surely fits, else one that probably does, else the nearest."""
        speeds = {gpu.bandwidth_gb_s for gpu in self.whole.gpus}
        if len(speeds) == 1 and all(gpu.verdict == "fits" for gpu in self.whole_use.gpus):
            return self.whole
        slots = self._slot_bytes()
        sure = self._first_within(slots, lambda spare: spare.low)
        if sure and memory_use(sure, self.workload).verdict == "fits":
            return sure
        # RAM is short or nearly so, and filling the GPUs further may be enough.
        probable = self._first_within(slots, lambda spare: spare.value)
        if sure and memory_use(sure, self.workload).fits:
            return sure
        return probable or self.whole

    def _first_within(
        self, slots: _SlotBytes, end: Callable[[Estimate], float]
    ) -> Deployment | None:
        """A GPU's room depends on its buffer, and so on the placement. Each trial corrects it."""
        speeds = [gpu.bandwidth_gb_s or 0 for gpu in self.whole.gpus]
        rooms = _rooms(self.whole_use, end)
        for host_slots, cpu_moe_layers in self._steps(slots):
            sizes, tried = slots.under(host_slots, cpu_moe_layers), set()
            while (counts := _pack(sizes, rooms, speeds)) and counts not in tried:
                tried.add(counts)
                offload = Offload(host_slots, counts, cpu_moe_layers, self.start.is_cache_on_host)
                trial = self.placed(offload)
                use = memory_use(trial, self.workload)
                if all(end(gpu.spare_bytes) >= 0 for gpu in use.gpus):
                    return trial
                rooms = _rooms(use, end)
        return None

    def _steps(self, slots: _SlotBytes) -> Iterator[tuple[int, int]]:
        """Host slots and `--n-cpu-moe`, from the quickest to the slowest."""
        with_experts = [layer + 1 for layer, size in enumerate(slots.experts) if size]
        yield from ((0, layers) for layers in (0, *with_experts))
        all_experts = self.whole.target.model.layers if with_experts else 0
        yield from ((host_slots, all_experts) for host_slots in range(1, len(slots.rest) + 1))

    def _slot_bytes(self) -> _SlotBytes:
        served = self.whole.target
        sequences = 0 if self.start.is_cache_on_host else self.whole.replica_batch(self.workload)
        slots = _SlotBytes([0.0] * slot_count(served), [0.0] * slot_count(served))
        for group in served.inventory.groups:
            one_layer = Holding(served, Inventory((), (group._replace(layers=(0,)),), ()))
            cache_bytes = sequences * sequence_bytes(one_layer, self.workload.ctx, self.micro_batch)
            for layer in group.layers:
                slots.rest[layer] += cache_bytes
                for stored in served.storage.stored_group(group._replace(layers=(layer,))):
                    if stored.weight.component == "experts":
                        slots.experts[layer] += stored.size_bytes
                    elif stored.weight.use != "lookup":
                        slots.rest[layer] += stored.size_bytes
        head = served.storage.stored(Inventory((), (), served.inventory.outputs))
        slots.rest[-1] += sum(stored.copy_bytes for stored in head)
        for slot, size in loose_bytes_by_slot(served).items():
            slots.rest[slot] += size
        return slots


def _rooms(use: MemoryUse, end: Callable[[Estimate], float]) -> list[float]:
    """What each GPU has for weights and cache."""
    return [end(gpu.spare_bytes) + gpu.weights_bytes + gpu.kv_bytes for gpu in use.gpus]


def _pack(
    sizes: Sequence[float], rooms: Sequence[float], speeds: Sequence[float]
) -> tuple[int, ...] | None:
    """How many slots each GPU takes, in order. Quicker ones take all that they can."""
    if min(rooms) < 0 or sum(sizes) > sum(rooms):
        return None
    totals = list(accumulate(sizes, initial=0))
    # Filling from the last GPU gives the earliest slot at which each one may start.
    earliest = [len(sizes)]
    for room in reversed(rooms):
        earliest.insert(0, bisect_left(totals, totals[earliest[0]] - room))
    if earliest[0] > 0:
        return None
    counts, start = [], 0
    for gpu, room in enumerate(rooms):
        least = max(start, earliest[gpu + 1])
        most = max(least, bisect_right(totals, totals[start] + room) - 1)
        later = speeds[gpu + 1 :]
        if not later or speeds[gpu] > min(later):
            stop = most
        elif speeds[gpu] < max(later):
            stop = least
        else:  # They are as quick as each other, so each is filled to the same share.
            even = totals[start] + (totals[-1] - totals[start]) * room / (sum(rooms[gpu:]) or 1)
            stop = min(range(least, most + 1), key=lambda slot: abs(totals[slot] - even))
        counts.append(stop - start)
        start = stop
    return tuple(counts)
