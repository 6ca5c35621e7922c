"""The memory of each device under a workload, and the largest workloads that fit."""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device
from llmsize.result import Estimate, Verdict, verdict_of
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.base import Allocation, Paging
from llmsize.units import format_bytes, largest_count

# Picks an estimate's central value, or one end of its range.
EstimateEnd = Callable[[Estimate], float]
_ENDS: tuple[EstimateEnd, ...] = (lambda one: one.value, lambda one: one.low, lambda one: one.high)


class DeviceMemory(NamedTuple):
    device: Device
    usable_bytes: Estimate | None
    """None for a host whose RAM is not known."""
    weights_bytes: float
    allocation: Allocation
    paging: Paging | None
    sequences: int

    @property
    def kv_bytes(self) -> float:
        return self.paging.batch_bytes(self.sequences) if self.paging else 0

    @property
    def used_bytes(self) -> Estimate:
        activations, overhead, _, _ = self.allocation
        return activations + overhead + self.weights_bytes + self.kv_bytes

    @property
    def spare_bytes(self) -> Estimate:
        spare = self.allocation.kv_budget_bytes - self.kv_bytes
        unclaimed = self.allocation.unclaimed_bytes
        return spare.at_most(unclaimed) if unclaimed and unclaimed.low < 0 else spare

    @property
    def fits(self) -> bool:
        return self.spare_bytes.value >= 0

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.spare_bytes)

    @property
    def concurrency(self) -> Estimate:
        """The sequences that the cache has room for."""
        if self.paging:
            return self.allocation.kv_budget_bytes.map(self.paging.concurrency)
        return self.spare_bytes.map(lambda spare: inf if spare >= 0 else 0)


class MemoryUse(NamedTuple):
    gpus: list[DeviceMemory]
    """One GPU of each pipeline stage."""
    host: DeviceMemory
    is_past_limit: bool = False
    """The batch is more than the engine ever runs at once."""

    @property
    def is_host_judged(self) -> bool:
        # Where memory is unified, the GPU's share of it already leaves room for the program.
        is_in_use = bool(self.host.weights_bytes or self.host.paging)
        return is_in_use and bool(self.host.usable_bytes)

    @property
    def judged(self) -> list[DeviceMemory]:
        """The devices that the verdict covers."""
        return [*self.gpus, self.host] if self.is_host_judged else self.gpus

    @property
    def fullest(self) -> DeviceMemory:
        """The GPU with the least headroom, or the host where there is no GPU."""
        return min(self.gpus or [self.host], key=_headroom)

    @property
    def tightest(self) -> DeviceMemory:
        """The device with the least headroom, which decides the verdict."""
        return min(self.judged, key=_headroom)

    @property
    def fits(self) -> bool:
        return self.tightest.fits and not self.is_past_limit

    def fits_at(self, end: EstimateEnd) -> bool:
        """Whether it fits with the spare bytes of every device at that end of their range."""
        return not self.is_past_limit and all(end(one.spare_bytes) >= 0 for one in self.judged)

    @property
    def verdict(self) -> Verdict:
        return "no" if self.is_past_limit else self.tightest.verdict

    @property
    def shortfall(self) -> str:
        """In words, for one that does not fit."""
        size = format_bytes(-self.tightest.spare_bytes.value)
        if self.tightest is self.host:
            return f"{size} short of RAM"
        return f"{size} short on {'the fullest' if len(self.gpus) > 1 else 'each'} GPU"


def memory_use(deployment: Deployment, workload: Workload) -> MemoryUse:
    engine, sequences = deployment.engine, deployment.replica_batch(workload)
    stages = zip(deployment.loaded_stages, engine.allocations(deployment, workload), strict=True)
    gpus = [
        DeviceMemory(
            share.device,
            share.device.usable_bytes,
            weights_bytes,
            _corrected(allocation, deployment),
            engine.paging(deployment, share, workload),
            sequences,
        )
        for (share, weights_bytes), allocation in stages
    ]
    is_past_limit = sequences > (engine.concurrency_limit or sequences)
    return MemoryUse(gpus, _host_memory(deployment, workload, gpus), is_past_limit)


def _corrected(allocation: Allocation, deployment: Deployment) -> Allocation:
    """A start-up log leaves no doubt about the budget."""
    if (correction := deployment.budget_correction_bytes) is None:
        return allocation
    budget = Estimate.exactly(round(allocation.kv_budget_bytes.value + correction))
    return allocation._replace(kv_budget_bytes=budget, unclaimed_bytes=None)


