"""What an answer of `train` rests on, and its arithmetic with the numbers filled in."""

from collections.abc import Iterator

from llmsize.hardware.devices import Gpu
from llmsize.specs.feedforward import Moe
from llmsize.training.activations import is_modelled, needs_eager, needs_mask, part_ops, saved_bytes
from llmsize.training.recipe import Recipe
from llmsize.training.step import Footprint, Step
from llmsize.training.timing import Duration

_PRECISIONS = {
    "bf16": "bf16: weights, gradients and optimizer state are 16-bit.",
    "amp": "amp: fp32 weights under autocast.",
    "mixed": "mixed: 16-bit compute, with fp32 master weights and optimizer state.",
}
_LORA_PRECISIONS = {
    "bf16": "bf16: 16-bit frozen weights, and adapters that compute in fp32.",
    "amp": "amp: fp32 frozen weights and adapters, under autocast.",
    "mixed": "mixed: 16-bit frozen weights, and fp32 adapters under autocast.",
}
_OPTIMIZERS = {
    "sgd": "SGD has no momentum, as by default in torch; momentum is one more copy.",
    "muon": "Muon updates the hidden matrices, and AdamW the rest.",
}


def memory_notes(footprint: Footprint) -> Iterator[str]:
    recipe = footprint.recipe
    yield "The peak is live tensors, as transformers and PEFT hold them, with no dropout."
    yield (_LORA_PRECISIONS if recipe.lora else _PRECISIONS)[recipe.precision]
    yield from _optimizer_notes(recipe)
    yield from _adapter_notes(footprint)
    yield from _architecture_notes(footprint)
    yield from _layout_notes(recipe)


def _optimizer_notes(recipe: Recipe) -> Iterator[str]:
    if recipe.optimizer in _OPTIMIZERS:
        yield _OPTIMIZERS[recipe.optimizer]
    if name := recipe.trainer_optimizer:
        but = (
            ", but for 32-bit moments in the embedding"
            if recipe.keeps_embedding_moments_in_fp32
            else ""
        )
        yield f"transformers' {name} is {recipe.optimizer}{but}."
        if name.startswith("paged_"):
            yield "Paging to host memory is not modelled: all optimizer state counts on the GPU."


def _adapter_notes(footprint: Footprint) -> Iterator[str]:
    recipe = footprint.recipe
    if recipe.nf4 and recipe.precision != "amp":
        yield (
            "PEFT's prepare_model_for_kbit_training casts all that is not nf4 to fp32; if you "
            "call it, give --precision amp."
        )
    if footprint.targets.has_experts:
        yield (
            "Every expert has an adapter. In some families PEFT reaches them only through "
            "target_parameters, so trainable has a range. To leave them out, name the attention "
            "modules in --lora-targets."
        )


def _architecture_notes(footprint: Footprint) -> Iterator[str]:
    recipe, settings = footprint.recipe, footprint.model.settings
    parts = [part for _, part in footprint.model.parts()]
    if unmodelled := dict.fromkeys(part.key for part in parts if not is_modelled(part, recipe)):
        yield (
            f"The activations of {' and '.join(unmodelled)} are only partly modelled, so the range "
            "is wider. It is for fused kernels; a plain-torch fallback can go far past it."
        )
    if footprint.model.has_part(Moe):
        yield "Each expert runs on its own tokens; code that runs all of them on all needs more."
    if recipe.attention_kernel == "flash":
        if any(needs_mask(part, recipe.ctx) for part in parts):
            yield "A window costs SDPA a ctx x ctx mask; the flash-attn package needs none."
        if any(map(needs_eager, parts)):
            yield (
                "SDPA cannot run this attention. Unless you have a flash kernel that can, give "
                "--attention-kernel eager."
            )
    extras = settings.extras
    beside = {"vision": extras.vision, "mtp": extras.mtp_layers} if extras else {}
    if left_out := [*(name for name, size in beside.items() if size), *settings.omitted]:
        yield f"The language model alone is loaded and trained, without: {', '.join(left_out)}."


def _layout_notes(recipe: Recipe) -> Iterator[str]:
    layout = recipe.layout
    if recipe.zero == 3:
        yield "ZeRO 3 is FSDP, with a unit for each layer and one layer prefetched."
    if layout.tp > 1:
        yield "TP cuts heads, MLP channels and logits, with no sequence parallelism."
    if layout.pp > 1:
        yield f"PP runs {recipe.grad_accum:,} micro-batches (--grad-accum) on the 1F1B schedule."
    if layout.ep > 1:
        yield "EP routes evenly; the top of the range is for twice the tokens on one GPU."
    if layout.is_model_parallel:
        yield "No measurement stands behind TP, PP or EP, so the range is wider."


def time_notes(recipe: Recipe, run: Duration) -> Iterator[str]:
    if not run.tokens:
        return
    passes = "2 x forward for frozen matrices" if recipe.lora else "3 x forward"
    yield f"FLOPs are {passes}, with causal attention and no recomputation."
    if run.mfu is None:
        yield "For days and GPU-hours, give a --gpu whose FLOPs are known."
    elif run.mfu == recipe.framework.usual_mfu:
        yield (
            f"An MFU of {run.mfu.value:.0%} is a convention for tuned dense runs. Experts, "
            "checkpointing and nf4 lower it; give your own with --mfu."
        )


def explain(footprint: Footprint, run: Duration, gpu: Gpu | None) -> Iterator[str]:
    step = footprint.fullest_step()
    yield from _adapters(footprint)
    yield from _activations(step)
    yield from _phases(step)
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
    for name, unit in step.stage.blocks.items():
        terms = (
            f"{saved_bytes(part_ops(tape)) / tokens:,.0f} {tape.piece.part_key}"
            for tape in step.tapes(unit)
        )
        yield f"saved, {name} = {' + '.join(terms)} bytes a token"
        layers = step.stage.layers.count(name) * step.stage.micro_batches_in_flight
        what = "bytes of input" if step.recipe.checkpointing else "bytes"
        layer_bytes = step.layer_saved_bytes(name)
        yield (
            f"activations, {name} = {layers:,} layers x {tokens:,} tokens x "
            f"{layer_bytes / tokens:,.0f} {what} = {layers * layer_bytes:,.0f}"
        )
    if loss := step.loss.backward_bytes:
        yield f"loss = {tokens:,} tokens x {loss / tokens:,.0f} bytes = {loss:,.0f}"


def _phases(step: Step) -> Iterator[str]:
    state = step.stage.state
    yield (
        f"model state = {state.weights_bytes:,.0f} weights + "
        f"{state.gradients_bytes:,.0f} gradients + {state.optimizer_bytes:,.0f} optimizer"
    )
    for phase, memory in step.phases.items():
        terms = (f"{size:,.0f} {name}" for name, size in memory._asdict().items() if size)
        yield f"{phase} = {' + '.join(terms)} = {memory.total:,.0f}"
    yield f"peak = the largest of those = {step.peak.total:,.0f} bytes"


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
