"""What an answer of `train` rests on, and what may be wrong with the question."""

from collections.abc import Iterator

from llmsize.analysis.workload import call_warnings
from llmsize.errors import either
from llmsize.hardware.links import ASSUMED_INTERCONNECT_GB_S, ASSUMED_NODE_NETWORK_GB_S
from llmsize.inventory.roles import Role
from llmsize.specs.feedforward import Moe
from llmsize.training.activations import is_modelled, needs_eager, needs_mask
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import Recipe
from llmsize.training.request import TrainRequest, shipped_formats
from llmsize.training.result import TrainResult
from llmsize.training.throughput import Throughput
from llmsize.units import format_bytes, plural

_PRECISIONS = {
    "bf16": "bf16: weights, gradients and optimizer state are 16-bit.",
    "amp": "amp: fp32 weights under autocast.",
    "mixed": "mixed: 16-bit compute, with fp32 master weights and optimizer state.",
}
_SELECTIVE = {
    "attention": "Selective recomputation drops attention's scores, as Megatron's does by default.",
    "operations": "Selective recomputation keeps attention's output and every second product's.",
}


def memory_notes(footprint: Footprint) -> Iterator[str]:
    recipe = footprint.recipe
    dropout = "dropout in adapters" if recipe.lora and recipe.lora.has_dropout else "no dropout"
    yield f"The peak is live tensors, as {recipe.framework.label} holds them, with {dropout}."
    yield _adapter_precision(recipe) if recipe.lora else _PRECISIONS[recipe.precision]
    yield from _optimizer_notes(footprint)
    yield from _adapter_notes(footprint)
    yield from _method_notes(recipe)
    yield from _architecture_notes(footprint)
    yield from _sharding_notes(footprint)
    yield from _layout_notes(recipe)


def _adapter_precision(recipe: Recipe) -> str:
    if recipe.deepspeed and recipe.precision == "mixed":
        return "mixed: 16-bit frozen weights, and adapters with fp32 master weights."
    adapters = "16-bit" if recipe.lora and recipe.lora.dtype == "bf16" else "fp32"
    frozen = "fp32" if recipe.precision == "amp" else "16-bit"
    autocast = "" if recipe.precision == "bf16" else " under autocast"
    return f"{recipe.precision}: {frozen} frozen weights, and {adapters} adapters{autocast}."


def _optimizer_notes(footprint: Footprint) -> Iterator[str]:
    recipe, optimizer = footprint.recipe, footprint.recipe.optimizer
    if optimizer.note:
        yield optimizer.note
    if optimizer.given_name != optimizer.name:
        is_exempt = optimizer.exempts_embeddings and not recipe.lora
        but = ", but for 32-bit moments in the embedding" if is_exempt else ""
        yield f"{optimizer.given_name} is {optimizer.name}{but}."
    if optimizer.is_paged and "optimizer" not in recipe.offload:
        yield (
            f"Paging moves {format_bytes(footprint.step.state.moments_bytes)} of moments to system "
            "memory when the GPU needs the room, so they count there. A step that pages is slower."
        )


def _adapter_notes(footprint: Footprint) -> Iterator[str]:
    recipe = footprint.recipe
    if recipe.frozen_format and recipe.precision != "amp" and recipe.framework.name != "torchtune":
        yield (
            "PEFT's prepare_model_for_kbit_training casts all that is not quantized to fp32; if "
            "you call it, give --precision amp."
        )
    if recipe.frozen_format and recipe.frozen_format.has_experts and footprint.model.has_part(Moe):
        yield "Experts are quantized, which takes transformers 4 or a loader such as axolotl's."
    if footprint.trainee.targets.has_experts:
        yield (
            "Every expert has an adapter. In some families PEFT reaches them only through "
            "target_parameters, so trainable has a range. To leave them out, name the attention "
            "modules in --lora-targets."
        )


def _method_notes(recipe: Recipe) -> Iterator[str]:
    if recipe.method == "dpo":
        yield f"DPO runs the chosen and the rejected together: {recipe.sequences:,} sequences."
    if rollouts := recipe.rollouts:
        yield f"GRPO generates {rollouts.completion_tokens:,} of each sequence's tokens (--output)."
        if rollouts.generator == "colocated" and not rollouts.vllm_bytes:
            yield "With no --gpu, vLLM is given only its weights and one sequence's cache."
        elif rollouts.generator == "server":
            yield "The GPUs of the vLLM server are not counted."
    if recipe.reference_model != "none":
        kind = "a frozen copy" if recipe.reference_model == "copy" else "the model, adapters off"
        yield f"The reference model is {kind}."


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
            yield "A window costs SDPA a ctx x ctx mask; --attention-kernel flash-attn needs none."
        if any(map(needs_eager, parts)):
            yield (
                "SDPA cannot run this attention. Unless you have a flash kernel that can, give "
                "--attention-kernel eager."
            )
    if recipe.recompute == "selective":
        yield _SELECTIVE[recipe.framework.selective]
    if recipe.compute_dtype != "bf16":
        yield f"Hidden products save {recipe.compute_dtype} inputs. Model state is as in 16 bits."
    extras = settings.extras
    beside = {"vision": extras.vision, "mtp": extras.mtp_layers} if extras else {}
    if left_out := [*(name for name, size in beside.items() if size), *settings.omitted]:
        yield f"The language model alone is loaded and trained, without: {', '.join(left_out)}."


