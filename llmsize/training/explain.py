"""The arithmetic of `train`, with its numbers filled in."""

from collections.abc import Iterator

from llmsize.hardware.gpus import Gpu
from llmsize.training.duration import Duration
from llmsize.training.footprint import Footprint, Peak
from llmsize.training.recipe import Recipe
from llmsize.training.saved import part_ops
from llmsize.training.step import Step, saved


def explain(footprint: Footprint, run: Duration, gpu: Gpu | None) -> Iterator[str]:
    peak = footprint.peak()
    yield from _adapters(footprint)
    yield from _activations(peak.step)
    yield from _phases(peak)
    yield from _time(footprint.recipe, run, gpu)


def _adapters(footprint: Footprint) -> Iterator[str]:
    for module, layers in footprint.modules():
        if module.rank:
            roles = " + ".join(weight.name for weight in module.weights)
            yield (
                f"adapters, {module.first.component} {roles} = {layers * module.first.copies:,} x "
                f"rank {module.rank} x ({module.inputs:,} + {module.outputs:,}) = "
                f"{layers * module.adapter_parameters:,}"
            )


def _activations(step: Step) -> Iterator[str]:
    tokens = step.recipe.tokens
    for name, block in step.stage.blocks.items():
        terms = (
            f"{saved(part_ops(part, step.tape(modules))) / tokens:,.0f} {part.key}"
            for part, modules in block.parts
        )
        yield f"saved, {name} = {' + '.join(terms)} bytes a token"
        layers = step.stage.layers.count(name) * step.stage.in_flight
        what = "bytes of input" if step.recipe.checkpointing else "bytes"
        yield (
            f"activations, {name} = {layers:,} layers x {tokens:,} tokens x "
            f"{step.kept(name) / tokens:,.0f} {what} = {layers * step.kept(name):,.0f}"
        )
    if loss := step.loss.saved + step.loss.scratch:
        yield f"loss = {tokens:,} tokens x {loss / tokens:,.0f} bytes = {loss:,.0f}"


def _phases(peak: Peak) -> Iterator[str]:
    state = peak.step.stage.state
    yield (
        f"model state = {state.weights:,.0f} weights + {state.gradients:,.0f} gradients + "
        f"{state.optimizer:,.0f} optimizer"
    )
    for phase, memory in peak.phases.items():
        terms = (f"{size:,.0f} {name}" for name, size in memory._asdict().items() if size)
        yield f"{phase} = {' + '.join(terms)} = {memory.total:,.0f}"
    yield f"peak = the largest of those = {peak.memory.total:,.0f} bytes"


def _time(recipe: Recipe, run: Duration, gpu: Gpu | None) -> Iterator[str]:
    if run.tokens and run.flops:
        yield f"FLOPs = {run.flops / run.tokens:,.0f} a token x {run.tokens:,} = {run.flops:.4g}"
    if gpu and run.mfu and run.gpu_hours and run.days:
        hours = run.gpu_hours.value
        yield (
            f"GPU-hours = {run.flops:.4g} / ({gpu.peak_flops():.4g} a second x {run.mfu.value:g} "
            f"MFU x 3,600) = {hours:,.1f}"
        )
        yield f"days = {hours:,.1f} / ({recipe.layout.num_gpus:,} x 24) = {run.days.value:,.2f}"
        if run.cost:
            yield f"cost = {hours:,.1f} x {run.cost.value / hours:g} = {run.cost.value:,.2f}"
