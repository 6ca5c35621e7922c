"""The requests of `fit` and `speed`, and the deployment that they describe."""

from collections.abc import Sequence
from typing import Annotated

from llmsize.analysis.workload import Workload, WorkloadOptions
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Price
from llmsize.hardware.layout import Layout, LayoutOptions
from llmsize.hardware.machine import Machine, MachineOptions
from llmsize.hardware.sharding import require_layout
from llmsize.inventory.records import Inventory
from llmsize.request import ExplainOption, Option, Request, as_flags, reworded
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.table import EngineOptions
from llmsize.serving.launches.option import LaunchOption
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions
from llmsize.sweeps.option import VaryOption
from llmsize.units import parse_milliseconds, parse_size, parse_tokens, plural

DEFAULT_PROMPT, DEFAULT_OUTPUT = 1024, 256

_KV_DTYPE = reworded(
    CacheDtypeOptions,
    "kv_dtype",
    "The KV cache's format, such as bf16, fp8, q8_0 or q4_0. Default: the engine's choice.",
)


class ServingLayoutOptions(LayoutOptions):
    servers: Annotated[
        int | None,
        Option(
            parse_size,
            "N",
            "Separate servers. The replicas within one share their experts.",
            panel="GPUs",
        ),
    ] = None

    @property
    def _total_gpus(self) -> int:
        return self.num_gpus or self.tp * self.pp * (self.dp or self.servers or 1)

    @property
    def _implied_ep(self) -> int | None:
        """Each server spreads its own experts."""
        every_gpu = super()._implied_ep
        return every_gpu and max(1, every_gpu // (self.servers or 1))


class ServingOptions(
    EngineOptions, ServingLayoutOptions, MachineOptions, CacheDtypeOptions, WeightFormatOptions
):
    kv_dtype: Annotated[str | None, _KV_DTYPE] = None

    def deployment(self, model: Model, machine: Machine, workload: Workload) -> Deployment:
        """Raises if the call makes no sense for the engine, or the model does not divide."""
        engine = self.chosen_engine(model, self.quant, machine)
        served = self.served(model, engine, machine.gpus)
        inventory = served.inventory
        layout = self._layout_on(machine, engine, inventory)
        deployment = Deployment(
            engine,
            (served, *engine.drafts(served)),
            _stage_gpus(machine.gpus, layout),
            self._in_servers(layout, engine.usual_servers(layout)),
            machine.host,
        )
        for refusal in engine.refusals(deployment, workload):
            raise LlmsizeError(refusal)
        uneven = engine.takes_uneven_experts
        require_layout(model.name, inventory, layout, self.ep_flag, uneven_experts=uneven)
        return engine.planned(deployment, workload)

    def served(self, model: Model, engine: Engine, gpus: Sequence[Gpu]) -> ServedModel:
        storage = engine.storage(model, self, gpus)
        cache = engine.cache_formats(storage, self, gpus)
        return ServedModel(model, engine.inventory(storage), storage, cache)

    def changes_to(self, deployment: Deployment) -> dict[str, int]:
        """The options to add to this call, so that it asks for that deployment's layout."""
        layout, changes = deployment.layout, self.changes_for(deployment.layout)
        usual = deployment.engine.usual_servers(layout)
        if self.servers or layout.servers != usual:
            changes["servers"] = layout.servers
        if self.enable_expert_parallel and layout.servers > 1:
            changes["ep"] = layout.ep
        return changes

    def _layout_on(self, machine: Machine, engine: Engine, inventory: Inventory) -> Layout:
        asked, gpus = self.narrowed(ServingLayoutOptions), machine.gpus
        if machine.is_one_kind:
            return asked.layout
        if not gpus:
            if asked.layout != Layout():
                raise LlmsizeError(f"{as_flags(asked.given)} needs GPUs, and --gpu gives none")
            return Layout()
        if not (asked.dp or asked.num_gpus or len(gpus) % (asked.tp * asked.pp)):
            asked = asked.changed(num_gpus=len(gpus))
        if not asked.given.keys() & {"tp", "pp", "dp", "servers"} and asked.num_gpus == len(gpus):
            usual = engine.usual_layout(inventory, gpus)
            asked = asked.changed(tp=usual.tp, pp=usual.pp)
        if (layout := asked.layout).num_gpus != len(gpus):
            flags = as_flags(self.narrowed(ServingLayoutOptions).given)
            raise LlmsizeError(
                f"--gpu gives {plural(len(gpus), 'card')}, and {flags} takes {layout.num_gpus}; "
                "change one"
            )
        return layout

    def _in_servers(self, layout: Layout, usual_servers: int) -> Layout:
        servers = self.servers or usual_servers
        if layout.dp % servers:
            raise LlmsizeError(f"--servers: {servers} does not divide the {layout.dp} replicas")
        if (stage_gpus := layout.stage_gpus // servers) % layout.ep:
            raise LlmsizeError(
                f"--servers {servers} leaves {stage_gpus} GPUs in a server's stage, which "
                f"{self.ep_flag} cannot span; give --ep {stage_gpus}"
            )
        return layout._replace(attention_dp=layout.dp // servers)


def _stage_gpus(cards: tuple[Gpu, ...], layout: Layout) -> tuple[Gpu, ...]:
    """A stage's GPUs hold equal shares, so the smallest of them decides."""
    if len(cards) <= 1:
        return cards * layout.pp
    if layout.stage_gpus > 1 and len({card.kind for card in cards}) > 1:
        raise LlmsizeError("--gpu: cards of two makes can only be stages; leave out --tp and --dp")
    if len(cards) > cards[0].node_gpus and not cards[0].gpus_per_node:
        cards = tuple(card.replace(gpus_per_node=len(cards)) for card in cards)  # One machine.
    return tuple(
        min(
            (card for index, card in enumerate(cards) if index // layout.tp % layout.pp == stage),
            key=lambda card: card.usable_bytes.value,
        )
        for stage in range(layout.pp)
    )


class FitRequest(ExplainOption, VaryOption, ServingOptions, WorkloadOptions, LaunchOption):
    pass


class TrafficOptions(Request):
    batch: Annotated[int, Option(parse_size, "N", "Users at once. Default: 1.")] = 1
    prompt: Annotated[
        int | None, Option(parse_tokens, "TOKENS", "Tokens in a prompt. Default: 1024.")
    ] = None
    output: Annotated[
        int | None, Option(parse_tokens, "TOKENS", "Tokens in an answer. Default: 256.")
    ] = None
    ctx: Annotated[
        int | None,
        Option(parse_tokens, "TOKENS", "The prompt and the answer together, in place of --prompt."),
    ] = None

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


class SpeedRequest(ExplainOption, VaryOption, ServingOptions, TrafficOptions, LaunchOption):
    price: Price = None
    max_tpot: Annotated[
        float | None,
        Option(
            parse_milliseconds,
            "MS",
            "A limit for each output token. The report then gives the most users within it.",
        ),
    ] = None
