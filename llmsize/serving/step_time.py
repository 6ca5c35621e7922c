"""How long one step of an engine takes: a roofline for each kind of work, and fixed costs.

The roofline is that of Williams, Waterman and Patterson (2009): work takes the longer of moving its
bytes and doing its arithmetic.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from math import inf, log2
from typing import NamedTuple

from llmsize.analysis.flops import share_touched
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.inventory.records import Inventory, Work
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding, Share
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
# llama.cpp's `offload_op` (ggml-cuda.cu) leaves a smaller batch to the CPU.
_LEAST_TOKENS_TO_COPY = 32
# An assumption: 8 cores with AVX2 do 1 TFLOP/s beside 76.8 GB/s, and cores grow with channels.
_CPU_FLOPS_PER_BYTE = 13

Efficiencies = Callable[[Device], Efficiency]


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


class _Processor(NamedTuple):
    """What does a share's work, and how quickly its weights come to it."""

    device: Device
    bandwidth_gb_s: float | None

    def peak_flops(self, *narrower: str) -> float:
        """Infinite where it is not known, so that bandwidth alone decides."""
        if isinstance(self.device, Host):
            return _CPU_FLOPS_PER_BYTE * self.device.bandwidth_gb_s * 1e9
        return self.device.peak_flops(*narrower) or inf


class _Matrices(NamedTuple):
    """One GPU's matrices that the same tokens go through."""

    size_bytes: float
    peak_seconds_per_token: float
    routing_probability: float
    """That a token uses any one of them: 1, but for routed experts."""


class _TimedStage(NamedTuple):
    processor: _Processor
    inventory: Inventory
    matrices: list[_Matrices]
    parts: int
    """Of all its layers, that it does some of the work of."""

    def work(self) -> list[tuple[Work, int]]:
        """With the number of layers that do it."""
        return [(work, len(group.layers)) for group in self.inventory.groups for work in group.work]


class StepTimer:
    """Times the target model. A method's `efficiencies` replace the engine's own."""

    def __init__(self, deployment: Deployment, workload: Workload) -> None:
        self.deployment, self.workload = deployment, workload
        stages, host = deployment.placement
        self._shares: list[Share[Gpu] | Share[Host]] = [one for one in stages if one.has_work]
        if host.has_work:
            self._shares.append(host)
        self._stages = [
            self._timed(_Processor(device, device.bandwidth_gb_s), target)
            for device, (target, *_) in self._shares
        ]

    @property
    def devices(self) -> list[Device]:
        """Those that do some of the work."""
        return [share.device for share in self._shares]

    @cached_property
    def _prompt_stages(self) -> list[_TimedStage]:
        """For a prompt, the host's matrices are copied to the first GPU, which runs them."""
        gpus, host = self.deployment.gpus, self.deployment.placement.host
        if not (gpus and host.has_work):
            return self._stages
        link_gb_s = gpus[0].host_link_gb_s or ASSUMED_INTERCONNECT_GB_S
        copying = _Processor(gpus[0], min(link_gb_s, host.device.bandwidth_gb_s))
        return [*self._stages[:-1], self._timed(copying, host.holdings[0])]

    def decode(
        self, sequences: int, position: int, efficiencies: Efficiencies | None = None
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
                stage, sequences, sequences * cache_bytes, sequences * flops, efficiencies
            )
            total = total.plus(step)
        return total

    def prefill(self, tokens: int, efficiencies: Efficiencies | None = None) -> StepTime:
        """One prompt alone, in as many steps as the engine needs."""
        steps = ceil_div(tokens, self.deployment.engine.step_tokens(self.deployment, self.workload))
        total = StepTime()
        for stage in self._prompt_stages if tokens >= _LEAST_TOKENS_TO_COPY else self._stages:
            flops = sum(
                layers * work.flops_per_token * tokens
                + layers * work.flops_per_position * work.reach.attended_total(tokens)
                for work, layers in stage.work()
            )
            step = self._step(stage, tokens / steps, 0, flops / steps, efficiencies)
            total = total.plus(step, steps)
        return total

    def with_error(self, seconds: float) -> Estimate:
        """With the widest range of the devices that take part."""
        errors = [self.deployment.engine.efficiency(device).error for device in self.devices]
        return Estimate(1, min(low for low, _ in errors), max(high for _, high in errors)) * seconds

    def _step(
        self,
        stage: _TimedStage,
        tokens: float,
        cache_bytes: float,
        attention_flops: float,
        efficiencies: Efficiencies | None,
    ) -> StepTime:
        processor = stage.processor
        efficiency = (efficiencies or self.deployment.engine.efficiency)(processor.device)
        bytes_per_s = (processor.bandwidth_gb_s or inf) * 1e9
        total = StepTime()
        for matrices in stage.matrices:
            total = total.plus(self._products(matrices, tokens, bytes_per_s, efficiency))

        reading = cache_bytes / (bytes_per_s * efficiency.cache_bandwidth)
        computing = attention_flops / (processor.peak_flops() * efficiency.compute)
        attention = StepTime(cache=reading) if reading >= computing else StepTime(compute=computing)

        # Each part ends in an all-reduce. A layer of the usual kind has two parts.
        parts = stage.parts
        return total.plus(attention)._replace(
            communication=parts * self._all_reduce_seconds(processor.device, tokens, efficiency),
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

    def _all_reduce_seconds(self, gpu: Device, tokens: float, efficiency: Efficiency) -> float:
        """A ring all-reduce over n GPUs sends 2 (n - 1) / n of the tensor from each."""
        if isinstance(gpu, Host):
            return 0
        peers = max(self.deployment.layout.tp, self.deployment.layout.ep)
        tensor_bytes = tokens * self.deployment.target.model.hidden_size * _ACTIVATION_BYTES
        link_bytes_per_s = (gpu.interconnect_gb_s or ASSUMED_INTERCONNECT_GB_S) * 1e9
        sending = 2 * (peers - 1) / peers * tensor_bytes / link_bytes_per_s
        return efficiency.all_reduce_us * 1e-6 * log2(peers) + sending

    def _timed(self, processor: _Processor, holding: Holding) -> _TimedStage:
        parts = sum(
            len(group.layers)
            for group in holding.inventory.groups
            for piece in group.pieces
            if piece.work or any(weight.use == "matmul" for weight in piece.weights)
        )
        return _TimedStage(processor, holding.inventory, self._matrices(processor, holding), parts)

    def _matrices(self, processor: _Processor, holding: Holding) -> list[_Matrices]:
        size_bytes: dict[float, float] = defaultdict(float)
        seconds: dict[float, float] = defaultdict(float)
        for stored in holding.stored:
            weight = stored.weight
            if weight.use == "lookup":
                continue
            ep = self.deployment.layout.ep if weight.component == "experts" else 1
            probability = weight.used / (weight.copies * ep)
            size_bytes[probability] += stored.copy_bytes * weight.copies
            peak_flops = processor.peak_flops(*stored.format.arithmetic)
            seconds[probability] += weight.flops_per_token * stored.layers / ep / peak_flops
        return [_Matrices(size_bytes[one], seconds[one], one) for one in size_bytes]


def decode_rate(deployment: Deployment, workload: Workload) -> Estimate:
    """Tokens a second for the whole batch, with its context full and no prefills running."""
    timer = StepTimer(deployment, workload)
    step = timer.decode(deployment.replica_batch(workload), workload.ctx)
    return timer.with_error(step.total).map(lambda seconds: workload.batch / seconds)