def max_total_tokens(deployment: Deployment, workload: Workload, use: MemoryUse) -> Estimate | None:
    """In one replica, whose poorest stage decides. None for an engine that has no such figure."""

    def tokens(end: EstimateEnd) -> float:
        counts = (
            deployment.engine.total_tokens(
                deployment, share, workload, end(memory.allocation.kv_budget_bytes)
            )
            for share, memory in zip(deployment.placement.stages, use.gpus, strict=True)
        )
        return min((count for count in counts if count is not None), default=inf)

    return Estimate(*map(tokens, _ENDS)) if tokens(_ENDS[0]) < inf else None


def _host_memory(
    deployment: Deployment, workload: Workload, gpus: list[DeviceMemory]
) -> DeviceMemory:
    engine, share = deployment.engine, deployment.placement.host
    usable = share.device.usable_bytes
    if usable and deployment.is_unified:
        usable -= gpus[0].used_bytes
    weights_bytes = share.stored_bytes
    activations, overhead = engine.host_buffers(deployment, workload)
    budget = (usable or Estimate.exactly(inf)) - activations - overhead - weights_bytes
    return DeviceMemory(
        share.device,
        usable,
        weights_bytes,
        Allocation(activations, overhead, budget),
        engine.paging(deployment, share, workload),
        deployment.replica_batch(workload),
    )


def _headroom(memory: DeviceMemory) -> tuple[float, ...]:
    """A sort key: the worst verdict first, then room for the fewest sequences."""
    spare = memory.spare_bytes
    verdict = (spare.high >= 0, spare.value >= 0, spare.low >= 0)
    return (*verdict, memory.concurrency.value, spare.value)


def max_ctx(deployment: Deployment, batch: int, limit: int) -> Estimate:
    """The longest context that fits at this batch, up to `limit`."""

    # The three searches take most of their steps alike.
    use_at = cache(lambda ctx: memory_use(deployment, Workload(batch, ctx)))

    def longest(end: EstimateEnd) -> int:
        return largest_count(lambda ctx: use_at(ctx).fits_at(end), limit)

    return Estimate(*map(longest, _ENDS))


def max_concurrency(deployment: Deployment, ctx: int) -> Estimate | None:
    """The most sequences of `ctx` tokens in one replica. None where no cache is judged."""
    if not (found := _most_sequences(deployment, ctx, _ENDS)):
        return None
    central, low, high = found
    return Estimate(central, min(low, central), max(high, central))


def central_concurrency(deployment: Deployment, ctx: int) -> float | None:
    """`max_concurrency` without its range, which takes two more searches."""
    found = _most_sequences(deployment, ctx, _ENDS[:1])
    return found[0] if found else None


def max_batch(deployment: Deployment, ctx: int, concurrency: Estimate) -> Estimate:
    """The largest batch that fits, and that the engine runs at once, over all the replicas."""

    one_sequence = memory_use(deployment, Workload(1, ctx))
    limit = deployment.engine.replica_limit(deployment)

    def largest(end: EstimateEnd) -> int:
        sequences = int(end(concurrency)) if one_sequence.fits_at(end) else 0
        return min(sequences, limit or sequences) * deployment.layout.dp

    return Estimate(*map(largest, _ENDS))


def _most_sequences(deployment: Deployment, ctx: int, ends: Sequence[EstimateEnd]) -> list[float]:
    """The cache's capacity at each of those ends. It is empty where no cache is judged.

    The capacity is at the engine's default limit on sequences, as the engine logs it. A batch above
    that limit raises it, which takes memory from the cache. So where the capacity is more than then
    fits, the answer is the largest batch that does.
    """
    at_default_limit = memory_use(deployment, Workload(1, ctx)).judged
    if not any(memory.paging for memory in at_default_limit):
        return []

    @cache
    def use_at(sequences: int) -> MemoryUse:
        return memory_use(deployment, Workload(sequences * deployment.layout.dp, ctx))

    def most(end: EstimateEnd) -> float:
        capacity = min(end(memory.concurrency) for memory in at_default_limit)
        if capacity < 1 or use_at(int(capacity)).fits_at(end):
            return capacity
        return float(largest_count(lambda count: use_at(count).fits_at(end), int(capacity)))

    return [most(end) for end in ends]
