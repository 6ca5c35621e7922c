"""How fast a set-up generates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Unpack

from llmsize.analysis.workload import workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import read_gpu
from llmsize.options import Quantity, optional, refuse_unknown
from llmsize.result import Estimate, ranges_of
from llmsize.serving.constants import Efficiency
from llmsize.serving.layout_search import NODE_GPUS
from llmsize.serving.llama_cpp import LlamaCpp
from llmsize.serving.placement import Placement
from llmsize.serving.request import ServingOptions, read_setup
from llmsize.serving.result import ServingResult, setup_fields
from llmsize.serving.step_time import ASSUMED_INTERCONNECT_GB_S, IDEAL, StepTime, StepTimer
from llmsize.specs.model import Model
from llmsize.units import ceil_div, format_bytes, parse_positive, parse_tokens

DEFAULT_PROMPT, DEFAULT_OUTPUT = 1024, 256
_BATCHES = (1, 4, 16, 64, 256)
# No prefill time was fitted on. A roofline has missed published ones by 50% at the median.
_PREFILL_SPREAD = Estimate(1, 1 / 3, 2)


class SpeedOptions(ServingOptions, total=False):
    ctx: Quantity
    prompt: Quantity
    output: Quantity
    price: Quantity
    explain: bool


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


class Load(NamedTuple):
    """Requests of one shape, each replaced as it ends."""

    timer: StepTimer
    prompt: int
    output: int

    def token_time(self, batch: int, efficiency: Efficiency | None = None) -> StepTime:
        """While one request runs, each of the others is replaced once, and is prefilled."""
        setup = self.timer.setup
        sequences = ceil_div(batch, setup.layout.dp)
        decode = self.timer.decode(sequences, self.prompt + ceil_div(self.output, 2), efficiency)
        if not setup.gpu.peak_flops():
            return decode
        # A prefill rides in a decode step, so it adds its arithmetic and traffic, and no more.
        prefill = self.timer.prefill(self.prompt, efficiency)
        riding = StepTime(compute=prefill.compute, communication=prefill.communication)
        return decode.plus(riding, (sequences - 1) / self.output / setup.layout.pp)


def _lengths(options: SpeedOptions) -> tuple[int, int]:
    """`ctx` is the prompt and the output together, as in `fit`."""
    ctx, prompt, output = (
        optional(key, parse_tokens, options.get(key)) for key in ("ctx", "prompt", "output")
    )
    if not ctx:
        return prompt or DEFAULT_PROMPT, output or DEFAULT_OUTPUT
    output = output or (ctx - prompt if prompt else min(DEFAULT_OUTPUT, ctx // 2))
    prompt = prompt or ctx - output
    if min(prompt, output) < 1 or prompt + output != ctx:
        raise LlmsizeError("--ctx is --prompt and --output together; give two of them that agree")
    return prompt, output


def read_load(model: Model, options: SpeedOptions) -> tuple[Placement, Load]:
    if not (gpu := read_gpu(options)):
        raise LlmsizeError("speed needs --gpu; `llmsize gpus` lists them")
    if not gpu.bandwidth_gb_s:
        raise LlmsizeError(
            "speed needs a GPU's bandwidth; give --gpu an id, or a file with bandwidth_gb_s"
        )
    prompt, output = _lengths(options)
    asked = workload(model, options.get("batch"), prompt + output)
    placement = Placement(read_setup(model, gpu, asked, options))
    return placement, Load(StepTimer(placement), prompt, output)


def speed(model: Model, **options: Unpack[SpeedOptions]) -> SpeedResult:
    """Estimate latency and throughput for `batch` requests at a time."""
    refuse_unknown(options, SpeedOptions.__annotations__)
    price = optional("price", parse_positive, options.get("price"))
    model = model.as_shipped()
    placement, load = read_load(model, options)
    setup, timer, memory = placement.setup, load.timer, placement.memory()
    token = load.token_time(setup.batch)
    tpot = timer.with_error(token.total)
    rate = tpot.map(lambda seconds: setup.batch / seconds)
    ttft = (
        _PREFILL_SPREAD * timer.prefill(load.prompt).total * 1e3 if setup.gpu.peak_flops() else None
    )
    cost = (
        rate.map(lambda tokens: price * setup.layout.num_gpus / 3600 / tokens * 1e6)
        if price
        else None
    )
    waits = {name: seconds for name, seconds in token._asdict().items() if name != "overhead"}

    warnings = [*workload(model, 1, setup.ctx).warnings, *placement.doubts()]
    warnings += setup.storage.warnings()
    if not memory.fits:
        warnings.append(
            f"this set-up is about {format_bytes(-memory.spare.value)} short on each GPU, so it "
            f"would not run as shown; `fit`, with --ctx {setup.ctx}, lists what would"
        )
    return SpeedResult(
        **setup_fields(setup),
        prompt=load.prompt,
        output=load.output,
        fits=memory.fits,
        ttft_ms=ttft.value if ttft else None,
        tpot_ms=tpot.value * 1e3,
        decode_tokens_per_s=rate.value,
        ideal_tpot_ms=load.token_time(setup.batch, IDEAL).total * 1e3,
        bound=max(waits, key=lambda name: waits[name]),
        tpot_parts_ms={name: seconds * 1e3 for name, seconds in token._asdict().items()},
        cost_per_million_tokens=cost.value if cost else None,
        batches=tuple(
            _row(placement, load, batch)
            for batch in sorted({*_BATCHES, setup.batch})
            if not setup.engine.obstacle(setup._replace(batch=batch))
        ),
        ranges=ranges_of(
            ttft_ms=ttft, tpot_ms=tpot * 1e3, decode_tokens_per_s=rate, cost_per_million_tokens=cost
        ),
        assumptions=(*_notes(placement), *model.origin.notes),
        warnings=tuple(warnings),
        explanation=tuple(_explain(load, token)) if options.get("explain") else (),
    )


def _row(placement: Placement, load: Load, batch: int) -> BatchSpeed:
    seconds = load.token_time(batch).total
    return BatchSpeed(batch, seconds * 1e3, batch / seconds, placement.memory(batch=batch).fits)


def _notes(placement: Placement) -> Iterator[str]:
    setup, gpu, layout = placement.setup, placement.setup.gpu, placement.setup.layout
    yield "The decode range held 8 in 10 published measurements; prefill is unmeasured."
    if gpu.peak_flops():
        yield "Under load, the first token also waits in a queue: often 6x the idle figure."
    else:
        yield f"{gpu.id} has no known peak FLOPs, so decode is from bandwidth alone."
    if layout.tp > 1 and not gpu.interconnect_gb_s:
        yield f"{gpu.id}'s links are not known; {ASSUMED_INTERCONNECT_GB_S} GB/s is assumed."
    if setup.engine.label == LlamaCpp.label:
        yield "Much of llama.cpp's data is from older builds, and a current one may be faster."
    if max(layout.tp, layout.ep) > NODE_GPUS:
        yield f"Past {NODE_GPUS} GPUs a layer spans nodes, whose slower links are not modelled."
    usual_parts = all(part.key in ("attention", "mlp", "moe") for _, part in setup.model.parts())
    gaps = {
        "pipeline stages": layout.pp > 1,
        "expert parallelism": layout.ep > 1,
        "this make of device": gpu.kind in ("amd", "tpu"),
        "latent, sparse or recurrent layers": not usual_parts,
    }
    if unmeasured := [name for name, applies in gaps.items() if applies]:
        yield f"No measurement covers {' or '.join(unmeasured)}, so the error may be larger."


def _explain(load: Load, token: StepTime) -> Iterator[str]:
    setup, efficiency = load.timer.setup, load.timer.efficiency
    bandwidth = f"{setup.gpu.bandwidth_gb_s:,g} GB/s"
    yield "a step = for dense weights, experts and attention, the longer of reading and computing"
    yield f"reading weights = bytes / ({efficiency.bandwidth:g} x {bandwidth})"
    yield f"reading the cache = bytes / ({efficiency.cache_bandwidth:g} x {bandwidth})"
    if peak := setup.gpu.peak_flops():
        yield (
            f"computing = FLOPs / ({efficiency.compute:g} x {peak / 1e12:,g} TFLOP/s, or the "
            f"weight format's peak); experts at {efficiency.expert_compute:g}"
        )
    yield f"overhead = {efficiency.layer_us:g} us a layer"
    yield f"decode is at token {load.prompt + ceil_div(load.output, 2):,}, the middle of the output"
    yield f"each step carries {setup.replica_batch - 1:,} / {load.output:,} of a prefill"
    terms = " + ".join(
        f"{seconds * 1e3:.3g} {name}" for name, seconds in token._asdict().items() if seconds
    )
    yield f"time a token = {terms} = {token.total * 1e3:.3g} ms"
