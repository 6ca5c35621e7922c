"""Choosing a model's quant and placement on one machine. Each trial is a request of `fit`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.hardware.machine import Machine
from llmsize.inventory.lower import lower
from llmsize.request import as_flags
from llmsize.result import Estimate, Verdict
from llmsize.serving.deployment import Deployment, RunsOn, ServedModel
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.llama_cpp.engine import LlamaCpp
from llmsize.serving.engines.mlx.checkpoints import is_mlx_checkpoint
from llmsize.serving.engines.mlx.engine import Mlx
from llmsize.serving.engines.vllm.engine import Vllm
from llmsize.serving.memory import MemoryUse, memory_use
from llmsize.serving.request import FitRequest
from llmsize.serving.step_time import decode_rate
from llmsize.specs.model import Model
from llmsize.storage.gguf_tensors import ships_mxfp4

_CONTEXTS = tuple(1024 * size for size in (4, 8, 16, 32, 64, 128))


@dataclass(frozen=True)
class PickedModel:
    name: str
    store: str
    """`preset`, `ollama`, `lm-studio`, `hub`, or `named` for another that was named."""
    parameters: int
    quant: str
    size_bytes: int
    ctx: int
    verdict: Verdict
    runs_on: RunsOn
    decode_tokens_per_s: float
    decode_range: tuple[float, float]
    flags: str
    """With the machine's own, they give this set-up to `fit` or `speed`."""
    offload_flags: str
    command: str
    warnings: tuple[str, ...]
    """Why its engine may not run it. Only a model that was named has any."""


@dataclass(frozen=True)
class ContextCell:
    ctx: int
    verdict: Verdict
    runs_on: RunsOn | None
    """None where it does not fit, as is the speed."""
    decode_tokens_per_s: float | None


@dataclass(frozen=True)
class QuantRow:
    quant: str
    is_own_file: bool
    size_bytes: int
    contexts: tuple[ContextCell, ...]


class _Trial(NamedTuple):
    engine: type[Engine]
    quant: str | None = None
    """None for the model's own files."""
    may_use_ram: bool = True


class _Fitted(NamedTuple):
    deployment: Deployment
    workload: Workload
    use: MemoryUse
    rate: Estimate


