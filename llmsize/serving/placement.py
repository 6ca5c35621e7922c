"""A set-up's memory on its fullest GPU."""

from math import inf
from typing import NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.hardware.layout import require_layout
from llmsize.hardware.sharding import shard
from llmsize.inventory.lower import lower
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate, Verdict, verdict_of
from llmsize.serving.setup import Allocation, Paging, Setup


class GpuMemory(NamedTuple):
    weights_bytes: float
    allocation: Allocation
    paging: Paging | None
    sequences: int

    @property
    def kv_bytes(self) -> float:
        return self.paging.sequence_bytes * self.sequences if self.paging else 0

    @property
    def spare(self) -> Estimate:
        if self.allocation.overdraft_bytes:
            return Estimate.exactly(-self.allocation.overdraft_bytes)
        return self.allocation.budget - self.kv_bytes

    @property
    def fits(self) -> bool:
        return self.spare.value >= 0

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.spare)

    @property
    def concurrency(self) -> Estimate:
        if self.paging:
            return self.allocation.budget.map(self.paging.concurrency)
        return Estimate.exactly(inf if self.fits else 0)


class Placement:
    """The weights are priced once, so that other batches and contexts are quick to try."""

    def __init__(self, setup: Setup) -> None:
        inventory = lower(setup.model)
        if obstacle := setup.engine.obstacle(setup.gpu, setup.layout):
            raise LlmsizeError(obstacle)
        require_layout(setup.model.name, inventory, setup.layout)
        self.setup = setup
        self.stages: list[Inventory] = shard(inventory, setup.layout)
        self._loaded_bytes = [setup.engine.loaded_bytes(setup, stage) for stage in self.stages]

    def memory(self, ctx: int | None = None, batch: int | None = None) -> GpuMemory:
        """Of the GPU with room for the fewest sequences: it decides for all."""
        setup = self.setup._replace(ctx=ctx or self.setup.ctx, batch=batch or self.setup.batch)
        stages = (
            GpuMemory(
                loaded,
                setup.engine.allocation(setup, stage, loaded),
                setup.engine.paging(setup, stage),
                setup.replica_batch,
            )
            for stage, loaded in zip(self.stages, self._loaded_bytes, strict=True)
        )
        return min(stages, key=lambda one: (one.concurrency.value, one.spare.value))

    def longest_ctx(self, limit: int) -> Estimate:
        """At the set-up's batch, up to `limit`."""

        def longest(bound: str) -> int:
            low, high = 0, limit
            while low < high:
                middle = (low + high + 1) // 2
                fits = getattr(self.memory(ctx=middle).spare, bound) >= 0
                low, high = (middle, high) if fits else (low, middle - 1)
            return low

        return Estimate(longest("value"), longest("low"), longest("high"))
