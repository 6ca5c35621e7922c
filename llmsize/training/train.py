"""What training needs: memory on each GPU, whether it fits, and time and cost."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Unpack

from llmsize.hardware.gpus import read_gpu
from llmsize.options import refuse_unknown
from llmsize.result import Estimate, Remedy, Result, Verdict, ranges_of
from llmsize.specs.model import Model
from llmsize.training import notes
from llmsize.training.duration import Duration, duration
from llmsize.training.explain import explain
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import TrainOptions, read_recipe, recipe_warnings
from llmsize.training.remedies import Search


@dataclass(frozen=True, kw_only=True)
class TrainResult(Result):
    """Bytes are for one GPU, the fullest."""

    model: str
    batch: int
    ctx: int
    precision: str
    optimizer: str
    weight_format: str
    lora: int | None
    """The adapters' rank."""
    checkpointing: bool
    fused_loss: bool
    num_gpus: int
    tp: int
    pp: int
    ep: int
    zero: int
    """0 where there is nothing to shard over."""
    tokens_per_step: int
    """Over every GPU and micro-batch."""
    parameters: int
    trainable: int
    model_state_bytes: int
    """Weights, gradients and optimizer state."""
    peak_bytes: int
    """Live tensors, as `torch.cuda.max_memory_allocated` counts them."""
    peak_phase: str
    phase_bytes: Mapping[str, int]
    breakdown_bytes: Mapping[str, int]
    """What is alive at the peak."""
    overhead_bytes: int
    """The driver's context and the allocator's slack, which count toward `fits`."""
    gpu: str | None = None
    usable_bytes: int | None = None
    fits: bool | None = None
    verdict: Verdict | None = None
    max_batch: int | None = None
    remedies: tuple[Remedy, ...] = ()
    tokens: int | None = None
    tokens_per_parameter: float | None = None
    training_flops: int | None = None
    mfu: float | None = None
    gpu_hours: float | None = None
    days: float | None = None
    cost: float | None = None


def train(model: Model, **options: Unpack[TrainOptions]) -> TrainResult:
    """Peak memory over the phases of a step; with `gpu`, the verdict; with `tokens`, the time."""
    refuse_unknown(options, TrainOptions.__annotations__)
    recipe, gpu = read_recipe(model, options), read_gpu(options)
    footprint = Footprint(model, recipe)
    run = duration(footprint.inventory, recipe, gpu, options)
    result = _with_time(_memory(footprint), run)
    if gpu:
        result = _with_verdict(result, footprint, Search(model, options, gpu))
    unmatched = (
        f"--lora-targets: {name} names no module of {model.name}, and adds no adapter"
        for name in footprint.targets.unmatched
    )
    return replace(
        result,
        assumptions=(
            *notes.memory_notes(footprint),
            *notes.time_notes(recipe, run),
            *(gpu.notes() if gpu else ()),
            *model.origin.notes,
        ),
        warnings=(
            *recipe_warnings(model, recipe, options),
            *footprint.storage.warnings(),
            *unmatched,
        ),
        explanation=tuple(explain(footprint, run, gpu)) if options.get("explain") else (),
    )


def _memory(footprint: Footprint) -> TrainResult:
    recipe, peak, peak_bytes = footprint.recipe, footprint.peak(), footprint.peak_bytes()
    state, overhead = peak.step.stage.state, footprint.overhead_bytes(peak)
    parameters = sum(weight.parameters * layers for weight, layers in footprint.inventory.weights())
    trainable = _adapters(footprint) if recipe.lora else Estimate.exactly(parameters)
    return TrainResult(
        model=footprint.model.name,
        batch=recipe.batch,
        ctx=recipe.ctx,
        precision=recipe.precision,
        optimizer=recipe.optimizer,
        weight_format="nf4" if recipe.nf4 else recipe.dtype,
        lora=recipe.lora,
        checkpointing=recipe.checkpointing,
        fused_loss=recipe.fused_loss,
        num_gpus=recipe.layout.num_gpus,
        tp=recipe.layout.tp,
        pp=recipe.layout.pp,
        ep=recipe.layout.ep,
        zero=recipe.zero,
        tokens_per_step=recipe.tokens * recipe.grad_accum * recipe.layout.dp,
        parameters=parameters,
        trainable=int(trainable.value),
        model_state_bytes=round(state.weights + state.gradients + state.optimizer),
        peak_bytes=int(peak_bytes.value),
        peak_phase=next(name for name, memory in peak.phases.items() if memory == peak.memory),
        phase_bytes={name: round(memory.total) for name, memory in peak.phases.items()},
        breakdown_bytes={name: round(size) for name, size in peak.memory._asdict().items()},
        overhead_bytes=int(overhead.value),
        ranges=ranges_of(peak_bytes=peak_bytes, overhead_bytes=overhead, trainable=trainable),
    )


def _adapters(footprint: Footprint) -> Estimate:
    """The low end is without the experts and their router, which PEFT does not always reach."""
    whole = routed = 0
    for module, layers in footprint.modules():
        whole += module.adapter_parameters * layers
        routed += module.adapter_parameters * layers * module.is_merged
    return Estimate(whole, whole - routed, whole)


def _with_verdict(result: TrainResult, footprint: Footprint, search: Search) -> TrainResult:
    gpu = search.gpu
    fits, usable, max_batch = footprint.fits(gpu), gpu.usable_bytes, footprint.max_batch(gpu)
    return replace(
        result,
        gpu=gpu.id,
        usable_bytes=round(usable.value),
        fits=fits,
        verdict=footprint.verdict(gpu),
        max_batch=int(max_batch.value),
        remedies=() if fits else search.remedies(),
        ranges={**result.ranges, **ranges_of(usable_bytes=usable, max_batch=max_batch)},
    )


def _with_time(result: TrainResult, run: Duration) -> TrainResult:
    estimates = ranges_of(mfu=run.mfu, gpu_hours=run.gpu_hours, days=run.days, cost=run.cost)
    return replace(
        result,
        tokens=run.tokens,
        tokens_per_parameter=run.tokens and run.tokens / result.parameters,
        training_flops=run.flops,
        mfu=_central(run.mfu),
        gpu_hours=_central(run.gpu_hours),
        days=_central(run.days),
        cost=_central(run.cost),
        ranges={**result.ranges, **estimates},
    )


def _central(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None