class QuantChoice:
    def __init__(self, request: FitRequest, machine: Machine, min_speed: float) -> None:
        self.request, self.machine, self.min_speed = request, machine, min_speed
        self._gpu_bytes = sum(gpu.usable_bytes.value for gpu in machine.gpus)
        ram_bytes = None if machine.is_unified else machine.host.usable_bytes
        self._ram_bytes = ram_bytes.value if ram_bytes else 0
        self._request_for = cache(lambda trial: request.changed(**self._options(trial)))

    def best(self, name: str, store: str, model: Model) -> PickedModel | None:
        """A sure fit wins over a tight one with more bits, unless it has very few."""
        ctx = self.request.workload(model).ctx
        if ctx > (model.context or ctx) or model.layers < len(self.machine.gpus):
            return None
        weights = list(lower(model).weights())
        parameters = sum(weight.parameters * layers for weight, layers in weights)
        in_matrices = sum(w.parameters * layers for w, layers in weights if w.use != "lookup")
        tight: PickedModel | None = None
        trials = self._own_files(model) if _has_own_files(model, store) else self._quants(model)
        for trial in trials:
            if tight and has_few_bits(trial.quant or "") and not has_few_bits(tight.quant):
                break
            # Placing a model is the slow step, so what is plainly too big is not placed.
            room_bytes = self._gpu_bytes + (self._ram_bytes if trial.may_use_ram else 0)
            if trial.quant and in_matrices * _named_bits(trial.quant) / 8 > room_bytes:
                continue
            run = self._run(model, trial, ctx)
            if run and run.rate.value >= self.min_speed:
                picked = self._picked(name, store, parameters, trial, run)
                if run.use.verdict == "fits":
                    return picked
                tight = picked
        return tight

    def rows(self, store: str, model: Model) -> Iterator[QuantRow]:
        asked = self.request.workload(model).ctx
        contexts = {min(ctx, model.context or ctx) for ctx in (asked, *_CONTEXTS)}
        own = self._own_files(model) if _has_own_files(model, store) else []
        others = [] if own and is_mlx_checkpoint(model) else self._quants(model)
        others = [one for one in others if not own or one.quant != model.origin.gguf.mix]
        for trial in (*own, *others):
            trial = trial._replace(may_use_ram=True)
            served = self._request_for(trial).deployment(model, self.machine, Workload(1, 1)).target
            cells = (_cell(ctx, self._run(model, trial, ctx)) for ctx in sorted(contexts))
            yield QuantRow(_quant_name(served), not trial.quant, _size_bytes(served), tuple(cells))

    def _own_files(self, model: Model) -> list[_Trial]:
        """Empty where no engine runs them on this machine."""
        if model.origin.file_bytes:
            return [_Trial(LlamaCpp)]
        if self.machine.is_mac:
            return [_Trial(Mlx)]
        return [_Trial(Vllm)] if self.machine.gpus and not is_mlx_checkpoint(model) else []

    def _quants(self, model: Model) -> list[_Trial]:
        """The most bits that the GPUs hold; else the usual quant, with offload; else fewer bits."""
        if ships_mxfp4(model):
            return [_Trial(LlamaCpp, "MXFP4_MOE")]  # Every mix keeps those experts.
        quants = LlamaCpp.smaller_quants
        first_in_ram = quants.index(LlamaCpp.usual_quant) if self.machine.gpus else 0
        return [
            _Trial(LlamaCpp, quant, may_use_ram=index >= first_in_ram)
            for index, quant in enumerate(quants)
        ]

    def _options(self, trial: _Trial) -> dict[str, object]:
        """With several GPUs, `--offload auto` also finds the best split."""
        options: dict[str, object] = {"engine": trial.engine.name.lower()}
        if trial.quant:
            options["quant"] = trial.quant
        if self.request.kv_dtype:
            options["kv_dtype"] = self.request.kv_dtype
        has_choices = len(self.machine.gpus) > 1 or (trial.may_use_ram and self._ram_bytes)
        if trial.engine.can_offload and self.machine.gpus and has_choices:
            options["offload"] = "auto"
        return options

    def _run(self, model: Model, trial: _Trial, ctx: int) -> _Fitted | None:
        workload = Workload(1, ctx)
        deployment = self._request_for(trial).deployment(model, self.machine, workload)
        use = memory_use(deployment, workload)
        doubts = (
            *deployment.obstacles(workload),
            *deployment.engine.warnings(deployment, workload),
        )
        if doubts or not use.fits:
            return None
        if deployment.runs_on != "gpu" and not (trial.may_use_ram and self._ram_bytes):
            return None
        return _Fitted(deployment, workload, use, decode_rate(deployment, workload))

    def _picked(
        self, name: str, store: str, parameters: int, trial: _Trial, run: _Fitted
    ) -> PickedModel:
        deployment, workload, use, rate = run
        engine, served = deployment.engine, deployment.target
        return PickedModel(
            name=name,
            store=store,
            parameters=parameters,
            quant=_quant_name(served),
            size_bytes=_size_bytes(served),
            ctx=workload.ctx,
            verdict=use.verdict,
            runs_on=deployment.runs_on,
            decode_tokens_per_s=rate.value,
            decode_range=(rate.low, rate.high),
            flags=as_flags(self._options(trial) | {"ctx": workload.ctx}),
            offload_flags=engine.offload_flags(deployment),
            command=engine.command_line(deployment, workload, use),
            warnings=tuple(engine.model_warnings(served.storage)),
        )


def _has_own_files(model: Model, store: str) -> bool:
    """A model that is downloaded, or is in one engine's format, is run as it is."""
    is_for_one_engine = bool(model.origin.file_bytes) or is_mlx_checkpoint(model)
    return is_for_one_engine or store not in ("preset", "named")


def has_few_bits(quant: str) -> bool:
    """Under four: people take those only for want of memory."""
    return bool(re.match(r"I?Q[123]_", quant))


def _named_bits(mix: str) -> int:
    """Q4_K_M's 4. No matrix of these mixes has fewer."""
    return int(re.findall(r"\d", mix)[0])


def _cell(ctx: int, run: _Fitted | None) -> ContextCell:
    if not run:
        return ContextCell(ctx, "no", None, None)
    return ContextCell(ctx, run.use.verdict, run.deployment.runs_on, run.rate.value)


def _quant_name(served: ServedModel) -> str:
    mix = served.model.origin.gguf.mix if served.storage.is_shipped else None
    return mix or served.storage.label


def _size_bytes(served: ServedModel) -> int:
    return round(served.storage.size_bytes(served.inventory)) + served.storage.loose_bytes
