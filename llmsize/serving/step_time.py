"""How long one step of an engine takes: a roofline for each kind of work, and fixed costs.

The roofline is that of Williams, Waterman and Patterson (2009): work takes the longer of moving its
bytes and doing its arithmetic.
"""

from collections import defaultdict
from math import inf, log2
from typing import NamedTuple

from llmsize.analysis.flops import share_touched
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Gpu
from llmsize.inventory.records import Inventory, Work
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding
from llmsize.serving.engines.constants import Efficiency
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
_ACTIVATION_BYTES = 2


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
    peak_seconds_per_token: float
    routing_probability: float
    """That a token uses any one of them: 1, but for routed experts."""


class _TimedStage(NamedTuple):
    gpu: Gpu
    inventory: Inventory
    matrices: list[_Matrices]

    def work(self) -> list[tuple[Work, int]]:
        """With the number of layers that do it."""
        return [(work, len(group.layers)) for group in self.inventory.groups for work in group.work]


class StepTimer:
    """Times the target model."""

    def __init__(self, deployment: Deployment, workload: Workload) -> None:
        self.deployment, self.workload = deployment, workload
        self.efficiency = deployment.engine.efficiency(deployment.gpus[0])
        self._stages = [
            _TimedStage(gpu, target.inventory, self._matrices(gpu, target))
            for gpu, (target, *_) in deployment.placement.stages
        ]

    def decode(
        self, sequences: int, position: int, efficiency: Efficiency | None = None
    ) -> StepTime:
        """One token for each sequence."""
        if self.deployment.engine.overlaps_stages:
            sequences = ceil_div(sequences, self.deployment.layout.pp)
        formats, total = self.deployment.target.cache, StepTime()
        for stage in self._stages:
            cache_bytes = sum(
                formats.read_bytes(cache, position) * layers
                for cache, layers in stage.inventory.caches()
            )
            flops = sum(
                layers * work.flops_per_token
                + layers * work.decode_flops_per_position * work.reach.attended(position)
                for work, layers in stage.work()
            )
            step = self._step(
                stage, sequences, sequences * cache_bytes, sequences * flops, efficiency
            )
            total = total.plus(step)
        return total

    def prefill(self, tokens: int, efficiency: Efficiency | None = None) -> StepTime:
        """One prompt alone, in as many steps as the engine needs."""
        steps = ceil_div(tokens, self.deployment.engine.step_tokens(self.deployment, self.workload))
        total = StepTime()
        for stage in self._stages:
            flops = sum(
                layers * work.flops_per_token * tokens
                + layers * work.flops_per_position * work.reach.attended_total(tokens)
                for work, layers in stage.work()
            )
            step = self._step(stage, tokens / steps, 0, flops / steps, efficiency)
            total = total.plus(step, steps)
        return total

    def with_error(self, seconds: float) -> Estimate:
        return Estimate(1, *self.efficiency.error) * seconds

    def _step(
        self,
        stage: _TimedStage,
        tokens: float,
        cache_bytes: float,
        attention_flops: float,
        efficiency: Efficiency | None,
    ) -> StepTime:
        efficiency = efficiency or self.deployment.engine.efficiency(stage.gpu)
        bytes_per_s = (stage.gpu.bandwidth_gb_s or inf) * 1e9
        total = StepTime()
        for matrices in stage.matrices:
            total = total.plus(self._products(matrices, tokens, bytes_per_s, efficiency))

        reading = cache_bytes / (bytes_per_s * efficiency.cache_bandwidth)
        computing = attention_flops / ((stage.gpu.peak_flops() or inf) * efficiency.compute)
        attention = StepTime(cache=reading) if reading >= computing else StepTime(compute=computing)

        # Each part ends in an all-reduce. A layer of the usual kind has two parts.
        parts = sum(len(group.pieces) * len(group.layers) for group in stage.inventory.groups)
        return total.plus(attention)._replace(
            communication=parts * self._all_reduce_seconds(stage.gpu, tokens, efficiency),
            overhead=parts / 2 * efficiency.layer_us * 1e-6,
        )

    def _products(
        self, matrices: _Matrices, tokens: float, bytes_per_s: float, efficiency: Efficiency
    ) -> StepTime:
        compute_share = efficiency.compute
        if matrices.routing_probability < 1:
            # Replicas that pool their experts also send each other their tokens.
            tokens *= max(1, self.deployment.layout.ep // self.deployment.layout.tp)
            compute_share = efficiency.expert_compute
        read_bytes = matrices.size_bytes * share_touched(matrices.routing_probability, tokens)
        shortest = efficiency.min_tokens * matrices.peak_seconds_per_token / efficiency.compute
        reading = max(shortest, read_bytes / (bytes_per_s * efficiency.bandwidth))
        computing = tokens * matrices.peak_seconds_per_token / compute_share
        return StepTime(weights=reading) if reading >= computing else StepTime(compute=computing)

    def _all_reduce_seconds(self, gpu: Gpu, tokens: float, efficiency: Efficiency) -> float:
        """A ring all-reduce over n GPUs sends 2 (n - 1) / n of the tensor from each."""
        peers = max(self.deployment.layout.tp, self.deployment.layout.ep)
        tensor_bytes = tokens * self.deployment.target.model.hidden_size * _ACTIVATION_BYTES
        link_bytes_per_s = (gpu.interconnect_gb_s or ASSUMED_INTERCONNECT_GB_S) * 1e9
        sending = 2 * (peers - 1) / peers * tensor_bytes / link_bytes_per_s
        return efficiency.all_reduce_us * 1e-6 * log2(peers) + sending

    def _matrices(self, gpu: Gpu, holding: Holding) -> list[_Matrices]:
        size_bytes: dict[float, float] = defaultdict(float)
        seconds: dict[float, float] = defaultdict(float)
        for stored in holding.stored():
            weight = stored.weight
            if weight.use == "lookup":
                continue
            ep = self.deployment.layout.ep if weight.component == "experts" else 1
            probability = weight.used / (weight.copies * ep)
            size_bytes[probability] += stored.copy_bytes * weight.copies
            peak_flops = gpu.peak_flops(*stored.format.arithmetic) or inf
            seconds[probability] += weight.flops_per_token * stored.layers / ep / peak_flops
        return [_Matrices(size_bytes[one], seconds[one], one) for one in size_bytes]
