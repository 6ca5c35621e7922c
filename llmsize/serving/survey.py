"""`fit` with no GPU: the fewest of each common one that serve the workload."""

from collections.abc import Iterable
from dataclasses import dataclass

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, known_gpus
from llmsize.hardware.layout import Layout
from llmsize.hardware.machine import Machine
from llmsize.request import as_flags
from llmsize.result import Verdict
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.llama_cpp.options import PLACING
from llmsize.serving.layout_search import MOST_GPUS, most_gpus, searches_on
from llmsize.serving.memory import central_concurrency, memory_use
from llmsize.serving.question import Question
from llmsize.serving.request import ServingLayoutOptions


@dataclass(frozen=True)
class GpuSetup:
    """The fewest GPUs of one kind that serve the workload."""

    gpu: str
    num_gpus: int
    replicas: int
    flags: str
    verdict: Verdict
    max_concurrency: float | None
    """In one replica."""


def survey(question: Question, workload: Workload) -> list[Deployment]:
    """With the smallest number of GPUs first. A launch line keeps its own layout."""
    request, common = question.request, _common_gpus()
    need_a_gpu = ("ram", "ram_bandwidth", *(() if question.reading else PLACING))
    if flags_given := request.flags_among(need_a_gpu):
        raise LlmsizeError(f"{flags_given[0]} needs --gpu: a card, auto or cpu")
    found: Iterable[Deployment | None]
    if question.reading:
        found = (_as_launched(question, gpu, workload) for gpu in common)
    elif request.layout != Layout():
        flags = as_flags(request.narrowed(ServingLayoutOptions).given)
        raise LlmsizeError(f"{flags} needs --gpu; without one, fit chooses the layouts")
    else:
        searches = searches_on(common, question.model, request, workload)
        found = (search.fewest_gpus(gpu) for gpu, search in searches)
    return sorted(filter(None, found), key=lambda one: one.layout.num_gpus)


def nearest_miss(question: Question, workload: Workload) -> Deployment:
    """Where the survey found nothing: the largest GPU, if it has more to say than that."""
    gpus = _common_gpus()
    is_for_mac = question.request.needs_a_mac(question.model, question.request.quant)
    largest = [gpu for gpu in gpus if gpu.kind == ("apple" if is_for_mac else "nvidia")][-1]
    deployment = question.deployment(Machine((largest,)), workload._replace(batch=1))
    if question.reading or deployment.obstacles(workload):
        return deployment
    tried = "no common Mac serves" if is_for_mac else f"no {MOST_GPUS} GPUs of a common kind serve"
    raise LlmsizeError(f"{tried} this; lower --batch or --ctx, or give --gpu")


def gpu_setup(deployment: Deployment, question: Question, workload: Workload) -> GpuSetup:
    gpu, layout = deployment.gpus[0], deployment.layout
    changes = {} if question.reading else question.request.changes_to(deployment)
    return GpuSetup(
        gpu=gpu.id,
        num_gpus=layout.num_gpus,
        replicas=layout.dp,
        flags=as_flags({"gpu": gpu.id, **changes}),
        verdict=memory_use(deployment, workload).verdict,
        max_concurrency=central_concurrency(deployment, workload.ctx),
    )


def _common_gpus() -> list[Gpu]:
    """Smallest first."""
    return sorted((gpu for gpu in known_gpus() if gpu.common), key=lambda gpu: gpu.memory)


def _as_launched(question: Question, gpu: Gpu, workload: Workload) -> Deployment | None:
    try:
        deployment = question.deployment(Machine((gpu,)), workload)
    except LlmsizeError:
        return None
    is_possible = deployment.num_gpus <= most_gpus(gpu) and not deployment.obstacles(workload)
    return deployment if is_possible and memory_use(deployment, workload).fits else None
