"""What runs on one machine: each model's best quant, where it sits, and how fast it is."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from llmsize.analysis.workload import Ctx, call_warnings
from llmsize.dtypes import KvDtype
from llmsize.errors import LlmsizeError, listed, quoted
from llmsize.hardware.machine import Machine, MachineOptions
from llmsize.request import Option
from llmsize.result import Result
from llmsize.serving.quant_choice import PickedModel, QuantChoice, QuantRow, has_few_bits
from llmsize.serving.request import FitRequest
from llmsize.serving.result import gpu_label, machine_notes, ram_bandwidth_notes
from llmsize.serving.speed import require_bandwidth
from llmsize.sources import ollama
from llmsize.sources.documents import STDIN
from llmsize.sources.load import Source, load
from llmsize.sources.presets import bare, find_preset, preset_files
from llmsize.sources.stores import local_models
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

    model: str | None
    """Where one was named."""
    gpu: str
    num_gpus: int
    ram_bytes: int | None
    """None where it is not known. Then a model is offered only if the GPUs hold all of it."""
    ctx: int | None
    """None where each model is at the default: 8k, or its own context if that is shorter."""
    min_speed: float
    models: tuple[PickedModel, ...]
    """Downloaded first, then 4 bits or more, then sure fits, then the most parameters."""
    quants: tuple[QuantRow, ...]
    """Where one model was named: each of its quants, at each context."""


class _Entrant(NamedTuple):
    name: str
    """Empty where the model's own will do."""
    store: str
    source: Source


def pick(word: Source = "", *, request: PickRequest) -> PickResult:
    """List the presets and downloaded models that run on a machine, by default this one.

    `word` keeps those with it in their name. A model in its place gives its quants by context.
    """
    if not (request.gpu or request.gpu_memory):
        request = request.changed(gpu="auto")
    machine = request.machine or Machine(())
    require_bandwidth(machine, "pick")
    choice = QuantChoice(request.narrowed(FitRequest), machine, request.min_speed)
    named = _named(word)
    quants: tuple[QuantRow, ...] = ()
    notes: list[str] = []
    warnings: list[str] = []
    if named:
        name, store, source = named
        model = load(source).as_shipped()
        name = name or model.name
        quants = tuple(choice.rows(store, model))
        models = list(filter(None, [choice.best(name, store, model)]))
        warnings += call_warnings(model, request, request.ctx or 1)
        warnings += (warning for one in models for warning in one.warnings)
    else:
        models, notes = _best_of_each(choice, str(word))
    return PickResult(
        model=name if named else None,
        gpu=gpu_label(machine.gpus),
        num_gpus=len(machine.gpus),
        ram_bytes=machine.host.memory,
        ctx=request.ctx,
        min_speed=request.min_speed,
        models=tuple(models),
        quants=quants,
        assumptions=(*_machine_notes(machine, models), *notes),
        warnings=tuple(warnings),
    )


def _named(word: Source) -> _Entrant | None:
    """None for a word to filter by: one that is no whole name, and could be no path or Hub id."""
    if not isinstance(word, str):
        return _Entrant("", "named", word)
    if set(word) & set("/:\\"):
        for downloaded in _downloaded():
            if downloaded.name.lower() == word.lower():
                return downloaded
    elif word != STDIN and not os.path.isfile(word) and not find_preset(word):  # noqa: PTH113 (never raises)
        return None
    return _Entrant("", "preset" if find_preset(word) else "named", word)


def _downloaded() -> list[_Entrant]:
    """Ollama's have its prefix, without which qwen3:8b is the preset."""
    return [
        _Entrant(str(source) if store == "ollama" else name, store, source)
        for name, store, source in local_models()
    ]


def _best_of_each(choice: QuantChoice, word: str) -> tuple[list[PickedModel], list[str]]:
    """In their order, with notes on those that a user might miss."""
    presets = (_Entrant(name, "preset", path) for name, path in preset_files().items())
    candidates = [one for one in _downloaded() if bare(word) in bare(f"{one.store} {one.name}")]
    candidates += (one for one in presets if bare(word) in bare(one.name))
    if not candidates:
        raise LlmsizeError(f"no preset or downloaded model matches {quoted(word)}; leave it out")
    models: list[PickedModel] = []
    left_out: dict[str, list[str]] = defaultdict(list)
    for name, store, source in candidates:
        try:
            picked = choice.best(name, store, load(source).as_shipped())
        except LlmsizeError:
            if store == "preset":
                raise
            left_out["Downloaded, and refused (`llmsize pick NAME` says why)"].append(name)
            continue
        if picked and picked.warnings:
            left_out["May need a newer engine"].append(name)
        elif picked:
            models.append(picked)
        elif store != "preset":
            left_out["Downloaded, and too big, slow or short of context"].append(name)
        elif word:
            left_out["Too big, slow or short of context"].append(name)
    models.sort(key=_rank)
    return models, [f"{why}: {listed(names, _MOST_NAMED)}." for why, names in left_out.items()]


def _rank(model: PickedModel) -> tuple[bool, bool, bool, int]:
    is_preset, is_tight = model.store == "preset", model.verdict == "tight"
    return is_preset, has_few_bits(model.quant), is_tight, -model.parameters


def _machine_notes(machine: Machine, models: list[PickedModel]) -> Iterator[str]:
    yield from machine_notes(machine)
    if any(one.name.startswith(ollama.PREFIX) for one in models):
        yield "Ollama chooses its own split. Set OLLAMA_CONTEXT_LENGTH for this context."
    if not machine.host.memory:
        yield "Give --ram to see what runs partly from system memory."
    elif any(one.runs_on != "gpu" for one in models):
        yield from ram_bandwidth_notes(machine.host)
