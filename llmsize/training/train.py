"""What training needs: memory on each GPU, whether it fits, and time and cost."""

from dataclasses import replace
from typing import TYPE_CHECKING

from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Host
from llmsize.result import Estimate, central, ranges_of
from llmsize.sources.load import load
from llmsize.specs.model import Model
from llmsize.training.conflicts import obstacles, require_runnable
from llmsize.training.explain import explain
from llmsize.training.footprint import Footprint
from llmsize.training.notes import gpu_notes, memory_notes, time_notes, training_warnings
from llmsize.training.remedies import TrainingRemedies
from llmsize.training.request import TrainRequest
from llmsize.training.result import StageMemory, TrainResult
from llmsize.training.search import searched
from llmsize.training.throughput import (
    Duration,
    Throughput,
    duration,
    mfu_by_attention,
    throughput,
)
from llmsize.training.trainee import Trainee

if TYPE_CHECKING:
    from llmsize.training.recipes.reading import RecipeReading


def train(model: Model | None, request: TrainRequest) -> TrainResult:
    """Peak memory over the phases of a step; with `gpu`, the verdict and the speed.

    With `from_file`, the model and the settings are a recipe's, unless they are given too.
    """
    model = model or request.default_model(load)
    if not request.from_file:
        return _answer(model, request, None)
    from llmsize.training.recipes.reading import read_recipe

    return train_recipe(read_recipe(model, request))


def train_recipe(reading: "RecipeReading") -> TrainResult:
    """The answer for files that are already read. Its messages name their keys."""
    try:
        result = _answer(reading.model, reading.request, reading)
    except LlmsizeError as error:
        raise reading.blamed(error) from None
    return replace(
        result,
        read_from=reading.labels,
        recipe_settings=reading.settings,
        unread=reading.unread,
        obstacles=tuple(map(reading.reworded, result.obstacles)),
        assumptions=(*reading.notes, *result.assumptions),
        warnings=(
            *(() if result.gpu else reading.obstacles),  # With no GPU there is no verdict.
            *reading.warnings,
            *map(reading.reworded, result.warnings),
        ),
    )


def _answer(model: Model, request: TrainRequest, reading: "RecipeReading | None") -> TrainResult:
    gpu, layouts = request.chosen_gpu, None
    if request.search:
        request, layouts = searched(model, request)
    recipe = request.recipe(model)
    trainee = Trainee(model, recipe)
    require_runnable(trainee, recipe, request.ep_flag)
    footprint = Footprint(trainee, recipe)
    rate = throughput(footprint, request)
    run = duration(trainee.inventory, recipe, request, rate)
    result = _with_duration(_memory(footprint), run)
    if rate:
        result = _with_throughput(result, footprint, rate)
    if gpu and request.machine:
        host = request.machine.host
        result = _with_verdict(result, footprint, gpu, host, reading.obstacles if reading else ())
        if not (result.fits or result.obstacles or request.search):
            remedies = TrainingRemedies(footprint, request, reading, gpu, host).remedies()
            result = replace(result, remedies=remedies)
    return replace(
        result,
        layouts=layouts,
        assumptions=(
            *memory_notes(footprint),
            *time_notes(recipe, request, rate),
            *gpu_notes(request, result),
            *model.origin.notes,
        ),
        warnings=tuple(training_warnings(footprint, request)),
        explanation=tuple(explain(footprint, rate, run)) if request.explain else (),
    )


