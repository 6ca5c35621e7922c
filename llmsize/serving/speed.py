"""How fast a deployment generates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from math import inf

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError, either
from llmsize.hardware.devices import Host
from llmsize.hardware.links import ASSUMED_INTERCONNECT_GB_S, ASSUMED_NODE_NETWORK_GB_S
from llmsize.hardware.machine import Machine
from llmsize.result import Estimate, central, ranges_of
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.constants import fitted_queue
from llmsize.serving.engines.gpu_server.engine import GpuServer
from llmsize.serving.memory import MemoryUse, memory_use
from llmsize.serving.question import Question, question_of
from llmsize.serving.request import FitRequest, SpeedRequest
from llmsize.serving.result import (
    ServingResult,
    deployment_fields,
    deployment_warnings,
    host_speed_notes,
    machine_notes,
    speculation_notes,
)
from llmsize.serving.step_time import IDEAL, StepTime, StepTimer
from llmsize.serving.traffic import Traffic, cost_per_million_tokens
from llmsize.specs.model import Model
from llmsize.units import format_bytes, largest_count

_BATCHES = (1, 4, 16, 64, 256)
_MOST_USERS = 2**24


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
    loaded_ttft_ms: float | None
    """The mean while each of `batch` users sends the next request as the last one ends."""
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
    max_tpot_ms: float | None
    meets_limit: bool | None
    """It fits, and `tpot_ms` is within `max_tpot_ms`. None with no limit, as is the next."""
    max_batch_within_limit: int | None


def speed_question(model: Model | None, request: SpeedRequest) -> Question:
    """Its `ctx` is a request's length, and says nothing of the limit that a launch sets."""
    shared = request.only(name for name in request.given if name != "ctx")
    return question_of(model, shared.narrowed(FitRequest))


def traffic_for(question: Question, request: SpeedRequest) -> Traffic:
    if not (machine := question.request.machine):
        raise LlmsizeError("speed needs --gpu: auto, cpu, or one of `llmsize gpus`")
    require_bandwidth(machine, "speed")
    prompt, output = request.lengths
    workload = Workload(question.request.batch, prompt + output)
    deployment = question.deployment(machine, question.workload if question.reading else workload)
    return Traffic(StepTimer(deployment, workload), prompt, output)


def require_bandwidth(machine: Machine, command: str) -> None:
    if not all(gpu.bandwidth_gb_s for gpu in machine.gpus):
        raise LlmsizeError(
            f"{command} needs a GPU's bandwidth; give --gpu an id, or a file with bandwidth_gb_s"
        )


