"""The requests of `fit` and `speed`, and the deployment that they describe."""

from typing import Annotated

from llmsize.analysis.workload import Batch, Workload, WorkloadOptions
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Price
from llmsize.hardware.layout import Layout, LayoutOptions
from llmsize.hardware.machine import Machine, MachineOptions
from llmsize.hardware.sharding import require_layout
from llmsize.inventory.records import Inventory
from llmsize.request import ExplainOption, Option, Request, as_flags
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.table import EngineOptions
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions
from llmsize.units import parse_tokens

DEFAULT_PROMPT, DEFAULT_OUTPUT = 1024, 256


class ServingOptions(
    EngineOptions, LayoutOptions, MachineOptions, CacheDtypeOptions, WeightFormatOptions
):
    def deployment(self, model: Model, machine: Machine, workload: Workload) -> Deployment:
        """Raises if the engine cannot run that way, or the layout does not divide the model."""
        engine = self.chosen_engine(model, self.quant, machine)
        storage = engine.storage(model, self)
        inventory = engine.inventory(storage)
        served = ServedModel(model, inventory, storage, engine.cache_formats(storage, self))
        layout = self._layout_on(machine.gpus, engine, inventory)
        gpus = _stage_gpus(machine.gpus, layout)
        deployment = Deployment(engine, (served,), gpus, layout, machine.host)
        for obstacle in engine.obstacles(deployment, workload):
            raise LlmsizeError(obstacle)
        require_layout(model.name, inventory, layout, self.ep_flag)
        return engine.planned(deployment, workload)

    def _layout_on(self, gpus: tuple[Gpu, ...], engine: Engine, inventory: Inventory) -> Layout:
        """One card stands for as many as the layout needs. Several are all that there are."""
        asked = self.narrowed(LayoutOptions)
        if len(gpus) == 1:
            return asked.layout
        if not gpus:
            if asked.layout != Layout():
                raise LlmsizeError(f"{as_flags(asked.given)} needs GPUs, and --gpu gives none")
            return Layout()
        if not (asked.dp or asked.num_gpus or len(gpus) % (asked.tp * asked.pp)):
            asked = asked.changed(num_gpus=len(gpus))
        if not asked.given.keys() & {"tp", "pp", "dp"} and asked.num_gpus == len(gpus):
            usual = engine.usual_layout(inventory, gpus)
            asked = asked.changed(tp=usual.tp, pp=usual.pp)
        if (layout := asked.layout).num_gpus != len(gpus):
            flags = as_flags(self.narrowed(LayoutOptions).given)
            raise LlmsizeError(
                f"--gpu gives {len(gpus)} cards, and {flags} takes {layout.num_gpus}; change one"
            )
        return layout


def _stage_gpus(cards: tuple[Gpu, ...], layout: Layout) -> tuple[Gpu, ...]:
    """A stage's GPUs hold equal shares, so the smallest of them decides."""
    if len(cards) <= 1:
        return cards * layout.pp
    if layout.stage_gpus > 1 and len({card.kind for card in cards}) > 1:
        raise LlmsizeError("--gpu: cards of two makes can only be stages; leave out --tp and --dp")
    return tuple(
        min(
            (card for index, card in enumerate(cards) if index // layout.tp % layout.pp == stage),
            key=lambda card: card.usable_bytes.value,
        )
        for stage in range(layout.pp)
    )


class FitRequest(ExplainOption, ServingOptions, WorkloadOptions):
    pass


class _TrafficOptions(Request):
    batch: Batch = 1
    prompt: Annotated[
        int | None, Option(parse_tokens, "TOKENS", "Tokens in a prompt. Default: 1024.")
    ] = None
    output: Annotated[
        int | None, Option(parse_tokens, "TOKENS", "Tokens in an answer. Default: 256.")
    ] = None
    ctx: Annotated[
        int | None, Option(parse_tokens, "TOKENS", "The two together, in place of --prompt.")
    ] = None


class SpeedRequest(ExplainOption, ServingOptions, _TrafficOptions):
    price: Price = None

    @property
    def lengths(self) -> tuple[int, int]:
        """Of a prompt and of an answer. `ctx` is the two together, as in `fit`."""
        ctx, prompt, output = self.ctx, self.prompt, self.output
        if not ctx:
            return prompt or DEFAULT_PROMPT, output or DEFAULT_OUTPUT
        output = output or (ctx - prompt if prompt else min(DEFAULT_OUTPUT, ctx // 2))
        prompt = prompt or ctx - output
        if min(prompt, output) < 1 or prompt + output != ctx:
            raise LlmsizeError(
                "--ctx is --prompt and --output together; give two of them that agree"
            )
        return prompt, output