def _sharding_notes(footprint: Footprint) -> Iterator[str]:
    recipe, framework = footprint.recipe, footprint.recipe.framework
    if recipe.zero and recipe.zero not in framework.zero_stages:
        yield (
            f"ZeRO {recipe.zero} is not {framework.label}'s own, so it follows the ZeRO paper. "
            "For DeepSpeed's, give --framework deepspeed."
        )
    elif recipe.is_fsdp:
        yield "ZeRO 3 is FSDP, with a unit for each layer and one layer prefetched."
    if recipe.is_ddp:
        yield "DDP's buckets are a second copy of the gradients."
    whole_bytes = format_bytes(footprint.step.state.reduce_bytes)
    if recipe.defers_reduction:
        yield f"FSDP keeps {whole_bytes} of whole gradients until a step's last micro-batch."
    elif recipe.is_fsdp and recipe.grad_accum > 1 and framework.name == "transformers":
        yield (
            f"Gradients are reduced after each micro-batch. Trainer keeps {whole_bytes} more "
            "between them, unless sync_each_batch is set; for that, give --no-sync."
        )


def _layout_notes(recipe: Recipe) -> Iterator[str]:
    layout = recipe.layout
    if layout.tp > 1:
        stream = "and the sequence between" if recipe.sequence_parallel else "but not the sequence"
        yield f"TP cuts heads, MLP channels and logits, {stream}."
    if layout.pp > 1:
        schedule = "interleaved 1F1B" if recipe.vp > 1 else "1F1B"
        yield f"PP runs {recipe.grad_accum:,} micro-batches on the {schedule} schedule."
    if layout.ep > 1:
        yield "EP routes evenly; the top of the range is for twice the tokens on one GPU."
        yield "No measurement stands behind the memory of EP."
    degrees = {"tp": layout.tp, "pp": layout.pp, "vp": recipe.vp, "cp": layout.cp, "ep": layout.ep}
    framework = recipe.framework
    if unknown := [
        f"--{name}" for name, n in degrees.items() if n > 1 and name not in framework.flags
    ]:
        yield f"llmsize knows no {either(unknown)} in {framework.label}, and follows Megatron's."


def time_notes(recipe: Recipe, request: TrainRequest, rate: Throughput | None) -> Iterator[str]:
    if rate or request.tokens:
        passes = "2 x forward for frozen matrices" if recipe.lora else "3 x forward"
        of_peak = f" MFU is of the dense {recipe.compute_dtype} peak." if rate else ""
        yield f"FLOPs are {passes}, with causal attention and no recomputation.{of_peak}"
    if request.tokens and not rate:
        yield "For days and GPU-hours, give a --gpu whose FLOPs are known."
    if not (rate and rate.step and (gpu := request.chosen_gpu)):
        return
    yield (
        f"Time is for full sequences, and is fitted on {recipe.framework.speed.fitted_on}. "
        "Give your own with --mfu or --tokens-per-s."
    )
    if recipe.frozen_format:
        name = recipe.frozen_format.name
        yield f"Unpacking {name} weights is timed as memory traffic alone; it is often slower."
    if recipe.rollouts:
        yield "GRPO's time leaves out generation, which is usually most of a step."
    if recipe.compute_dtype not in ("bf16", *gpu.tflops):
        yield f"{gpu.id}'s {recipe.compute_dtype} peak is not known, so its 16-bit peak is used."
    if recipe.layout.num_gpus > 1 and not gpu.interconnect_gb_s:
        yield f"The GPUs are taken to be linked at {ASSUMED_INTERCONNECT_GB_S} GB/s."
    if recipe.layout.num_gpus > gpu.near_gpus and not gpu.network_gb_s:
        yield f"Each node is taken to have {ASSUMED_NODE_NETWORK_GB_S} GB/s of network."


def gpu_notes(request: TrainRequest, result: TrainResult) -> Iterator[str]:
    if not ((machine := request.machine) and (gpu := request.chosen_gpu)):
        return
    yield from machine.notes
    yield from gpu.notes()
    if result.host_bytes and gpu.unified:
        yield f"{gpu.id} shares its memory with the host, so offloading frees none."
    elif result.host_bytes and result.host_spare_bytes is None:
        yield "The verdict does not cover system memory; give a node's with --ram."
    if result.layouts:
        said = (
            "The framework's flags say the layout and the batch; set the rest as it is sized here."
        )
        yield f"{said} {request.chosen_framework.flags_note}".rstrip()
    if request.cards and not (result.fits or request.search):
        yield f"Remedies keep to {plural(request.cards, 'GPU')}. To try more, give --gpu no count."


def training_warnings(footprint: Footprint, request: TrainRequest) -> Iterator[str]:
    model, recipe = footprint.model, footprint.recipe
    yield from call_warnings(model, request, recipe.ctx)
    frozen = recipe.frozen_format
    if not (request.quant or frozen) and shipped_formats(model):
        flags = "--quant nf4" if recipe.lora else "--lora 16 --quant nf4"
        advice = f"; for QLoRA, give {flags}" if recipe.may_be_fine_tuning else ""
        yield f"{model.name} ships quantized, and is sized here unquantized{advice}"
    if frozen and not frozen.has_experts and model.has_part(Moe):
        more_bytes = footprint.trainee.storage.unquantized_experts_bytes
        yield (
            f"transformers 5 leaves the routed experts in {recipe.dtype}, which takes "
            f"{format_bytes(more_bytes)} more; if your loader quantizes them, give "
            "--quantize-experts"
        )
    ranks = footprint.trainee.targets.ranks
    if any(key in ("mamba", "mamba2") and name == Role.OUT for key, _, name in ranks):
        yield "PEFT refuses an adapter on Mamba's out_proj; name the others in --lora-targets"
    for flag, name in footprint.trainee.targets.unmatched:
        yield f"{flag}: {name} names no module of {model.name} with a matrix, and adds nothing"
    is_timed = request.tokens and request.gpu and not (request.mfu or request.tokens_per_s)
    if recipe.rollouts and is_timed:
        yield "GRPO's days and cost leave out generation, so the run will take much longer"
