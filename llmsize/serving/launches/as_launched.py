"""The deployment exactly as a file has it, and what the file shows that no flag can say."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.hardware.machine import Machine
from llmsize.serving.deployment import Deployment
from llmsize.serving.launches.launch import Launch
from llmsize.serving.memory import MemoryUse, max_total_tokens, memory_use
from llmsize.serving.request import FitRequest
from llmsize.specs.model import Model
from llmsize.units import format_bytes, largest_count

# Logs round their figures. Past this share, ours are of something else than the log's.
_SAME_CACHE = 0.02
_SAME_WEIGHTS = 0.15
_MOST_POOL_BYTES = 2**44


class AsLaunched(NamedTuple):
    request: FitRequest
    deployment: Deployment
    obstacles: tuple[str, ...]
    """These hold for any deployment with as many GPUs."""
    disproved_obstacles: tuple[str, ...] = ()
    correction_bytes: float | None = None
    """The log's cache budget, less our estimate of it."""
    estimated: Mapping[str, float] = {}
    unexplained_failure: str | None = None
    """The log's, where our figures see no reason for it."""
    warnings: tuple[str, ...] = ()


def as_launched(launch: Launch, model: Model, request: FitRequest, machine: Machine) -> AsLaunched:
    workload = request.workload(model)
    deployment = request.deployment(model, machine, workload)
    launched = AsLaunched(request, deployment, tuple(_container_obstacles(launch, deployment)))
    if not (log := launch.log):
        return launched
    use = memory_use(deployment, workload)
    ours = _figures(deployment, workload, use)
    budget = _logged_budget_bytes(log.figures, deployment, workload, use)
    usable = use.fullest.usable_bytes
    held_bytes = log.figures.get("weights_bytes", ours["weights_bytes"]) + (budget or 0)
    if budget is not None and usable and budget > 0 and held_bytes > usable.high:
        doubt = (
            f"the log has {format_bytes(held_bytes)} of weights and cache on one GPU, so it is "
            f"from a larger one than {use.fullest.device.id}, and the figures here are estimates"
        )
        return launched._replace(warnings=(doubt,))
    is_explained = not use.fits if budget is None else budget < use.fullest.kv_bytes
    our_budget = use.fullest.allocation.kv_budget_bytes.value
    disproved = deployment.obstacles(workload) if log.has_started else ()
    doubts = (f"the log shows a start, so check MODEL and --gpu: {one}" for one in disproved)
    return launched._replace(
        disproved_obstacles=disproved,
        correction_bytes=None if budget is None else budget - our_budget,
        estimated={name: ours[name] for name in log.figures},
        unexplained_failure=log.failure.cause if log.failure and not is_explained else None,
        warnings=(*doubts, *_weight_warnings(log.figures, ours["weights_bytes"])),
    )


def _container_obstacles(launch: Launch, deployment: Deployment) -> Iterator[str]:
    """A line that spans nodes finds its other GPUs there."""
    spans_nodes = launch.arguments.keys() & {"nnodes", "data-parallel-size-local"}
    backend = launch.arguments.get("distributed-executor-backend")
    if not launch.gpus or spans_nodes or (backend and backend.value == "ray"):
        return
    if launch.gpus < (needed := deployment.num_gpus // launch.replicas):
        yield f"the line needs {needed:,} GPUs, and its container has {launch.gpus:,}; change one"


def _figures(deployment: Deployment, workload: Workload, use: MemoryUse) -> dict[str, float]:
    memory, tokens = use.fullest, max_total_tokens(deployment, workload, use)
    return {
        "weights_bytes": round(max(one.weights_bytes for one in use.gpus)),
        "kv_budget_bytes": round(memory.allocation.kv_budget_bytes.value),
        "max_concurrency": memory.concurrency.value if memory.paging else 0,
        "max_total_tokens": int(tokens.value) if tokens else 0,
    }


def _logged_budget_bytes(
    logged: Mapping[str, float], deployment: Deployment, workload: Workload, use: MemoryUse
) -> float | None:
    """The budget at which our pages hold what the log says that the engine's do."""
    if tokens := logged.get("max_total_tokens"):
        share = deployment.placement.stages[use.gpus.index(use.fullest)]

        def holds_fewer(size_bytes: int) -> bool:
            held = deployment.engine.total_tokens(deployment, share, workload, size_bytes)
            return held is not None and held < tokens

        return largest_count(holds_fewer, _MOST_POOL_BYTES) + 1
    budget, concurrency = logged.get("kv_budget_bytes"), logged.get("max_concurrency")
    if not (concurrency and (paging := use.fullest.paging)):
        return budget
    implied = concurrency * paging.sequence_bytes
    agrees = budget and abs(budget / implied - 1) < _SAME_CACHE
    # A start that logs its concurrency had room for one sequence, however the figures round.
    return max(paging.sequence_bytes, budget if budget and agrees else implied)


def _weight_warnings(logged: Mapping[str, float], our_bytes: float) -> Iterator[str]:
    if (loaded := logged.get("weights_bytes")) and abs(our_bytes / loaded - 1) > _SAME_WEIGHTS:
        yield (
            f"the log loaded {format_bytes(loaded)} on a GPU, and this model takes "
            f"{format_bytes(our_bytes)}; check MODEL and --quant"
        )
