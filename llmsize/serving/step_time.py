"""How long one step of an engine takes: a roofline for each kind of work, and fixed costs.

The roofline is that of Williams, Waterman and Patterson (2009): work takes the longer of moving its
bytes and doing its arithmetic.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from functools import cached_property
from math import inf
from typing import NamedTuple

from llmsize.analysis.flops import share_touched
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.links import ASSUMED_INTERCONNECT_GB_S
from llmsize.inventory.reach import FIXED
from llmsize.inventory.records import Inventory, Work
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding, Share
from llmsize.serving.engines.constants import Efficiency
from llmsize.serving.links import all_reduce_seconds, stage_hop_seconds
from llmsize.specs.feedforward import Moe
from llmsize.units import ceil_div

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
# Where no prefill was measured. A roofline has missed published ones by 50% at the median.
_UNMEASURED_PREFILL_ERROR = (0.5, 3)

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
    """The chance that a token uses any one of them. It is 1 except for routed experts."""
    is_shared: bool
    """Whether all the replicas of a server send their tokens through them."""


class _StepWork(NamedTuple):
    """What one step of one stage has to do."""

    tokens: float
    """In one replica."""
    server_tokens: float
    cache_bytes: float
    attention_flops: float


class _TimedStage(NamedTuple):
    processor: _Processor
    inventory: Inventory
    matrices: list[_Matrices]
    parts: int
    """How many attention and feed-forward parts it works on, over all its layers."""
    expert_parts: int

    def work(self) -> list[tuple[Work, int]]:
        """Each kind of work, with the number of layers that do it."""
        return [(work, len(group.layers)) for group in self.inventory.groups for work in group.work]


class StepTimer:
    """A method's `efficiencies` replace the engine's own."""

    def __init__(self, deployment: Deployment, workload: Workload) -> None:
        self.deployment, self.workload = deployment, workload
        stages, host = deployment.placement.stages, deployment.placement.host
        self._shares: list[Share[Gpu] | Share[Host]] = [one for one in stages if one.has_work]
        if host.has_work:
            self._shares.append(host)
        self._stages = [
            self._timed(_Processor(device, device.bandwidth_gb_s), target)
            for device, (target, *_) in self._shares
        ]
        self._drafts = [
            self._timed(_Processor(device, device.bandwidth_gb_s), draft)
            for device, (_, *drafts) in self._shares
            for draft in drafts
        ]

    def at_batch(self, batch: int) -> "StepTimer":
        """Itself, unless that batch changes the engine's steps."""
        deployment, workload = self.deployment, self.workload._replace(batch=batch)
        step_tokens = deployment.engine.step_tokens
        if step_tokens(deployment, workload) == step_tokens(deployment, self.workload):
            return self
        timer = copy(self)
        timer.workload = workload
        return timer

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
        """One token for each sequence. With speculation, that is a share of a longer step."""
        engine, layout = self.deployment.engine, self.deployment.layout
        if engine.overlaps_stages:
            sequences = ceil_div(sequences, layout.pp)
        drafted = engine.speculation.tokens if engine.speculation else 0
        step = self._pipeline_hops(sequences * (1 + drafted), efficiencies)
        for stage in self._stages:
            work = self._decode_work(stage, sequences, 1 + drafted, position)
            step = step.plus(self._step(stage, work, efficiencies))
        for stage in self._drafts:
            work = self._decode_work(stage, sequences, 1, position)
            step = step.plus(self._step(stage, work, efficiencies), drafted)
        if not engine.speculation:
            return step
        return StepTime().plus(step, 1 / engine.speculation.tokens_per_step)

    def prefill(
        self, tokens: int, efficiencies: Efficiencies | None = None, *, is_alone: bool = False
    ) -> StepTime:
        """One prompt, in as many steps as the engine needs.

        Unless it `is_alone`, each of the server's other replicas has one too.
        """
        steps = ceil_div(tokens, self.deployment.engine.step_tokens(self.deployment, self.workload))
        replicas = 1 if is_alone else self.deployment.layout.attention_dp
        stages = self._prompt_stages if tokens >= _LEAST_TOKENS_TO_COPY else self._stages
        total = self._pipeline_hops(tokens, efficiencies)
        for stage in (*stages, *self._drafts):
            flops = sum(
                layers * one.flops_per_token * tokens
                + layers * one.flops_per_position * one.reach.attended_total(tokens)
                for one, layers in stage.work()
            )
            work = _StepWork(tokens / steps, replicas * tokens / steps, 0, flops / steps)
            total = total.plus(self._step(stage, work, efficiencies), steps)
        return total

    def with_error(self, seconds: float, *, of_prefill: bool = False) -> Estimate:
        """With the widest range of the devices that take part."""
        efficiencies = [self.deployment.engine.efficiency(device) for device in self.devices]
        errors = [
            (one.prefill_error or _UNMEASURED_PREFILL_ERROR) if of_prefill else one.error
            for one in efficiencies
        ]
        return Estimate(1, min(low for low, _ in errors), max(high for _, high in errors)) * seconds

    def _decode_work(
        self, stage: _TimedStage, sequences: int, tokens_each: int, position: int
    ) -> _StepWork:
        """A sequence's tokens read its cache once between them."""
        formats, dcp = self.deployment.target.cache, self.deployment.engine.dcp
        cache_bytes = sum(
            formats.read_bytes(cache, position) * layers / (1 if cache.reach == FIXED else dcp)
            for cache, layers in stage.inventory.caches()
        )
        flops = sum(
            layers * work.flops_per_token
            + layers * work.decode_flops_per_position * work.reach.attended(position)
            for work, layers in stage.work()
        )
        tokens = sequences * tokens_each
        server_tokens = tokens * self.deployment.layout.attention_dp
        return _StepWork(tokens, server_tokens, sequences * cache_bytes, tokens * flops)

    def _step(
        self, stage: _TimedStage, work: _StepWork, efficiencies: Efficiencies | None
    ) -> StepTime:
        processor = stage.processor
        efficiency = (efficiencies or self.deployment.engine.efficiency)(processor.device)
        bytes_per_s = (processor.bandwidth_gb_s or inf) * 1e9
        total = StepTime()
        for matrices in stage.matrices:
            tokens = work.server_tokens if matrices.is_shared else work.tokens
            total = total.plus(_matmul_time(matrices, tokens, bytes_per_s, efficiency))

        reading = work.cache_bytes / (bytes_per_s * efficiency.cache_bandwidth)
        computing = work.attention_flops / (processor.peak_flops() * efficiency.compute)
        attention = StepTime(cache=reading) if reading >= computing else StepTime(compute=computing)

        layers = stage.parts / 2  # A layer of the usual kind has two parts.
        moved_bytes = layers * efficiency.activation_passes * self._hidden_bytes(work.tokens)
        total = total.plus(attention).plus(
            StepTime(
                compute=moved_bytes / bytes_per_s,
                communication=self._all_reduce_seconds(stage, work, efficiency),
                overhead=layers * efficiency.layer_us * 1e-6,
            )
        )
        if not self.deployment.engine.is_eager:
            return total
        launching = layers * efficiency.eager_layer_us * 1e-6
        return total.plus(StepTime(overhead=max(0, launching - total.total)))

    def _all_reduce_seconds(
        self, stage: _TimedStage, work: _StepWork, efficiency: Efficiency
    ) -> float:
        """Each part ends in an all-reduce. Gathering tokens for the experts comes to the same."""
        gpu, layout = stage.processor.device, self.deployment.layout
        if isinstance(gpu, Host):
            return 0
        own_bytes, all_bytes = map(self._hidden_bytes, (work.tokens, work.server_tokens))
        other_parts = stage.parts - stage.expert_parts
        seconds = other_parts * all_reduce_seconds(gpu, layout.tp, own_bytes, efficiency)
        if stage.expert_parts:
            seconds += stage.expert_parts * all_reduce_seconds(
                gpu, layout.expert_gpus, all_bytes, efficiency
            )
        if (dcp := self.deployment.engine.dcp) > 1:  # It gathers queries, and merges their outputs.
            seconds += stage.parts / 2 * all_reduce_seconds(gpu, dcp, own_bytes, efficiency)
        return seconds

    def _pipeline_hops(self, tokens: float, efficiencies: Efficiencies | None) -> StepTime:
        layout, gpus = self.deployment.layout, self.deployment.gpus
        if layout.pp == 1 or not gpus:
            return StepTime()
        efficiency = (efficiencies or self.deployment.engine.efficiency)(gpus[0])
        size_bytes, stage_gpus = self._hidden_bytes(tokens), self.deployment.layer_gpus
        return StepTime(
            communication=stage_hop_seconds(gpus[0], stage_gpus, layout.pp, size_bytes, efficiency)
        )

    def _hidden_bytes(self, tokens: float) -> float:
        return tokens * self.deployment.target.model.hidden_size * _ACTIVATION_BYTES

    def _timed(self, processor: _Processor, holding: Holding) -> _TimedStage:
        parts = [
            (piece, len(group.layers))
            for group in holding.inventory.groups
            for piece in group.pieces
            if piece.work or any(weight.use == "matmul" for weight in piece.weights)
        ]
        return _TimedStage(
            processor,
            holding.inventory,
            self._matrices(processor, holding),
            sum(layers for _, layers in parts),
            sum(layers for piece, layers in parts if isinstance(piece.part, Moe)),
        )

    def _matrices(self, processor: _Processor, holding: Holding) -> list[_Matrices]:
        size_bytes: dict[tuple[float, bool], float] = defaultdict(float)
        seconds: dict[tuple[float, bool], float] = defaultdict(float)
        layout, engine = self.deployment.layout, self.deployment.engine
        shared = ("experts", *engine.sharded_over_replicas) if layout.attention_dp > 1 else ()
        for stored in holding.stored:
            weight = stored.weight
            if weight.use == "lookup":
                continue
            ep = layout.ep if weight.component == "experts" else 1
            kind = (weight.used / (weight.copies * ep), weight.component in shared)
            size_bytes[kind] += stored.copy_bytes * weight.copies
            peak_flops = processor.peak_flops(*stored.format.arithmetic)
            seconds[kind] += weight.flops_per_token * stored.layers / ep / peak_flops
        return [_Matrices(size_bytes[kind], seconds[kind], *kind) for kind in size_bytes]


def _matmul_time(
    matrices: _Matrices, tokens: float, bytes_per_s: float, efficiency: Efficiency
) -> StepTime:
    is_routed = matrices.routing_probability < 1
    compute_share = efficiency.expert_compute if is_routed else efficiency.compute
    read_bytes = matrices.size_bytes * share_touched(matrices.routing_probability, tokens)
    shortest = efficiency.min_tokens * matrices.peak_seconds_per_token / efficiency.compute
    reading = max(shortest, read_bytes / (bytes_per_s * efficiency.bandwidth))
    computing = tokens * matrices.peak_seconds_per_token / compute_share
    return StepTime(weights=reading) if reading >= computing else StepTime(compute=computing)


def decode_rate(deployment: Deployment, workload: Workload) -> Estimate:
    """Tokens a second for the whole batch, with its context full and no prefills running."""
    timer = StepTimer(deployment, workload)
    step = timer.decode(deployment.replica_batch(workload), workload.ctx)
    return timer.with_error(step.total).map(lambda seconds: workload.batch / seconds)
