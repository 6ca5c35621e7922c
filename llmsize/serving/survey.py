"""`fit` with no GPU: the fewest of each common one that serve the workload."""

from dataclasses import dataclass

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import known_gpus
from llmsize.hardware.layout import Layout, LayoutOptions
from llmsize.hardware.machine import Machine
from llmsize.request import as_flags
from llmsize.result import Verdict, central
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.llama_cpp.options import PLACING
from llmsize.serving.layout_search import MOST_GPUS, LayoutSearch
from llmsize.serving.memory import max_concurrency, memory_use
from llmsize.serving.request import FitRequest
from llmsize.specs.model import Model


@dataclass(frozen=True)
class GpuSetup:
    """The fewest GPUs of one kind that serve the workload."""

    gpu: str
    num_gpus: int
    replicas: int
    flags: str
    verdict: Verdict
    max_concurrency: float | None


def survey(model: Model, request: FitRequest, workload: Workload) -> list[Deployment]:
    """With the smallest number of GPUs first."""
    if request.layout != Layout():
        flags = as_flags(request.narrowed(LayoutOptions).given)
        raise LlmsizeError(f"{flags} needs --gpu; without one, fit chooses the layouts")
    for flag in request.flags_among(("ram", "ram_bandwidth", *PLACING)):
        raise LlmsizeError(f"{flag} needs --gpu: a card, auto or cpu")
    common = sorted((gpu for gpu in known_gpus() if gpu.common), key=lambda gpu: gpu.memory)
    kind = "apple" if request.needs_a_mac(model, request.quant) else "nvidia"
    smallest = next(gpu for gpu in common if gpu.kind == kind)
    # One sequence, since a batch past the engine's limits may still run in several replicas.
    deployment = request.deployment(model, Machine((smallest,)), workload._replace(batch=1))
    found = filter(None, map(LayoutSearch(deployment, workload).fewest_gpus, common))
    if deployments := sorted(found, key=lambda one: one.layout.num_gpus):
        return deployments
    tried = (
        f"no {MOST_GPUS} GPUs of a common kind serve"
        if kind == "nvidia"
        else "no common Mac serves"
    )
    raise LlmsizeError(f"{tried} this; lower --batch or --ctx, or give --gpu")


def gpu_setup(deployment: Deployment, request: FitRequest, workload: Workload) -> GpuSetup:
    gpu, layout = deployment.gpus[0], deployment.layout
    return GpuSetup(
        gpu=gpu.id,
        num_gpus=layout.num_gpus,
        replicas=layout.dp,
        flags=as_flags({"gpu": gpu.id, **request.changes_for(layout)}),
        verdict=memory_use(deployment, workload).verdict,
        max_concurrency=central(max_concurrency(deployment, workload.ctx)),
    )
