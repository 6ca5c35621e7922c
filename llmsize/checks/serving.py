"""The rules that ask an engine: whether a set-up starts, and whether it fits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from llmsize.checks.request import CheckRequest
from llmsize.errors import LlmsizeError, Problem
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import layout_problems
from llmsize.inventory.lower import lower
from llmsize.serving.engines.gpu_server.engine import GpuServer
from llmsize.specs.model import Model

if TYPE_CHECKING:
    from llmsize.serving.fit import FitResult
    from llmsize.serving.question import Question
    from llmsize.serving.request import FitRequest

# A GPU that is only a size has no compute capability, so no gate on one applies to it.
_ANY_GPU_MEMORY = "80GiB"


def start_problems(model: Model, request: CheckRequest, layout: Layout) -> list[Problem]:
    """What stops it on any GPU. With a GPU, `misfits` has the engine's obstacles."""
    engine_type = request.engine.engine_type if request.engine else None
    if layout.num_gpus > 1:
        uneven = bool(engine_type and engine_type.takes_uneven_experts)
        found = list(layout_problems(lower(model), layout, request.ep_flag, uneven_experts=uneven))
        if found:
            return found
    if request.has_gpu or not (engine_type or request.from_file):
        return []
    return [Problem("would-not-start", one) for one in _obstacles_anywhere(model, request, layout)]


def misfits(model: Model, request: CheckRequest) -> Iterator[str]:
    from llmsize.serving.fit import fit
    from llmsize.serving.request import FitRequest
    from llmsize.serving.result import machine_words

    asked = request.narrowed(FitRequest)
    try:
        result = fit(model, asked)
    except LlmsizeError as error:
        yield f"cannot be served: {error.problem.describe()}"
        return
    where = machine_words(result.gpu, result.num_gpus)
    yield from (f"would not start on {where}: {obstacle}" for obstacle in result.obstacles)
    if not (result.fits or result.obstacles):
        workload = f"{result.batch:,} x {result.ctx:,} tokens"
        yield f"{workload} on {where}: {_shortfall(model, asked)}; {_remedy(result)}"


def unread_settings(model: Model, request: CheckRequest) -> list[Problem]:
    """What the launch of `--from` has, and the verdict does not cover."""
    if not request.from_file:
        return []
    from llmsize.serving.question import question_of
    from llmsize.serving.request import FitRequest

    try:
        return unread_in(question_of(model, request.narrowed(FitRequest)))
    except LlmsizeError:  # Another rule reports it.
        return []


def unread_in(question: "Question") -> list[Problem]:
    label = question.reading.launch.label if question.reading else ""
    return [
        Problem("unread-setting", one.removeprefix(f"{label}: ")) for one in question.warnings()
    ]


def _obstacles_anywhere(model: Model, request: CheckRequest, layout: Layout) -> tuple[str, ...]:
    from llmsize.serving.question import question_of
    from llmsize.serving.request import FitRequest

    asked = request.narrowed(FitRequest).changed(gpu_memory=_ANY_GPU_MEMORY)
    if not request.from_file:
        asked = asked.changed(num_gpus=layout.num_gpus)
    try:
        question = question_of(model, asked)
        engine, machine = question.request.engine, question.request.machine
        # What the other engines refuse depends on the machine.
        if not (machine and engine and issubclass(engine.engine_type, GpuServer)):
            return ()
        return question.deployment(machine, question.workload).obstacles(question.workload)
    except LlmsizeError as error:
        return (error.problem.describe(),)


def _shortfall(model: Model, request: "FitRequest") -> str:
    """For a request that names a machine, and does not fit it."""
    from llmsize.serving.memory import memory_use
    from llmsize.serving.question import question_of

    question = question_of(model, request)
    machine, workload = question.request.machine, question.workload
    assert machine
    deployment = question.deployment(machine, workload)
    if (use := memory_use(deployment, workload)).tightest.fits:
        engine = deployment.engine
        return f"{engine.name} runs at most {engine.concurrency_limit:,} sequences at once"
    return f"about {use.shortfall}"


def _remedy(result: "FitResult") -> str:
    # Another --gpu adds a card to the call's, but would replace those in pyproject.toml.
    usable = [one for one in result.remedies if not one.flags.startswith("--gpu ")]
    if result.read_from:
        edits = [f"{one.change} ({one.engine_flags or one.flags})" for one in usable[:2]]
        return " or ".join(edits) or "shrink the model"
    ways = " or ".join(one.flags for one in usable[:2])
    return f"shrink the model, or use {ways}" if ways else "shrink the model"
