"""A set-up's memory on its fullest GPU."""

from bisect import bisect_left
from collections.abc import Callable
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
        spare, unclaimed = self.allocation.budget - self.kv_bytes, self.allocation.unclaimed
        return spare.at_most(unclaimed) if unclaimed and unclaimed.low < 0 else spare

    @property
    def fits(self) -> bool:
        return self.spare.value >= 0

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.spare)

    @property
    def fewest_blocks(self) -> int | None:
        if not self.paging:
            return None
        return int(max(0, self.allocation.budget.low) // self.paging.block_bytes)

    @property
    def concurrency(self) -> Estimate:
        if self.paging:
            return self.allocation.budget.map(self.paging.concurrency)
        return Estimate.exactly(inf if self.fits else 0)


class Placement:
    """The weights are priced once, so that other batches and contexts are quick to try."""

    def __init__(self, setup: Setup) -> None:
        inventory = lower(setup.model)
        if obstacle := setup.engine.obstacle(setup):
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

    def doubts(self) -> list[str]:
        found = (
            one for stage in self.stages for one in self.setup.engine.doubts(self.setup, stage)
        )
        return list(dict.fromkeys(found))

    def longest_ctx(self, limit: int) -> Estimate:
        """At the set-up's batch, up to `limit`."""

        def longest(spare: Callable[[GpuMemory], float]) -> int:
            lengths = range(1, limit + 1)
            return bisect_left(lengths, True, key=lambda ctx: spare(self.memory(ctx)) < 0)

        return Estimate(
            longest(lambda memory: memory.spare.value),
            longest(lambda memory: memory.spare.low),
            longest(lambda memory: memory.spare.high),
        )