def speed(model: Model | None, request: SpeedRequest) -> SpeedResult:
    """Estimate latency and throughput for `batch` requests at a time."""
    question = speed_question(model, request)
    traffic = traffic_for(question, request)
    deployment, workload = traffic.timer.deployment, traffic.timer.workload
    token, tpot_ms = traffic.time_per_token(workload.batch), traffic.tpot_ms(workload.batch)
    rate = tpot_ms.map(lambda ms: 1e3 * workload.batch / ms)
    ttft_ms = loaded_ttft_ms = cost = None
    if traffic.knows_peak_flops:
        ttft_ms, loaded_ttft_ms = traffic.ttft_ms(), traffic.loaded_ttft_ms(workload.batch)
    if request.price:
        cost = cost_per_million_tokens(request.price * deployment.layout.num_gpus, rate)
    waits = {name: seconds for name, seconds in token._asdict().items() if name != "overhead"}
    ideal = Traffic(traffic.timer, traffic.prompt, traffic.output, lambda _: IDEAL)

    # A launch line's own context is what its engine must start with.
    at_start = question.workload if question.reading else workload
    obstacles, misfits = deployment.obstacles(at_start), tuple(_launch_misfits(question, traffic))
    runs = not (obstacles or misfits)
    use = memory_use(deployment, workload)
    limit_ms, users = request.max_tpot, None
    # A launch runs with its own flags. Without one, `fit` would raise the engine's default.
    most_users = _default_users(deployment) if question.reading else _MOST_USERS
    if limit_ms:
        users = _most_users(traffic, limit_ms, most_users) if runs else Estimate.exactly(0)
    is_served = runs and use.fits and workload.batch <= most_users
    return SpeedResult(
        **deployment_fields(question, deployment, at_start, obstacles),
        prompt=traffic.prompt,
        output=traffic.output,
        fits=runs and use.fits,
        ttft_ms=central(ttft_ms),
        loaded_ttft_ms=central(loaded_ttft_ms),
        tpot_ms=tpot_ms.value,
        decode_tokens_per_s=rate.value,
        ideal_tpot_ms=ideal.time_per_token(workload.batch).total * 1e3,
        bound=max(waits, key=lambda name: waits[name]),
        tpot_parts_ms={name: seconds * 1e3 for name, seconds in token._asdict().items()},
        cost_per_million_tokens=central(cost),
        batches=tuple(_other_batches(traffic, runs)),
        max_tpot_ms=limit_ms,
        meets_limit=is_served and tpot_ms.value <= limit_ms if limit_ms else None,
        max_batch_within_limit=int(users.value) if users else None,
        ranges=ranges_of(
            max_batch_within_limit=users,
            ttft_ms=ttft_ms,
            loaded_ttft_ms=loaded_ttft_ms,
            tpot_ms=tpot_ms,
            decode_tokens_per_s=rate,
            cost_per_million_tokens=cost,
        ),
        assumptions=(
            *question.notes(deployment),
            *_notes(traffic, question.request, use),
            *_default_users_notes(deployment, max(workload.batch, users.high if users else 0)),
            *question.model.origin.notes,
        ),
        warnings=(
            *deployment_warnings(question, deployment, at_start),
            *misfits,
            *_memory_warnings(use, workload),
        ),
        explanation=tuple(_explain(traffic, token)) if request.explain else (),
    )


def _memory_warnings(use: MemoryUse, workload: Workload) -> Iterator[str]:
    if not use.tightest.fits:
        yield (
            f"this set-up is about {use.shortfall}, so it would not run as shown; "
            f"`fit`, with --ctx {workload.ctx}, lists what would"
        )


def _launch_misfits(question: Question, traffic: Traffic) -> Iterator[str]:
    if not (reading := question.reading):
        return
    deployment, limit = traffic.timer.deployment, question.workload.ctx
    if "ctx" not in reading.request.given:
        return
    if (tokens := traffic.prompt + traffic.output) > limit:
        yield f"a request of {tokens:,} tokens is past the launch's limit of {limit:,}"
    use = memory_use(deployment, Workload(reading.request.batch, limit))
    if deployment.engine.needs_room_for_context and not use.tightest.fits:
        yield f"the launch is about {use.shortfall} for its context, so it would not start"


def _default_users(deployment: Deployment) -> int:
    """The engine's own cap on the batch. One that a flag sets is among its refusals instead."""
    engine = deployment.engine
    default = None if engine.replica_limit(deployment) else engine.default_sequences(deployment)
    return default * deployment.layout.dp if default else _MOST_USERS


def _default_users_notes(deployment: Deployment, users: float) -> Iterator[str]:
    if users >= (default := _default_users(deployment)):
        yield (
            f"By default {deployment.engine.name} runs {default:,} users at once. For more, `fit` "
            "gives the flag that raises that."
        )


def _most_users(traffic: Traffic, limit_ms: float, most_users: int) -> Estimate:
    """The largest batch that the engine runs, that fits, and that is within the limit."""
    deployment, asked = traffic.timer.deployment, traffic.timer.workload

    @cache
    def tpot_ms(batch: int) -> Estimate:
        workload = asked._replace(batch=batch)
        is_refused = any(deployment.engine.refusals(deployment, workload))
        if is_refused or not memory_use(deployment, workload).fits:
            return Estimate.exactly(inf)
        return traffic.at_batch(batch).tpot_ms(batch)

    return Estimate(
        largest_count(lambda batch: tpot_ms(batch).value <= limit_ms, most_users),
        largest_count(lambda batch: tpot_ms(batch).high <= limit_ms, most_users),
        largest_count(lambda batch: tpot_ms(batch).low <= limit_ms, most_users),
    )


