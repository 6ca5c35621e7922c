"""The requests of `fit` and `speed`, and the deployment that they describe."""

from typing import Annotated

from llmsize.analysis.workload import Batch, Workload, WorkloadOptions
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Price
from llmsize.hardware.layout import LayoutOptions
from llmsize.hardware.machine import MachineOptions
from llmsize.hardware.sharding import require_layout
from llmsize.inventory.lower import lower
from llmsize.request import ExplainOption, Option, Request
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.table import EngineOptions
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions
from llmsize.storage.gguf_mixes import MIXES
from llmsize.units import parse_tokens

DEFAULT_PROMPT, DEFAULT_OUTPUT = 1024, 256


class ServingOptions(
    EngineOptions, LayoutOptions, MachineOptions, CacheDtypeOptions, WeightFormatOptions
):
    def deployment(self, model: Model, gpu: Gpu, workload: Workload) -> Deployment:
        """Raises if the engine cannot run that way, or the layout does not divide the model."""
        is_gguf = self.quant in MIXES if self.quant else bool(model.origin.file_bytes)
        engine = self.chosen_engine(gpu, is_gguf)
        storage = engine.storage(model, self)
        served = ServedModel(model, lower(model), storage, engine.cache_formats(storage, self))
        layout = self.layout
        deployment = Deployment(engine, (served,), (gpu,) * layout.pp, layout)
        for obstacle in engine.obstacles(deployment, workload):
            raise LlmsizeError(obstacle)
        require_layout(model.name, served.inventory, layout, self.ep_flag)
        return deployment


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
