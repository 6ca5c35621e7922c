"""What an answer of `train` rests on."""

from collections.abc import Iterator

from llmsize.training.duration import USUAL_MFU, Duration
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import Recipe
from llmsize.training.saved import is_modelled, needs_eager, needs_mask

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
        but = ", but for 32-bit moments in the embedding" if recipe.exempts_embeddings else ""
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
    if unmodelled := dict.fromkeys(part.key for part in parts if not is_modelled(part)):
        yield (
            f"The activations of {' and '.join(unmodelled)} are only partly modelled, so the range "
            "is wider. It is for fused kernels; a plain-torch fallback can go far past it."
        )
    if any(part.key == "moe" for part in parts):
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
    if layout.tp * layout.pp * layout.ep > 1:
        yield "No measurement stands behind TP, PP or EP, so the range is wider."


def time_notes(recipe: Recipe, run: Duration) -> Iterator[str]:
    if not run.tokens:
        return
    passes = "2 x forward for frozen matrices" if recipe.lora else "3 x forward"
    yield f"FLOPs are {passes}, with causal attention and no recomputation."
    if run.mfu is None:
        yield "For days and GPU-hours, give a --gpu whose FLOPs are known."
    elif run.mfu == USUAL_MFU:
        yield (
            f"An MFU of {USUAL_MFU.value:.0%} is a convention for tuned dense runs. Experts, "
            "checkpointing and nf4 lower it; give your own with --mfu."
        )
