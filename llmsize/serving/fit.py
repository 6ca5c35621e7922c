"""Whether these GPUs serve a model, and for how many users."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from typing import Unpack

from llmsize.analysis.workload import Workload, workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import known_gpus, read_gpu
from llmsize.hardware.layout import Layout
from llmsize.options import Quantity, refuse_unknown
from llmsize.result import Estimate, Remedy, Verdict, ranges_of
from llmsize.serving.layout_search import MOST_GPUS, fewest_gpus
from llmsize.serving.placement import GpuMemory, Placement
from llmsize.serving.remedies import remedies
from llmsize.serving.request import ServingOptions, read_setup
from llmsize.serving.result import ServingResult, setup_fields
from llmsize.serving.step_time import StepTimer
from llmsize.specs.model import Model

_LADDER = tuple(1024 * 4**step for step in range(6))
_CTX_WITHOUT_LIMIT = 2**24
# Loaded weights were within this share of 9 in 10 start-up logs.
_LOADING_ERROR = 0.01


class FitOptions(ServingOptions, total=False):
    ctx: Quantity
    explain: bool


@dataclass(frozen=True)
class Rung:
    ctx: int
    max_concurrency: float


@dataclass(frozen=True)
class GpuSetup:
    """The fewest GPUs of one kind that serve the workload."""

    gpu: str
    num_gpus: int
    replicas: int
    flags: str
    verdict: Verdict
    max_concurrency: float | None


@dataclass(frozen=True, kw_only=True)
class FitResult(ServingResult):
    """Bytes are for one GPU, the fullest. With no GPU given, the figures are of `setups[0]`."""

    ctx: int
    fits: bool
    verdict: Verdict
    usable_bytes: int
    weights_bytes: int
    kv_bytes: int
    activation_bytes: int
    overhead_bytes: int
    kv_budget_bytes: int
    spare_bytes: int
    """The budget less what this batch needs. Negative where it does not fit."""
    max_concurrency: float | None
    """Sequences of `ctx` tokens in one data-parallel replica. None for a model with no cache."""
    max_ctx: int
    ladder: tuple[Rung, ...]
    decode_only_tokens_per_s: float | None
    """For the whole batch at `ctx`, with no prefills running."""
    command: str
    """The shell line that starts the engine this way."""
    remedies: tuple[Remedy, ...]
    setups: tuple[GpuSetup, ...]


def fit(model: Model, **options: Unpack[FitOptions]) -> FitResult:
    """Place a model as vLLM or llama.cpp would. With no GPU, find the fewest of each common one."""
    refuse_unknown(options, FitOptions.__annotations__)
    model = model.as_shipped()
    asked = workload(model, options.get("batch"), options.get("ctx"))
    setups: tuple[GpuSetup, ...] = ()
    if gpu := read_gpu(options):
        placement = Placement(read_setup(model, gpu, asked, options))
    else:
        placement, setups = _survey(model, asked, options)
    setup, memory = placement.setup, placement.memory()
    activations, overhead, budget, _ = memory.allocation
    limit = model.settings.context or _CTX_WITHOUT_LIMIT
    longest = placement.longest_ctx(limit)
    contexts = sorted(
        {setup.ctx, min(limit, _LADDER[-1]), *(one for one in _LADDER if one < limit)}
    )
    concurrency = memory.concurrency if isfinite(memory.concurrency.value) else None
    speed = _decode_rate(placement) if memory.fits else None
    uncertainty = setup.storage.uncertainty
    changes: Iterable[Remedy] = ()
    if not memory.fits:
        changes = remedies(placement, int(longest.value), total_was_given="num_gpus" in options)
    return FitResult(
        **setup_fields(setup),
        ctx=setup.ctx,
        fits=memory.fits,
        verdict=memory.verdict,
        usable_bytes=round(setup.gpu.usable_bytes.value),
        weights_bytes=round(memory.weights_bytes),
        kv_bytes=round(memory.kv_bytes),
        activation_bytes=round(activations.value),
        overhead_bytes=round(overhead.value),
        kv_budget_bytes=round(max(0, budget.value)),
        spare_bytes=round(memory.spare.value),
        max_concurrency=concurrency.value if concurrency else None,
        max_ctx=int(longest.value),
        ladder=tuple(
            Rung(ctx, placement.memory(ctx).concurrency.value) for ctx in contexts if concurrency
        ),
        decode_only_tokens_per_s=speed.value if speed else None,
        command=setup.engine.command_line(setup, memory.fewest_blocks),
        remedies=tuple(changes),
        setups=setups,
        ranges=ranges_of(
            usable_bytes=setup.gpu.usable_bytes,
            weights_bytes=Estimate.around(memory.weights_bytes, max(uncertainty, _LOADING_ERROR)),
            activation_bytes=activations,
            overhead_bytes=overhead,
            kv_budget_bytes=budget.map(lambda size: max(0, size)),
            spare_bytes=memory.spare,
            max_concurrency=concurrency,
            max_ctx=longest,
            decode_only_tokens_per_s=speed,
        ),
        assumptions=(
            *(() if setups else _notes(placement)),
            *setup.storage.notes(),
            *model.origin.notes,
        ),
        warnings=(*asked.warnings, *placement.doubts(), *setup.storage.warnings()),
        explanation=tuple(_explain(placement, memory)) if options.get("explain") else (),
    )


def _survey(
    model: Model, asked: Workload, options: FitOptions
) -> tuple[Placement, tuple[GpuSetup, ...]]:
    common = sorted((gpu for gpu in known_gpus() if gpu.common), key=lambda gpu: gpu.memory)
    setup = read_setup(model, next(gpu for gpu in common if gpu.kind == "nvidia"), asked, options)
    if setup.layout != Layout():
        raise LlmsizeError(
            f"{setup.layout.flags()} needs --gpu; without one, fit chooses the layouts"
        )
    found = filter(None, (fewest_gpus(setup._replace(gpu=gpu)) for gpu in common))
    if placements := sorted(found, key=lambda placement: placement.setup.layout.num_gpus):
        return placements[0], tuple(map(_gpu_setup, placements))
    raise LlmsizeError(
        f"no {MOST_GPUS} GPUs of a common kind serve this; lower --batch or --ctx, or give --gpu"
    )


def _gpu_setup(placement: Placement) -> GpuSetup:
    gpu, layout, memory = placement.setup.gpu, placement.setup.layout, placement.memory()
    flags = f"--gpu {gpu.id} {layout.flags()}".strip()
    concurrency = memory.concurrency.value if memory.paging else None
    return GpuSetup(gpu.id, layout.num_gpus, layout.dp, flags, memory.verdict, concurrency)


def _notes(placement: Placement) -> Iterator[str]:
    setup, tp = placement.setup, placement.setup.layout.tp
    yield from (*setup.engine.notes(setup), *setup.gpu.notes())
    caches = [cache for cache, _ in placement.stages[0].caches()]
    if any(cache.reach.retention != "all" or cache.kind == "index" for cache in caches):
        yield "The cache is in the engine's pages and formats, so it differs from `kvcache`'s."
    pieces = [
        one.split.units if one.split else 1 for one in caches if one.reach.retention != "fixed"
    ]
    if (copies := tp // min(pieces, default=tp)) > 1:
        yield f"--tp {tp} keeps {copies} copies of the cache; replicas or stages would keep one."


def _decode_rate(placement: Placement) -> Estimate | None:
    setup = placement.setup
    if not setup.gpu.bandwidth_gb_s:
        return None
    timer = StepTimer(placement)
    seconds = timer.with_error(timer.decode(setup.replica_batch, setup.ctx).total)
    return seconds.map(lambda step: setup.batch / step)


def _explain(placement: Placement, memory: GpuMemory) -> Iterator[str]:
    held = memory.allocation
    activations, overhead, budget = (
        round(one.value) for one in (held.activations, held.overhead, held.budget)
    )
    weights = round(memory.weights_bytes)
    usable = round(placement.setup.gpu.usable_bytes.value)
    held_back = usable - weights - activations - overhead - budget
    yield (
        f"cache budget = {usable:,} usable - {held_back:,} left unused - {weights:,} weights - "
        f"{activations:,} activations - {overhead:,} overhead = {budget:,} bytes"
    )
    if paging := memory.paging:
        sequence = f"{paging.sequence_bytes:,.0f}"
        if paging.block_bytes > 1:
            blocks = f"{paging.blocks_per_sequence:,} blocks x {paging.block_bytes:,.0f} bytes"
            yield f"one sequence = {blocks} = {sequence}"
        yield f"this batch = {memory.sequences:,} x {sequence} = {memory.kv_bytes:,.0f} bytes"
        yield f"concurrency = {max(0, budget):,} / {sequence} = {memory.concurrency.value:,.2f}"
