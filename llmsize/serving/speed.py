"""How fast a deployment generates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Host
from llmsize.hardware.machine import Machine
from llmsize.result import Estimate, central, ranges_of
from llmsize.serving.layout_search import NODE_GPUS
from llmsize.serving.memory import MemoryUse, memory_use
from llmsize.serving.request import SpeedRequest
from llmsize.serving.result import (
    ServingResult,
    deployment_fields,
    deployment_warnings,
    host_speed_notes,
    machine_notes,
)
from llmsize.serving.step_time import (
    ASSUMED_INTERCONNECT_GB_S,
    IDEAL,
    Efficiencies,
    StepTime,
    StepTimer,
)
from llmsize.specs.model import Model
from llmsize.units import ceil_div, format_bytes

_BATCHES = (1, 4, 16, 64, 256)
# No prefill time was fitted on. A roofline has missed published ones by 50% at the median.
_PREFILL_SPREAD = Estimate(1, 1 / 3, 2)


@dataclass(frozen=True)
class BatchSpeed:
    batch: int
    tpot_ms: float
    decode_tokens_per_s: float
    fits: bool


@dataclass(frozen=True, kw_only=True)
class SpeedResult(ServingResult):
    prompt: int
    output: int
    fits: bool
    ttft_ms: float | None
    """For one request on an idle server. None where the device's peak is not known."""
    tpot_ms: float
    """At steady load, other requests' prefills included."""
    decode_tokens_per_s: float
    """Summed over the batch."""
    ideal_tpot_ms: float
    """At the device's peaks, with no fixed costs."""
    bound: str
    """What most of `tpot_ms` waits for: weights, cache, compute or communication."""
    tpot_parts_ms: Mapping[str, float]
    cost_per_million_tokens: float | None
    """Of output, at `price` for each GPU-hour."""
    batches: tuple[BatchSpeed, ...]


class Traffic(NamedTuple):
    """Requests of one shape, each replaced by another as it ends."""

    timer: StepTimer
    prompt: int
    output: int

    @property
    def middle_position(self) -> int:
        return self.prompt + ceil_div(self.output, 2)

    @property
    def knows_peak_flops(self) -> bool:
        return all(gpu.peak_flops() for gpu in self.timer.deployment.gpus)

    def time_per_token(self, batch: int, efficiencies: Efficiencies | None = None) -> StepTime:
        """While one request runs, each of the others is replaced once, and is prefilled."""
        layout = self.timer.deployment.layout
        sequences = ceil_div(batch, layout.dp)
        decode = self.timer.decode(sequences, self.middle_position, efficiencies)
        if not self.knows_peak_flops:
            return decode
        # With chunked prefill, a prompt shares decode steps, so it reads no weights of its own.
        prefill = self.timer.prefill(self.prompt, efficiencies)
        added = StepTime(compute=prefill.compute, communication=prefill.communication)
        return decode.plus(added, (sequences - 1) / self.output / layout.pp)


def traffic_for(model: Model, request: SpeedRequest) -> Traffic:
    if not (machine := request.machine):
        raise LlmsizeError("speed needs --gpu: auto, cpu, or one of `llmsize gpus`")
    require_bandwidth(machine, "speed")
    prompt, output = request.lengths
    workload = Workload(request.batch, prompt + output)
    deployment = request.deployment(model, machine, workload)
    return Traffic(StepTimer(deployment, workload), prompt, output)


def require_bandwidth(machine: Machine, command: str) -> None:
    if not all(gpu.bandwidth_gb_s for gpu in machine.gpus):
        raise LlmsizeError(
            f"{command} needs a GPU's bandwidth; give --gpu an id, or a file with bandwidth_gb_s"
        )


def speed(model: Model, request: SpeedRequest) -> SpeedResult:
    """Estimate latency and throughput for `batch` requests at a time."""
    model = model.as_shipped()
    traffic = traffic_for(model, request)
    timer = traffic.timer
    deployment, workload = timer.deployment, timer.workload
    token = traffic.time_per_token(workload.batch)
    tpot_s = timer.with_error(token.total)
    rate = tpot_s.map(lambda seconds: workload.batch / seconds)
    ttft_ms = cost = None
    if traffic.knows_peak_flops:
        ttft_ms = _PREFILL_SPREAD * timer.prefill(traffic.prompt).total * 1e3
    if request.price:
        price_per_s = request.price * deployment.layout.num_gpus / 3600
        cost = rate.map(lambda tokens_per_s: price_per_s / tokens_per_s * 1e6)
    waits = {name: seconds for name, seconds in token._asdict().items() if name != "overhead"}

    use = memory_use(deployment, workload)
    warnings = list(deployment_warnings(deployment, request, workload))
    if not use.fits:
        warnings.append(
            f"this set-up is about {use.shortfall}, so it would not run as shown; "
            f"`fit`, with --ctx {workload.ctx}, lists what would"
        )
    return SpeedResult(
        **deployment_fields(deployment, workload),
        prompt=traffic.prompt,
        output=traffic.output,
        fits=use.fits,
        ttft_ms=central(ttft_ms),
        tpot_ms=tpot_s.value * 1e3,
        decode_tokens_per_s=rate.value,
        ideal_tpot_ms=traffic.time_per_token(workload.batch, lambda _: IDEAL).total * 1e3,
        bound=max(waits, key=lambda name: waits[name]),
        tpot_parts_ms={name: seconds * 1e3 for name, seconds in token._asdict().items()},
        cost_per_million_tokens=central(cost),
        batches=tuple(_other_batches(traffic)),
        ranges=ranges_of(
            ttft_ms=ttft_ms,
            tpot_ms=tpot_s * 1e3,
            decode_tokens_per_s=rate,
            cost_per_million_tokens=cost,
        ),
        assumptions=(*_notes(traffic, request, use), *model.origin.notes),
        warnings=tuple(warnings),
        explanation=tuple(_explain(traffic, token)) if request.explain else (),
    )


