"""A model and a request, with the file of `--from` merged in."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.machine import Machine
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.table import ENGINES
from llmsize.serving.launches.launch import Launch, StartLog
from llmsize.serving.memory import max_ctx
from llmsize.serving.request import FitRequest
from llmsize.sources.load import load
from llmsize.specs.model import Model

if TYPE_CHECKING:
    from llmsize.serving.launches.as_launched import AsLaunched
    from llmsize.serving.launches.reading import LaunchReading

# Beside a file, these say what it ran on and what it loaded. Any other option is a change to it.
_DESCRIBING = ("gpu", "gpu_memory", "ram", "ram_bandwidth", "quant", "dtype", "engine")
# These do not bear on how the file is read.
_INERT = ("explain", "from_file", "vary")
_ASKING = ("batch", *_INERT)


class Question(NamedTuple):
    model: Model
    request: FitRequest
    reading: "LaunchReading | None" = None
    launched: "AsLaunched | None" = None
    """None with no file or GPU, or where the file only makes sense with the user's flags."""

    @property
    def workload(self) -> Workload:
        return self.request.workload(self.model)

    @property
    def log(self) -> StartLog | None:
        return self.reading.launch.log if self.reading else None

    def changed(self, **options: object) -> "Question":
        return self._replace(request=self.request.changed(**options))

    def deployment(self, machine: Machine, workload: Workload) -> Deployment:
        deployment, launched = self.request.deployment(self.model, machine, workload), self.launched
        obstacles = self.reading.obstacles if self.reading else ()
        if launched and deployment.num_gpus == launched.deployment.num_gpus:
            obstacles += launched.obstacles
        if not (launched and deployment.is_arranged_as(launched.deployment)):
            return replace(deployment, outside_obstacles=obstacles) if obstacles else deployment
        if launched.unexplained_failure and self.is_as_launched:
            obstacles += (f"the log's start failed: {launched.unexplained_failure}",)
        correction = None if self.request.kv_cache_memory else launched.correction_bytes
        return replace(
            deployment,
            budget_correction_bytes=correction,
            outside_obstacles=obstacles,
            disproved_obstacles=launched.disproved_obstacles,
        )

    @property
    def is_as_launched(self) -> bool:
        def settings(request: FitRequest) -> dict[str, object]:
            return {name: value for name, value in request.given.items() if name not in _ASKING}

        return bool(self.launched and settings(self.request) == settings(self.launched.request))

    def notes(self, deployment: Deployment) -> Iterator[str]:
        yield from self.reading.notes if self.reading else ()
        if deployment.budget_correction_bytes is not None:
            yield "The cache's size is from the log, and decides the verdict."
        elif self.launched and self.launched.correction_bytes is not None:
            yield "The log's cache is for another set-up, so this one's is estimated."

    def warnings(self) -> Iterator[str]:
        yield from self.reading.warnings if self.reading else ()
        yield from self.launched.warnings if self.launched else ()


def question_of(model: Model | None, request: FitRequest) -> Question:
    model = (model or request.default_model(load)).as_shipped()
    if not (launch := request.from_file):
        return Question(model, request)
    from llmsize.serving.launches.as_launched import as_launched

    if launch.log and not request.machine:
        raise launch.error("is a log, which does not say its GPU; give --gpu", kind="unsupported")
    question, launched = _merged(launch, model, request), None
    described = request.only(name for name in request.given if name in _DESCRIBING)
    is_changed = request.given.keys() - {*_DESCRIBING, *_INERT}
    # The file may hold a variable, or a layout that is refused, which the user's flags replace.
    with suppress(LlmsizeError):
        own = _merged(launch, model, described).request if is_changed else question.request
        if machine := own.machine:
            launched = as_launched(launch, model, own, machine)
    return question._replace(launched=launched)


def _merged(launch: Launch, model: Model, flags: FitRequest) -> Question:
    from llmsize.serving.launches.reading import read_launch

    reading = read_launch(launch, model, flags)
    if flags.engine:
        reading = _for_engine(reading, flags)
    request = _on_its_own_cards(reading.request.overridden_by(flags), reading.launch)
    if reading.least_ctx and (machine := request.machine):
        # llama.cpp shortens the context before it moves any layer off the GPUs, and keeps a margin.
        on_gpus = request.only(name for name in request.given if name != "offload")
        workload = on_gpus.workload(model)
        deployment = on_gpus.deployment(model, machine, workload)
        fitting = max_ctx(deployment, workload.batch, workload.ctx)
        longest = int(fitting.low if request.offload else fitting.value)
        request = request.changed(ctx=min(workload.ctx, max(longest, reading.least_ctx)))
    return Question(model, request, reading)


def _for_engine(reading: "LaunchReading", flags: FitRequest) -> "LaunchReading":
    """With `--engine`, the file's settings that the chosen engine lacks are left out."""
    assert flags.engine
    chosen = flags.engine.engine_type
    others = {name for engine in ENGINES for name in engine.options_type.model_fields}
    others -= chosen.options_type.model_fields.keys()
    given = reading.request.given
    warnings = reading.warnings
    asked = (name for name in given if name in others and name not in reading.assumed)
    if lost := reading.request.flags_among(asked):
        warnings += (f"{chosen.name} has no {' or '.join(lost)}, so that is left out",)
    kept = reading.request.only(name for name in given if name not in others)
    return reading._replace(request=kept, warnings=warnings)


def _on_its_own_cards(request: FitRequest, launch: Launch) -> FitRequest:
    """vLLM and SGLang take as many of a machine's cards as their line asks for, and no more."""
    machine = request.gpu
    if not (machine and len(machine.gpus) > 1 and launch.program in ("vllm", "sglang")):
        return request
    needed = request.layout.num_gpus
    if needed > len(machine.gpus):
        return request
    cards = machine.gpus[:needed]
    if machine.has_unlike_gpus:
        return request.model_copy(update={"gpu": machine._replace(gpus=cards)})
    # One stands for them all, so that a remedy may take more.
    smallest = min(cards, key=lambda card: card.usable_bytes.value)
    return request.model_copy(update={"gpu": machine.as_kind(smallest)})
