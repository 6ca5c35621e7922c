"""What training needs: memory on each GPU, whether it fits, and time and cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from llmsize.analysis.workload import call_warnings
from llmsize.hardware.sharding import require_layout
from llmsize.inventory.lower import lower
from llmsize.result import Estimate, Remedy, Result, Verdict, central, ranges_of
from llmsize.specs.model import Model
from llmsize.training.explain import explain, memory_notes, time_notes
from llmsize.training.request import TrainRequest, shipped_formats
from llmsize.training.search import RecipeSearch
from llmsize.training.step import Footprint
from llmsize.training.timing import Duration, duration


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


def train(model: Model, request: TrainRequest) -> TrainResult:
    """Peak memory over the phases of a step; with `gpu`, the verdict; with `tokens`, the time."""
    gpu, recipe = request.chosen_gpu, request.recipe(model)
    require_layout(model.name, lower(model), recipe.layout, request.ep_flag)
    footprint = Footprint(model, recipe)
    run = duration(footprint.inventory, recipe, request)
    result = _with_time(_memory(footprint), run)
    if gpu:
        result = _with_verdict(result, footprint, RecipeSearch(model, request, gpu))
    return replace(
        result,
        assumptions=(
            *memory_notes(footprint),
            *time_notes(recipe, run),
            *_gpu_notes(request, result),
            *model.origin.notes,
        ),
        warnings=tuple(_warnings(footprint, request)),
        explanation=tuple(explain(footprint, run, gpu)) if request.explain else (),
    )


def _gpu_notes(request: TrainRequest, result: TrainResult) -> Iterator[str]:
    if not ((machine := request.machine) and (gpu := request.chosen_gpu)):
        return
    yield from machine.notes
    yield from gpu.notes()
    if request.cards and not result.fits:
        yield f"Remedies keep to these {request.cards} GPUs. To try more, give --gpu just one."


def _warnings(footprint: Footprint, request: TrainRequest) -> Iterator[str]:
    model, recipe = footprint.model, footprint.recipe
    yield from call_warnings(model, request, recipe.ctx)
    if not (request.quant or recipe.nf4) and shipped_formats(model):
        yield (
            f"{model.name} ships quantized, and is sized here with its weights unquantized; "
            "for QLoRA, give --lora 16 --quant nf4"
        )
    yield from footprint.storage.warnings()
    for name in footprint.targets.unmatched:
        yield f"--lora-targets: {name} names no module of {model.name}, and adds no adapter"


def _memory(footprint: Footprint) -> TrainResult:
    recipe, step = footprint.recipe, footprint.fullest_step()
    peak_bytes = footprint.peak_bytes(step)
    state, overhead = step.stage.state, footprint.overhead_bytes(step)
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
        model_state_bytes=round(
            state.weights_bytes + state.gradients_bytes + state.optimizer_bytes
        ),
        peak_bytes=int(peak_bytes.value),
        peak_phase=next(name for name, memory in step.phases.items() if memory == step.peak),
        phase_bytes={name: round(memory.total) for name, memory in step.phases.items()},
        breakdown_bytes={name: round(size) for name, size in step.peak._asdict().items()},
        overhead_bytes=int(overhead.value),
        ranges=ranges_of(peak_bytes=peak_bytes, overhead_bytes=overhead, trainable=trainable),
    )


def _adapters(footprint: Footprint) -> Estimate:
    """The low end is without the experts and their router, which PEFT does not always reach."""
    total = on_parameters = 0
    for module, layers in footprint.modules():
        total += module.adapter_parameters * layers
        if module.adapts_parameter:
            on_parameters += module.adapter_parameters * layers
    return Estimate(total, total - on_parameters, total)


def _with_verdict(result: TrainResult, footprint: Footprint, search: RecipeSearch) -> TrainResult:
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
        mfu=central(run.mfu),
        gpu_hours=central(run.gpu_hours),
        days=central(run.days),
        cost=central(run.cost),
        ranges={**result.ranges, **estimates},
    )