def _other_batches(traffic: Traffic) -> Iterator[BatchSpeed]:
    deployment, asked = traffic.timer.deployment, traffic.timer.workload
    for batch in sorted({*_BATCHES, asked.batch}):
        workload = asked._replace(batch=batch)
        if not any(deployment.engine.obstacles(deployment, workload)):
            seconds = traffic.time_per_token(batch).total
            fits = memory_use(deployment, workload).fits
            yield BatchSpeed(batch, seconds * 1e3, batch / seconds, fits)


def _notes(traffic: Traffic, request: SpeedRequest, use: MemoryUse) -> Iterator[str]:
    deployment = traffic.timer.deployment
    model, layout = deployment.target.model, deployment.layout
    yield from machine_notes(request.machine) if request.machine else ()
    yield "The decode range held 8 in 10 published measurements; prefill is unmeasured."
    if traffic.knows_peak_flops:
        yield "Under load, the first token also waits in a queue: often 6x the idle figure."
    for gpu in {gpu.id: gpu for gpu in deployment.gpus}.values():
        if not gpu.peak_flops():
            yield f"{gpu.id} has no known peak FLOPs, so decode is from bandwidth alone."
        if layout.tp > 1 and not gpu.interconnect_gb_s:
            yield f"{gpu.id}'s links are not known; {ASSUMED_INTERCONNECT_GB_S} GB/s is assumed."
    is_unlike = len({gpu.bandwidth_gb_s for gpu in deployment.gpus}) > 1
    if is_unlike and deployment.engine.can_offload and not request.offload:
        yield "--offload auto puts as much as it can on the quicker card."
    yield from host_speed_notes(deployment)
    if deployment.runs_on != "gpu" and not use.is_host_judged:
        yield f"It needs ~{format_bytes(use.host.used_bytes.value)} of RAM; --ram checks that."
    yield from deployment.engine.speed_notes
    if max(layout.tp, layout.ep) > NODE_GPUS:
        yield f"Past {NODE_GPUS} GPUs a layer spans nodes, whose slower links are not modelled."
    usual_parts = all(part.key in ("attention", "mlp", "moe") for _, part in model.parts())
    gaps = {
        "pipeline stages": layout.pp > 1,
        "expert parallelism": layout.ep > 1,
        "this make of device": any(
            gpu.kind in ("amd", "intel", "tpu") and not gpu.unified for gpu in deployment.gpus
        ),
        "whole layers on a CPU": use.host.paging is not None,
        "latent, sparse or recurrent layers": not usual_parts,
    }
    if unmeasured := [name for name, applies in gaps.items() if applies]:
        yield f"No measurement covers {' or '.join(unmeasured)}, so the error may be larger."


def _explain(traffic: Traffic, token: StepTime) -> Iterator[str]:
    deployment = traffic.timer.deployment
    sequences = deployment.replica_batch(traffic.timer.workload)
    yield "a step = for dense weights, experts and attention, the longer of reading and computing"
    devices = {device.id: device for device in traffic.timer.devices}
    for name, device in devices.items():
        efficiency, bandwidth = (
            deployment.engine.efficiency(device),
            f"{device.bandwidth_gb_s:,g} GB/s",
        )
        on = f" on {name}" if len(devices) > 1 else ""
        yield f"reading weights{on} = bytes / ({efficiency.bandwidth:g} x {bandwidth})"
        yield f"reading the cache{on} = bytes / ({efficiency.cache_bandwidth:g} x {bandwidth})"
        if not isinstance(device, Host) and (peak := device.peak_flops()):
            yield (
                f"computing{on} = FLOPs / ({efficiency.compute:g} x {peak / 1e12:,g} TFLOP/s, "
                f"or the weight format's peak); experts at {efficiency.expert_compute:g}"
            )
        yield f"overhead{on} = {efficiency.layer_us:g} us a layer"
    yield f"decode is at token {traffic.middle_position:,}, the middle of the output"
    yield f"each step carries {sequences - 1:,} / {traffic.output:,} of a prefill"
    terms = " + ".join(
        f"{seconds * 1e3:.3g} {name}" for name, seconds in token._asdict().items() if seconds
    )
    yield f"time a token = {terms} = {token.total * 1e3:.3g} ms"
