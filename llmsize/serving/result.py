"""What the results of `fit` and `speed` both say about the deployment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from llmsize.analysis.workload import Workload, call_warnings
from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.machine import Machine
from llmsize.result import ModelResult
from llmsize.serving.deployment import Deployment, RunsOn
from llmsize.serving.question import Question


@dataclass(frozen=True, kw_only=True)
class ServingResult(ModelResult):
    engine: str
    gpu: str
    """`cpu` with none, and each one's id where they differ."""
    num_gpus: int
    tp: int
    pp: int
    ep: int
    replicas: int
    servers: int
    """How many times the engine's command line is to be run."""
    batch: int
    weight_format: str
    kv_dtype: str
    runs_on: RunsOn
    """`split` where system memory holds some of the layers, experts or cache."""
    offload_flags: str
    """The flags that give this placement, such as those that `--offload auto` chose."""
    obstacles: tuple[str, ...]
    """Why the engine would not start, whatever the memory."""
    read_from: str
    """The file of `--from`, or nothing."""
    read: tuple[str, ...]
    """The settings that were taken from it, in its own words."""
    unread: tuple[str, ...]
    """Its settings that change memory, and that are not modelled."""


def deployment_fields(
    question: Question, deployment: Deployment, workload: Workload, obstacles: tuple[str, ...]
) -> dict[str, Any]:
    model, _, storage, cache = deployment.target
    layout, reading = deployment.layout, question.reading
    return {
        "model": model.name,
        "overrides": model.origin.overrides,
        "engine": deployment.engine.label,
        "gpu": gpu_label(deployment.gpus),
        "num_gpus": deployment.num_gpus,
        "tp": layout.tp,
        "pp": layout.pp,
        "ep": layout.ep,
        "replicas": layout.dp,
        "servers": deployment.engine.servers(deployment),
        "batch": workload.batch,
        "weight_format": storage.label,
        "kv_dtype": cache.kv_dtype,
        "runs_on": deployment.runs_on,
        "offload_flags": deployment.engine.offload_flags(deployment),
        "obstacles": obstacles,
        "read_from": reading.launch.label if reading else "",
        "read": reading.read if reading else (),
        "unread": reading.unread if reading else (),
    }


def gpu_label(gpus: Sequence[Gpu]) -> str:
    names = [gpu.id for gpu in gpus] or ["cpu"]
    return names[0] if len(set(names)) == 1 else ",".join(names)


def machine_words(gpu: str, num_gpus: int, replicas: int = 1) -> str:
    """From a result's fields of those names."""
    if not num_gpus:
        return "the CPU"
    words = gpu.replace(",", " + ") if "," in gpu else f"{num_gpus} x {gpu}"
    return f"{words} in {replicas} replicas" if replicas > 1 else words


def deployment_warnings(
    question: Question, deployment: Deployment, workload: Workload
) -> tuple[str, ...]:
    return (
        *question.warnings(),
        *call_warnings(deployment.target.model, question.request, workload.ctx),
        *dict.fromkeys(deployment.engine.warnings(deployment, workload)),
        *deployment.engine.model_warnings(deployment.target.storage),
        *deployment.target.storage.warnings(),
    )


def speculation_notes(deployment: Deployment) -> Iterator[str]:
    if speculation := deployment.engine.speculation:
        yield (
            f"It is assumed that {speculation.acceptance:.0%} of drafted tokens are kept, which "
            f"gives {speculation.tokens_per_step:.2f} tokens a step; see --acceptance."
        )


def host_speed_notes(deployment: Deployment) -> Iterator[str]:
    if deployment.runs_on == "gpu":
        return
    yield from ram_bandwidth_notes(deployment.host)
    yield "Speed from RAM rests on very few measurements, and the CPU is taken to keep up."


def ram_bandwidth_notes(host: Host) -> Iterator[str]:
    if not host.given_bandwidth_gb_s:
        yield f"RAM is taken to give {host.bandwidth_gb_s:g} GB/s; see --ram-bandwidth."


def machine_notes(machine: Machine) -> list[str]:
    """Like cards, and a unified device and its host, would say the same thing."""
    of_gpus = (note for gpu in machine.gpus for note in gpu.notes())
    return list(
        dict.fromkeys((*machine.notes, *of_gpus, *machine.host.notes(), *_busy_notes(machine)))
    )


def _busy_notes(machine: Machine) -> Iterator[str]:
    for gpu in machine.gpus:
        if gpu.usable and not gpu.unified and gpu.usable < gpu.memory / 2:
            yield f"Under half of {gpu.id} is free. To size it idle, unload it, or name the card."