def _memory(footprint: Footprint) -> TrainResult:
    recipe, step, layout = footprint.recipe, footprint.step, footprint.recipe.layout
    estimates = {
        "peak_bytes": footprint.peak_bytes,
        "reserved_bytes": footprint.peak_bytes + footprint.slack_bytes,
        "overhead_bytes": footprint.overhead_bytes,
        "host_bytes": footprint.host_bytes,
        "trainable": _trainable(footprint),
    }
    return TrainResult(
        model=footprint.model.name,
        overrides=footprint.model.origin.overrides,
        framework=recipe.framework.name,
        method=recipe.method,
        batch=recipe.batch,
        ctx=recipe.ctx,
        grad_accum=recipe.grad_accum,
        global_batch=recipe.global_batch,
        precision=recipe.precision,
        compute_dtype=recipe.compute_dtype,
        optimizer=recipe.optimizer.name,
        weight_format=recipe.frozen_format.name if recipe.frozen_format else recipe.dtype,
        lora=recipe.lora.rank if recipe.lora else None,
        checkpointing=recipe.checkpointing,
        recompute=recipe.recompute,
        fused_loss=recipe.fused_loss,
        offload=tuple(sorted(recipe.offload)),
        num_gpus=layout.num_gpus,
        tp=layout.tp,
        pp=layout.pp,
        cp=layout.cp,
        ep=layout.ep,
        etp=layout.expert_tp,
        vp=recipe.vp,
        zero=recipe.zero,
        tokens_per_step=recipe.step_tokens,
        parameters=footprint.trainee.parameters,
        trainable=int(estimates["trainable"].value),
        model_state_bytes=round(step.state.resident_bytes),
        peak_bytes=int(estimates["peak_bytes"].value),
        reserved_bytes=int(estimates["reserved_bytes"].value),
        peak_phase=next(name for name, memory in step.phases.items() if memory == step.peak),
        phase_bytes={name: round(memory.total) for name, memory in step.phases.items()},
        breakdown_bytes={name: round(size) for name, size in step.peak._asdict().items()},
        overhead_bytes=int(estimates["overhead_bytes"].value),
        host_bytes=int(estimates["host_bytes"].value),
        stages=tuple(
            StageMemory(
                len(one.stage.layers),
                one.in_flight,
                round(one.state.resident_bytes),
                round(one.peak.total),
            )
            for one in footprint.steps
        ),
        ranges=ranges_of(**estimates),
    )


def _trainable(footprint: Footprint) -> Estimate:
    """The low end is without the experts and their router, which PEFT does not always reach."""
    if not footprint.recipe.lora:
        return Estimate.exactly(footprint.trainee.parameters)
    total = on_parameters = 0
    for module, layers in footprint.trainee.modules():
        total += (module.elements if module.is_saved else module.adapter_parameters) * layers
        if module.adapts_parameter:
            on_parameters += module.adapter_parameters * layers
    return Estimate(total, total - on_parameters, total)


def _with_verdict(
    result: TrainResult, footprint: Footprint, gpu: Gpu, host: Host, refusals: tuple[str, ...]
) -> TrainResult:
    """`refusals` are those of the tool that a recipe is for."""
    in_the_way = (*refusals, *obstacles(footprint.trainee, footprint.recipe, gpu))
    max_batch = Estimate.exactly(0) if in_the_way else footprint.max_batch(gpu, host)
    usable, on_host = gpu.usable_bytes, footprint.host_spare_bytes(gpu, host)
    ranges = ranges_of(usable_bytes=usable, max_batch=max_batch, host_spare_bytes=on_host)
    return replace(
        result,
        gpu=gpu.id,
        usable_bytes=round(usable.value),
        host_spare_bytes=round(on_host.value) if on_host else None,
        fits=footprint.fits(gpu, host) and not in_the_way,
        verdict="no" if in_the_way else footprint.verdict(gpu, host),
        obstacles=in_the_way,
        max_batch=int(max_batch.value),
        ranges={**result.ranges, **ranges},
    )


def _with_throughput(result: TrainResult, footprint: Footprint, rate: Throughput) -> TrainResult:
    tokens = result.tokens_per_step / result.num_gpus
    seconds = rate.tokens_per_s.map(lambda each: tokens / each)
    ranges = ranges_of(tokens_per_s_per_gpu=rate.tokens_per_s, mfu=rate.mfu, step_seconds=seconds)
    inventory = footprint.trainee.inventory
    return replace(
        result,
        tokens_per_s_per_gpu=rate.tokens_per_s.value,
        mfu=rate.mfu.value,
        mfu_by_attention=mfu_by_attention(inventory, footprint.recipe, rate.mfu.value),
        step_seconds=seconds.value,
        breakdown_seconds=rate.step._asdict() if rate.step else None,
        ranges={**result.ranges, **ranges},
    )


def _with_duration(result: TrainResult, run: Duration) -> TrainResult:
    estimates = ranges_of(gpu_hours=run.gpu_hours, days=run.days, cost=run.cost)
    return replace(
        result,
        tokens=run.tokens,
        tokens_per_parameter=run.tokens and run.tokens / result.parameters,
        training_flops=run.flops,
        gpu_hours=central(run.gpu_hours),
        days=central(run.days),
        cost=central(run.cost),
        ranges={**result.ranges, **estimates},
    )
