"""Measuring the reference model: counted at full size, and run at a size that fits."""

import torch

from llmsize.errors import LlmsizeError
from llmsize.inventory.records import COMPONENTS
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.model import Model
from llmsize.units import format_bytes, format_count, plural
from llmsize.validation import devices, predicted
from llmsize.validation.checks import (
    META,
    Check,
    Outcome,
    Progress,
    Site,
    compare,
    compare_nonzero,
)
from llmsize.validation.reduce import reduced
from llmsize.validation.reference.decoder import Decoder, build
from llmsize.validation.reference.layers import parameters_by_component
from llmsize.validation.reference.rope import Rotary
from llmsize.validation.running import (
    BATCH,
    DECODE_STEPS,
    EXTRA_MATRICES_NOTE,
    has_extra_matrices,
    predictions,
    run_checks,
)
from llmsize.validation.spectra import rope_checks

# A reduced model's run goes past its window, chunk and top_k, and ends within a chunk.
TOKENS = {"full": 64, "reduced": 16}

# A generous bound on the fp32 activations that are alive at once, each as wide as the widest.
_LIVE_ACTIVATIONS = 16


def against_reference(model: Model, device: str, progress: Progress) -> Outcome:
    progress(f"Building {model.name} on the meta device")
    skeleton = build_skeleton(model)
    checks = count_checks(model, skeleton)
    if reason := why_not_run(model, device):
        unmeasured = compare(predictions(model, TOKENS["reduced"]), {}, META)
        return Outcome([*checks, *unmeasured], [reason])

    subject, site, notes = _subject(model, skeleton, device)
    tokens = _tokens_for(subject, TOKENS[site.size])
    progress(f"Running the {site.size} model on {device}")
    try:
        for check in run_checks(subject, tokens, site):
            checks.append(check)
    except (RuntimeError, MemoryError) as error:
        if not devices.is_out_of_memory(error):
            raise
        unfinished = predictions(subject, tokens).items()
        checks += (Check(name, size, None, "mismatch", *site) for name, size in unfinished)
        return Outcome(checks, [*notes, devices.ran_out(device)])
    notes.append(
        f"Ran {BATCH} sequences in {subject.settings.dtype}: {tokens - DECODE_STEPS} tokens of "
        f"prefill, then {DECODE_STEPS} decode steps."
    )
    if has_extra_matrices(model):
        notes.append(EXTRA_MATRICES_NOTE)
    if any(check.name.startswith("memory.") for check in checks):
        notes.append(devices.ALLOCATOR_NOTE)
    return Outcome(checks, notes)


def count_checks(model: Model, skeleton: Decoder) -> list[Check]:
    """All that takes no run: parameters and RoPE."""
    rotaries = [module for module in skeleton.modules() if isinstance(module, Rotary)]
    return [
        *compare_nonzero(predicted.parameters(model), _parameters(skeleton), META),
        *rope_checks(model, lambda ctx: [one.frequencies(ctx).tolist() for one in rotaries], META),
    ]


def build_skeleton(model: Model) -> Decoder:
    try:
        return build(model, "meta")
    except (RuntimeError, TypeError) as error:
        if "overflow" not in str(error).lower():
            raise
        message = "has a tensor too large for torch; check its sizes"
        raise LlmsizeError(message, model.origin.label) from None


def why_not_run(model: Model, device: str) -> str | None:
    if model.has_part(CompressedAttention):
        return "The reference model cannot run compressed attention; try --against transformers."
    if device == "meta":
        return "Nothing runs on the meta device; --device cpu measures the cache and FLOPs."
    if _tokens_for(model, TOKENS["reduced"]) <= DECODE_STEPS:
        return "The table of positions is too short for a prefill and decode steps."
    return None


def needed_bytes(skeleton: Decoder, model: Model, tokens: int) -> int:
    """An upper bound for a run without gradients. A tied head is briefly held twice."""
    weights = sum(p.nbytes for _, p in skeleton.named_parameters(remove_duplicate=False))
    widest = max(max(p.shape) for p in skeleton.parameters())
    activations = _LIVE_ACTIVATIONS * BATCH * tokens * widest * torch.float32.itemsize
    return weights + activations + 4 * predicted.cache_bytes(model, BATCH, tokens)


def _subject(model: Model, skeleton: Decoder, device: str) -> tuple[Model, Site, list[str]]:
    """The full model on a GPU that holds it, and otherwise the reduced one."""
    free = devices.free_bytes(device)
    notes: list[str] = []
    if device == "cuda":
        if (need := needed_bytes(skeleton, model, TOKENS["full"])) <= free:
            return model, Site(device, "full"), notes
        notes.append(devices.too_large(need, free))
    small = reduced(model)
    skeleton = build_skeleton(small)
    if (need := needed_bytes(skeleton, small, TOKENS["reduced"])) > free:
        raise LlmsizeError(
            f"even reduced, {model.name} needs {format_bytes(need)} and {device} has "
            f"{format_bytes(free)} free; free some, or use --device meta"
        )
    size = format_count(sum(p.numel() for p in skeleton.parameters()))
    notes.append(
        f"The reduced model has every kind of block: {plural(small.settings.layers, 'layer')} "
        f"and {size} parameters."
    )
    return small, Site(device, "reduced"), notes


def _parameters(decoder: Decoder) -> dict[str, int]:
    counts = parameters_by_component(decoder)
    total = sum(parameter.numel() for parameter in decoder.parameters())
    return {f"params.{name}": counts[name] for name in COMPONENTS} | {"params.total": total}


def _tokens_for(model: Model, wanted: int) -> int:
    settings = model.settings
    return min(wanted, settings.context or 0) if settings.learned_positions else wanted