def _other_batches(traffic: Traffic, runs: bool) -> Iterator[BatchSpeed]:
    deployment, asked = traffic.timer.deployment, traffic.timer.workload
    for batch in sorted({*_BATCHES, asked.batch}):
        workload = asked._replace(batch=batch)
        if not any(deployment.engine.refusals(deployment, workload)):
            seconds = traffic.time_per_token(batch).total
            fits = runs and memory_use(deployment, workload).fits
            yield BatchSpeed(batch, seconds * 1e3, batch / seconds, fits)


def _notes(traffic: Traffic, request: FitRequest, use: MemoryUse) -> Iterator[str]:
    deployment = traffic.timer.deployment
    engine, model, layout = deployment.engine, deployment.target.model, deployment.layout
    yield from machine_notes(request.machine) if request.machine else ()
    yield from speculation_notes(deployment)
    yield "An estimate's range is wide enough for 8 in 10 published measurements."
    for gpu in {gpu.id: gpu for gpu in deployment.gpus}.values():
        if not gpu.peak_flops():
            yield f"{gpu.id} has no known peak FLOPs, so decode is from bandwidth alone."
        if deployment.shares_layers and not gpu.interconnect_gb_s:
            yield f"{gpu.id}'s links are not known; {ASSUMED_INTERCONNECT_GB_S} GB/s is assumed."
        if deployment.spans_nodes and not gpu.network_gb_s:
            yield f"{gpu.id}'s network is taken as {ASSUMED_NODE_NETWORK_GB_S} GB/s a node."
    is_unlike = len({gpu.bandwidth_gb_s for gpu in deployment.gpus}) > 1
    if is_unlike and engine.can_offload and not request.offload:
        yield "--offload auto puts as much as it can on the quicker card."
    yield from host_speed_notes(deployment)
    if deployment.runs_on != "gpu" and not use.is_host_judged:
        yield f"It needs ~{format_bytes(use.host.used_bytes.value)} of RAM; --ram checks that."
    yield from engine.speed_notes
    efficiencies = [engine.efficiency(device) for device in traffic.timer.devices]
    is_prefill_measured = all(one.prefill_error for one in efficiencies)
    gaps = {
        "the time to the first token in this engine": traffic.knows_peak_flops
        and not is_prefill_measured,
        "pipeline stages": layout.pp > 1,
        "replicas that share experts": deployment.layer_gpus > layout.tp,
        "links between nodes": deployment.spans_nodes,
        "speculation": bool(engine.speculation),
        "several users in this engine": traffic.timer.workload.batch > 1
        and not isinstance(engine, GpuServer),
        "DCP": engine.dcp > 1,
        "eager mode": engine.is_eager,
        "LoRA, which is taken to cost no time": bool(request.lora_slots),
        "this make of device": any(
            gpu.kind in ("amd", "intel", "tpu") and not gpu.unified for gpu in deployment.gpus
        ),
        "whole layers or the cache on a CPU": use.host.paging is not None,
        "this model's kind of layers": any(
            part.key not in engine.timed_parts or getattr(part, "indexer", None)
            for _, part in model.parts()
        ),
    }
    if unmeasured := [name for name, applies in gaps.items() if applies]:
        yield f"No measurement covers {either(unmeasured)}, so the error may be larger."


def _explain(traffic: Traffic, token: StepTime) -> Iterator[str]:
    deployment = traffic.timer.deployment
    sequences = deployment.replica_batch(traffic.timer.workload)
    yield "a step = for dense weights, experts and attention, the longer of reading and computing"
    devices = {device.id: device for device in traffic.timer.devices}
    for name, device in devices.items():
        efficiency = deployment.engine.efficiency(device)
        bandwidth = f"{device.bandwidth_gb_s:,g} GB/s"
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
    if traffic.knows_peak_flops and sequences > 1:
        queue = fitted_queue()
        yield (
            f"first token under load = idle + (1 - 1/{sequences:,}) x ({queue.prefills:g} x idle + "
            f"{queue.steps:g} x a token + {queue.fixed_ms:g} ms) + {sequences - 1:,} x "
            f"({queue.prefills_per_user:g} + 1/{traffic.output:,}) x idle"
        )
    terms = " + ".join(
        f"{seconds * 1e3:.3g} {name}" for name, seconds in token._asdict().items() if seconds
    )
    yield f"time a token = {terms} = {token.total * 1e3:.3g} ms"
