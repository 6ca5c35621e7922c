"""What runs on one machine: each model's best quant, where it sits, and how fast it is."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Annotated

from llmsize.analysis.workload import Ctx, call_warnings
from llmsize.dtypes import KvDtype
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.machine import Machine, MachineOptions
from llmsize.request import Option
from llmsize.result import Result
from llmsize.serving.quant_choice import PickedModel, QuantChoice, QuantRow
from llmsize.serving.request import FitRequest
from llmsize.serving.result import gpu_label, machine_notes
from llmsize.serving.speed import require_bandwidth
from llmsize.sources.documents import STDIN
from llmsize.sources.load import load
from llmsize.sources.presets import bare, find_preset, preset_files
from llmsize.sources.stores import local_models
from llmsize.specs.model import Model
from llmsize.units import parse_positive

# About as quick as people read.
DEFAULT_MIN_SPEED = 5
_MOST_NAMED = 3


def _parse_speed(value: object) -> float:
    return 0 if str(value).strip() in ("0", "0.0") else parse_positive(value)


class PickRequest(MachineOptions):
    ctx: Ctx = None
    min_speed: Annotated[
        float, Option(_parse_speed, "N", "The fewest tokens a second to accept. Default: 5.")
    ] = DEFAULT_MIN_SPEED
    kv_dtype: KvDtype = None


@dataclass(frozen=True, kw_only=True)
class PickResult(Result):
    """Every speed is an estimate, for one user whose context is full."""

    gpu: str
    num_gpus: int
    ram_bytes: int | None
    """None where it is not known. Then a model is offered only if the GPUs hold all of it."""
    ctx: int | None
    """None where each model is at the default: 8k, or its own context if that is shorter."""
    min_speed: float
    models: tuple[PickedModel, ...]
    """Downloaded ones before presets, sure fits before tight ones, then most parameters first."""
    quants: tuple[QuantRow, ...]
    """Where one model was named: each of its quants, at each context."""


def pick(word: str | PathLike[str] | Model = "", *, request: PickRequest) -> PickResult:
    """List the presets and downloaded models that run on a machine, by default this one.

    `word` keeps those with it in their name. A model in its place gives its quants by context.
    """
    if not (request.gpu or request.gpu_memory):
        request = request.changed(gpu="auto")
    machine = request.machine or Machine(())
    require_bandwidth(machine, "pick")
    choice = QuantChoice(request.narrowed(FitRequest), machine, request.min_speed)
    quants: tuple[QuantRow, ...] = ()
    warnings: list[str] = []
    left_out: list[PickedModel] = []
    if not isinstance(word, str) or _names_a_model(word):
        model = load(word).as_shipped()
        store = "preset" if isinstance(word, str) and find_preset(word) else "named"
        quants = tuple(choice.rows(store, model))
        models = list(filter(None, [choice.best(model.name, store, model)]))
        warnings += call_warnings(model, request, request.ctx or 1)
        warnings += (warning for one in models for warning in one.warnings)
    else:
        found = list(filter(None, _best_of_each(choice, word, warnings)))
        found.sort(key=lambda one: (one.store == "preset", one.verdict == "tight", -one.parameters))
        models = [one for one in found if not one.warnings]
        left_out = [one for one in found if one.warnings]
    return PickResult(
        gpu=gpu_label(machine.gpus),
        num_gpus=len(machine.gpus),
        ram_bytes=machine.host.memory,
        ctx=request.ctx,
        min_speed=request.min_speed,
        models=tuple(models),
        quants=quants,
        assumptions=tuple(_notes(machine, models, left_out)),
        warnings=tuple(warnings),
    )


def _names_a_model(word: str) -> bool:
    """A word that could only be a model, or that is a preset's whole name."""
    is_file = os.path.isfile(word)  # noqa: PTH113 (never raises)
    return bool(word == STDIN or is_file or set(word) & set("/:\\") or (word and find_preset(word)))


def _best_of_each(
    choice: QuantChoice, word: str, warnings: list[str]
) -> Iterator[PickedModel | None]:
    local = [one for one in local_models() if bare(word) in bare(f"{one.store} {one.name}")]
    presets = {name: path for name, path in preset_files().items() if bare(word) in bare(name)}
    if not (local or presets):
        raise LlmsizeError(f"no preset or downloaded model matches {quoted(word)}; leave it out")
    unread = []
    for name, store, source in local:
        try:
            yield choice.best(name, store, load(source).as_shipped())
        except LlmsizeError:
            unread.append(name)
    for name, path in presets.items():
        yield choice.best(name, "preset", load(path))
    if unread:
        warnings.append(f"downloaded, and left out (`llmsize fit` says why): {_some(unread)}")


def _notes(
    machine: Machine, models: list[PickedModel], left_out: list[PickedModel]
) -> Iterator[str]:
    yield from machine_notes(machine)
    if not machine.host.memory:
        yield "Give --ram to see what runs partly from system memory."
    elif any(one.runs_on != "gpu" for one in models) and not machine.host.given_bandwidth_gb_s:
        yield f"RAM is taken to give {machine.host.bandwidth_gb_s:g} GB/s; see --ram-bandwidth."
    if left_out:
        yield f"May need a newer engine, so left out: {_some([one.name for one in left_out])}."


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
