"""Whether a training step of transformers' own class peaks where `train` says it will."""

from collections.abc import Iterator
from functools import partial

from llmsize.errors import LlmsizeError
from llmsize.sources.load import load
from llmsize.specs.attention import AnyAttention, LatentAttention
from llmsize.specs.model import Model
from llmsize.training.activations import Bound, is_modelled, needs_eager
from llmsize.training.request import TrainRequest
from llmsize.training.step import Footprint
from llmsize.units import MIB, format_count, plural
from llmsize.validation import devices, predicted
from llmsize.validation.checks import Check, Outcome, Progress, Site, Status, compare
from llmsize.validation.hf.build import LIBRARY, LibraryError, library_call
from llmsize.validation.training_config import Config, narrowed, text_config, with_layers
from llmsize.validation.training_step import build_for_training, measure_step

TOLERANCE = 0.05

_CTX = {"meta": 4096, "cuda": 2048, "cpu": 256}
# Without a fused kernel a recurrent mixer loops over the tokens, which is slow even with no data.
_UNMODELLED_CTX = 64
_CPU_LAYERS, _CPU_PARAMETERS = 2, 40_000_000
# cuBLAS takes its workspaces from the allocator, for forward's thread and for backward's.
_WORKSPACE_BYTES = 128 * MIB

_METERS = {
    "meta": "torch's MemTracker, on tensors without data",
    "cpu": "torch's MemTracker",
    "cuda": "torch.cuda.max_memory_allocated",
}


def against_training(model: Model, device: str, progress: Progress) -> Outcome:
    """The whole model without data, and then a real step of as much of it as `device` takes."""
    config = text_config(model)
    steps = [_step(model, config, Site("meta", "full"), progress)]
    if device != "meta":
        steps.append(_real_step(model, config, device, progress))
    checks = [check for step in steps for check in step.checks]
    notes = [note for step in steps for note in step.notes]
    if all(check.measured is None for check in checks):
        raise LlmsizeError(f"no training step could be run: {notes[0]}", model.origin.label)
    notes.append(
        f"The tolerance is {TOLERANCE:.0%}, around the estimate or, where a spec does not say "
        "which implementation runs (such as ReLU or GELU), around the span of them."
    )
    if not all(is_modelled(part) for _, part in model.parts()):
        notes.append("train models this model's activations only in part, and for fused kernels.")
    return Outcome(checks, notes)


def _real_step(model: Model, config: Config, device: str, progress: Progress) -> Outcome:
    free = devices.free_bytes(device)
    for smaller, its_config in _smaller_models(model, config, device):
        footprint = _footprint(smaller, device)
        is_quick = device == "cuda" or _parameters(smaller) <= _CPU_PARAMETERS
        if is_quick and footprint.peak_bytes().high <= free:
            site = Site(device, "full" if smaller is model else "reduced")
            return _step(smaller, its_config, site, progress)
    return Outcome([], [f"No part of this model is small enough for a real step on {device}."])


def _smaller_models(model: Model, config: Config, device: str) -> Iterator[tuple[Model, Config]]:
    layers = model.layers
    if device == "cuda":
        yield model, config
    else:
        config, layers = narrowed(config), min(layers, _CPU_LAYERS)
    while layers:
        cut = with_layers(config, layers)
        try:
            yield load(cut), cut
        except LlmsizeError:  # Some configs name their layers in ways that cannot be cut.
            return
        layers //= 2


def _footprint(model: Model, device: str) -> Footprint:
    parts = [part for _, part in model.parts()]
    # The CPU's flash kernel needs keys and values of one size, and latent attention's differ.
    has_latent = any(isinstance(part, LatentAttention) for part in parts)
    is_eager = any(map(needs_eager, parts)) or (has_latent and device != "cuda")
    is_eager |= not any(isinstance(part, AnyAttention) for part in parts)  # SDPA is refused then.
    ctx = _CTX[device] if all(map(is_modelled, parts)) else _UNMODELLED_CTX
    options = TrainRequest(
        ctx=min(ctx, model.context or ctx),
        precision="bf16",
        attention_kernel="eager" if is_eager else "flash",
    )
    return Footprint(model, options.recipe(model))


def _step(model: Model, config: Config, site: Site, progress: Progress) -> Outcome:
    footprint = _footprint(model, site.device)
    recipe, expected = footprint.recipe, _predictions(footprint, "central")
    size = f"{plural(model.layers, 'layer')}, {format_count(_parameters(model))} parameters"
    progress(f"Running a training step on {site.device} ({size})")
    try:
        with library_call(f"run a training step on {site.device}", None):
            build = partial(build_for_training, config, recipe)
            measured = measure_step(build, recipe, site.device)
    except LibraryError as error:
        unmeasured = list(compare(expected, {}, site))
        return Outcome(unmeasured, [f"{error}."])
    least, most = _predictions(footprint, "low"), _predictions(footprint, "high")
    checks = [
        Check(name, central, found, _status(least[name], most[name], found, site), *site)
        for (name, central), found in zip(expected.items(), measured, strict=True)
    ]
    note = (
        f"On {site.device}: a bf16 AdamW step of {LIBRARY}'s {config['model_type']} ({size}) on "
        f"{recipe.ctx:,} tokens, with {recipe.attention_kernel} attention and no dropout, by "
        f"{_METERS[site.device]}."
    )
    return Outcome(checks, [note])


def _predictions(footprint: Footprint, bound: Bound) -> dict[str, int]:
    peak = footprint.fullest_step(bound)
    return {
        "train.forward_bytes": round(peak.phases["forward"].total),
        "train.peak_bytes": round(peak.peak.total),
    }


def _status(least: int, most: int, measured: int, site: Site) -> Status:
    slack = TOLERANCE * measured + _WORKSPACE_BYTES * (site.device == "cuda")
    return "ok" if least - slack <= measured <= most + slack else "mismatch"


def _parameters(model: Model) -> int:
    return int(predicted.parameters(model)["params.total"])
