"""How long one step of an engine takes: a roofline for each kind of work, and fixed costs."""

from collections import defaultdict
from math import inf, log2
from typing import NamedTuple

from llmsize.analysis.flops import share_touched
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.constants import Efficiency
from llmsize.serving.placement import Placement
from llmsize.units import ceil_div

# PCIe 4 x16, for a device whose links are not known.
ASSUMED_INTERCONNECT_GB_S = 32
IDEAL = Efficiency(
    bandwidth=1,
    cache_bandwidth=1,
    compute=1,
    expert_compute=1,
    min_tokens=0,
    layer_us=0,
    all_reduce_us=0,
    error=(1, 1),
)


class StepTime(NamedTuple):
    """Seconds, by what the hardware is waiting for."""

    weights: float = 0
    cache: float = 0
    compute: float = 0
    communication: float = 0
    overhead: float = 0

    @property
    def total(self) -> float:
        return sum(self)

    def plus(self, other: "StepTime", times: float = 1) -> "StepTime":
        return StepTime(*(mine + theirs * times for mine, theirs in zip(self, other, strict=True)))


class _Matrices(NamedTuple):
    """One GPU's matrices that the same tokens go through."""

    size_bytes: float
    seconds_per_token: float
    """At the device's peak."""
    chance: float
    """That a token uses any one of them: below 1 for routed experts."""


class StepTimer:
    def __init__(self, placement: Placement) -> None:
        self.setup = placement.setup
        self.efficiency = self.setup.engine.efficiency(self.setup.gpu)
        self._stages = [(stage, self._matrices(stage)) for stage in placement.stages]

    def decode(
        self, sequences: int, position: int, efficiency: Efficiency | None = None
    ) -> StepTime:
        """One token for each sequence."""
        if self.setup.engine.overlaps_stages:
            sequences = ceil_div(sequences, self.setup.layout.pp)
        total = StepTime()
        for stage, matrices in self._stages:
            read = sum(
                self.setup.cache.read_bytes(cache, position) * n for cache, n in stage.caches()
            )
            flops = sum(
                (
                    work.flops_per_token
                    + work.decode_flops_per_position * work.reach.attended(position)
                )
                * len(group.layers)
                for group in stage.groups
                for work in group.work
            )
            attention = (sequences * read, sequences * flops)
            total = total.plus(self._step(stage, matrices, sequences, attention, efficiency))
        return total

    def prefill(self, tokens: int, efficiency: Efficiency | None = None) -> StepTime:
        """One prompt alone, in as many steps as the engine needs."""
        steps = ceil_div(tokens, self.setup.engine.prefill_chunk(self.setup))
        total = StepTime()
        for stage, matrices in self._stages:
            flops = sum(
                (
                    work.flops_per_token * tokens
                    + work.flops_per_position * work.reach.attended_total(tokens)
                )
                * len(group.layers)
                for group in stage.groups
                for work in group.work
            )
            step = self._step(stage, matrices, tokens / steps, (0, flops / steps), efficiency)
            total = total.plus(step, steps)
        return total

    def with_error(self, seconds: float) -> Estimate:
        return Estimate(1, *self.efficiency.error) * seconds

    def _step(
        self,
        stage: Inventory,
        matrices: list[_Matrices],
        tokens: float,
        attention: tuple[float, float],
        efficiency: Efficiency | None,
    ) -> StepTime:
        """`attention` is the cache bytes read and the FLOPs of the scores."""
        efficiency = efficiency or self.efficiency
        gpu, layout = self.setup.gpu, self.setup.layout
        bandwidth = (gpu.bandwidth_gb_s or inf) * 1e9
        seconds: dict[str, float] = defaultdict(float)

        def wait(resource: str, reading: float, computing: float) -> None:
            seconds[resource if reading >= computing else "compute"] += max(reading, computing)

        for size_bytes, seconds_per_token, chance in matrices:
            # Replicas that pool their experts also send each other their tokens.
            routed = tokens if chance == 1 else tokens * max(1, layout.ep // layout.tp)
            touched = share_touched(chance, routed)
            reach = efficiency.compute if chance == 1 else efficiency.expert_compute
            reading = size_bytes * touched / (bandwidth * efficiency.bandwidth)
            least = efficiency.min_tokens * seconds_per_token / efficiency.compute
            wait("weights", max(reading, least), routed * seconds_per_token / reach)
        read_bytes, flops = attention
        computing = flops / ((gpu.peak_flops() or inf) * efficiency.compute)
        wait("cache", read_bytes / (bandwidth * efficiency.cache_bandwidth), computing)

        # Each part ends in an all-reduce. A layer of the usual kind has two parts.
        parts = sum(len(group.pieces) * len(group.layers) for group in stage.groups)
        seconds["overhead"] = parts / 2 * efficiency.layer_us * 1e-6
        if (peers := max(layout.tp, layout.ep)) > 1:
            sent_bytes = (
                2 * (peers - 1) / peers * tokens * self.setup.model.settings.hidden_size * 2
            )
            sending = sent_bytes / ((gpu.interconnect_gb_s or ASSUMED_INTERCONNECT_GB_S) * 1e9)
            seconds["communication"] = parts * (
                efficiency.all_reduce_us * 1e-6 * log2(peers) + sending
            )
        return StepTime(**seconds)

    def _matrices(self, stage: Inventory) -> list[_Matrices]:
        size_bytes: dict[float, float] = defaultdict(float)
        seconds: dict[float, float] = defaultdict(float)
        for stored in self.setup.storage.stored(stage):
            weight = stored.weight
            if weight.use == "lookup":
                continue
            spread = self.setup.layout.ep if weight.component == "experts" else 1
            chance = weight.used / (weight.copies * spread)
            size_bytes[chance] += stored.copy_bytes * weight.copies
            peak = self.setup.gpu.peak_flops(*stored.format.arithmetic) or inf
            seconds[chance] += weight.flops_per_token * stored.layers / spread / peak
        return [_Matrices(size_bytes[chance], seconds[chance], chance) for chance in size_bytes]
