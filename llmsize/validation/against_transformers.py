"""Measuring transformers' own class for the config. This is what catches an importer's mistake."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import lcm
from typing import Any

from llmsize.inventory.lower import lower
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.model import Model
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.units import round_up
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
from llmsize.validation.hf import components, rotary, trace
from llmsize.validation.hf.build import LIBRARY, LibraryError, build, decoder_of, library_call
from llmsize.validation.hf.known import (
    EXPANDED_CACHE_TYPES,
    known_differences,
    pooled_angle_elements,
)
from llmsize.validation.hf.subject import Subject
from llmsize.validation.running import EXTRA_MATRICES_NOTE, has_extra_matrices
from llmsize.validation.spectra import rope_checks

BATCH, MIN_TOKENS = 2, 8


def against_transformers(subject: Subject, device: str, progress: Progress) -> Outcome:
    model = subject.model
    config, source = model.origin.config or {}, model.origin.label
    progress(f"Building {model.name} with {LIBRARY} on the meta device")
    built = build(config, source)
    as_built, reasons = known_differences(model, built)
    measured = components.parameters(built)
    expected, known = predicted.parameters(model), predicted.parameters(as_built)
    checks = list(compare_nonzero(expected, measured, META, known))
    notes = [f"Built {type(built).__name__} with {LIBRARY}."]

    if subject.has_own_rope:
        with library_call("give this config's RoPE", source):
            frequencies = partial(rotary.frequencies, decoder_of(built))
            checks += rope_checks(model, frequencies, META, as_built)
    parts = [_run(model, as_built, built, progress)]
    if device == "cuda":
        parts.append(_on_gpu(as_built, config, built, progress))
    for part in parts:
        checks += part.checks
        notes += part.notes
    if any(check.status == "known" for check in checks):
        notes += [f"Known: {reason}" for reason in reasons]
    return Outcome(checks, notes)


def counts_alone(config: Mapping[str, Any], name: str, progress: Progress) -> Outcome:
    progress(f"Building {name} with {LIBRARY} on the meta device")
    built = build(config, name)
    counts = components.parameters(built).items()
    checks = [Check(row, None, size, "not predicted", *META) for row, size in counts if size]
    note = f"Built {type(built).__name__} with {LIBRARY}. Components are judged by module names."
    return Outcome(checks, [note])


def _run(model: Model, as_built: Model, built: Any, progress: Progress) -> Outcome:
    ctx = _tokens_for(model, built)
    expected = _predictions(model, ctx)
    progress(f"Running {ctx:,} tokens through it")
    try:
        with library_call("run this model on the meta device", None):
            ran = trace.trace(
                built, BATCH, ctx, keys_are_values=model.has_part(CompressedAttention)
            )
    except LibraryError as error:
        return Outcome(list(compare(expected, {}, META)), [f"{error}."])
    measured = {"cache.decode_bytes": ran.cache_bytes, "flops.full": ran.prefill_flops}
    if ran.state_elements is not None:
        measured["cache.state_elements"] = ran.state_elements
    if has_extra_matrices(model):
        del measured["flops.full"]
    notes = list(_run_notes(model, ctx))
    known = _predictions(as_built, ctx)
    is_expanded = ran.cache_bytes == predicted.expanded_cache_bytes(model, BATCH, ctx)
    may_expand = built.config.model_type in EXPANDED_CACHE_TYPES
    if may_expand and is_expanded and ran.cache_bytes != expected["cache.decode_bytes"]:
        known["cache.decode_bytes"] = ran.cache_bytes
        notes.append("Known: this version caches a key and a value for every query head.")
    if angles := pooled_angle_elements(model):
        known["cache.state_elements"] += BATCH * angles
        notes.append(
            "Known: transformers keeps RoPE's angles with the keys that wait to be pooled."
        )
    return Outcome(list(compare_nonzero(expected, measured, META, known)), notes)


def _run_notes(model: Model, ctx: int) -> Iterator[str]:
    yield f"Ran {BATCH} sequences in bf16: {ctx - 1:,} tokens of prefill, then a decode step."
    if _spans(model):
        yield "A full window counts the token that transformers drops after each step."
    if model.has_part(CompressedAttention):
        yield "transformers holds the window's keys again as values; they count once."
    if model.has_part(AnyRecurrent):
        yield "Convolution state leaves out the column that transformers keeps and never reads."
        yield "FLOPs leave out the recurrent mixers, which transformers runs in chunks."
    if has_extra_matrices(model):
        yield EXTRA_MATRICES_NOTE


def _spans(model: Model) -> list[int]:
    spans = (getattr(part, key, None) for _, part in model.parts() for key in ("window", "chunk"))
    return [span for span in spans if span]


def _predictions(model: Model, ctx: int) -> dict[str, int]:
    flops = predicted.forward_flops(model, BATCH, ctx - 1, "full")
    flops -= BATCH * (ctx - 1) * predicted.recurrent_flops(model)
    return predicted.cache_and_state(model, BATCH, ctx) | {"flops.full": flops}


def _tokens_for(model: Model, built: Any) -> int:
    """Past every window that either side knows of, and at the end of a pooled span."""
    context = model.context
    spans = [*_spans(model), *trace.windows(built.config)]
    spans = [span for span in spans if not context or span < context]
    reaches = (cache.reach for cache, _ in lower(model).caches())
    pooled = lcm(*(reach.span for reach in reaches if reach.retention == "compressed"))
    tokens = round_up(max(MIN_TOKENS, max(spans, default=0) + 2), pooled)
    return max(2, min(tokens, context or tokens))


def _on_gpu(model: Model, config: Mapping[str, Any], skeleton: Any, progress: Progress) -> Outcome:
    """The weights alone: transformers' cache holds more than it reads, in formats of its own."""
    sizes = [p.nbytes for _, p in skeleton.named_parameters(remove_duplicate=False)]
    # Initialising a tensor can take a copy of it in fp32.
    need, free = sum(sizes) + 2 * max(sizes), devices.free_bytes("cuda")
    if need > free:
        return Outcome([], [devices.too_large(need, free)])
    # Towers are no part of the predicted size, and nor are the few tensors that stay in fp32.
    total = components.parameters(skeleton)["params.total"]
    beside = sum(parameter.nbytes for parameter in skeleton.parameters()) - 2 * total
    size = predicted.weight_bytes(model.with_settings(dtype="bf16")) + beside
    site = Site("cuda", "full")
    progress("Building it on cuda")
    before = devices.requested_bytes()
    try:
        built = build(config, model.origin.label, "cuda")
    except LibraryError as error:
        if not devices.is_out_of_memory(error.__cause__):
            raise
        failed = Check("memory.weights_bytes", size, None, "mismatch", *site)
        return Outcome([failed], [devices.ran_out("cuda")])
    return Outcome([devices.weights_check(size, before, built, site)], [devices.ALLOCATOR_NOTE])
