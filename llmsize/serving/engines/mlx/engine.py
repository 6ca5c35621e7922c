"""MLX's formats, limits and memory budget, on Metal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.inventory.records import Inventory
from llmsize.serving.deployment import Deployment, Placement, ServedModel, Share
from llmsize.serving.engines.base import Allocation, Engine, Paging
from llmsize.serving.engines.constants import Efficiency, fitted_efficiency
from llmsize.serving.engines.mlx import caches, launch
from llmsize.serving.engines.mlx.activations import activation_bytes
from llmsize.serving.engines.mlx.checkpoints import mlx_storage
from llmsize.serving.engines.mlx.constants import mlx_constants
from llmsize.serving.engines.mlx.options import MlxOptions
from llmsize.serving.memory import MemoryUse
from llmsize.specs.attention import LatentAttention
from llmsize.specs.model import Model
from llmsize.specs.recurrent import Mamba
from llmsize.storage.choice import WeightFormatOptions
from llmsize.storage.storage import Storage
from llmsize.units import GIB


class Mlx(Engine):
    name, label = "MLX", "mlx"
    options_type = MlxOptions
    smaller_kv_dtype = "q8_0"
    smaller_quants = ("mlx",)
    usual_quant = "mlx"
    gpu_counts = (1,)
    overlaps_stages = False
    speed_notes = ("MLX's constants are from one M4 Max, at short contexts.",)

    def __init__(
        self, release: str, options: MlxOptions, sequence_limit: int | None = None
    ) -> None:
        if release:
            raise ValueError("MLX is modelled at one release; leave out the @")
        self.constants, self.options = mlx_constants(), options
        self.sequence_limit = self.concurrency_limit = sequence_limit
        self.prefill_step = options.prefill_step_size or self.constants.prefill_step_tokens

    def storage(self, model: Model, options: WeightFormatOptions, gpus: Sequence[Gpu]) -> Storage:
        return mlx_storage(model, options)

    def inventory(self, storage: Storage) -> Inventory:
        return caches.loaded_inventory(storage.model)

    def cache_formats(
        self, storage: Storage, options: CacheDtypeOptions, gpus: Sequence[Gpu]
    ) -> CacheFormats:
        model = storage.model
        kv_dtype = "q8_0" if options.kv_dtype == "int8" else options.kv_dtype or storage.dtype
        if kv_dtype not in (storage.dtype, *caches.KV_BITS):
            raise LlmsizeError(
                f"--kv-dtype: mlx-lm has no {kv_dtype} cache for this model; "
                f"use {storage.dtype}, {' or '.join(caches.KV_BITS)}"
            )
        state_dtype = storage.dtype if model.has_part(Mamba) else "fp32"
        if options.state_dtype not in (None, state_dtype):
            raise LlmsizeError(f"--state-dtype: mlx-lm keeps this in {state_dtype}; leave it out")
        return CacheFormats(kv_dtype, state_dtype)

    def planned(self, deployment: Deployment, workload: Workload) -> Deployment:
        if not _unbatchable(deployment.target):
            return deployment
        return replace(deployment, engine=Mlx("", self.options, sequence_limit=1))

    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        served = deployment.target
        if not deployment.gpus or any(gpu.kind != "apple" for gpu in deployment.gpus):
            yield (
                "MLX is sized for Apple chips, such as --gpu m4-max; elsewhere, use a GGUF of the "
                "model: --engine llama.cpp --quant Q4_K_M"
            )
        if deployment.layout != Layout():
            yield "MLX is sized for one Mac; give one chip, with no --tp, --pp, --dp or --ep"
        if served.cache.kv_dtype in caches.KV_BITS and (what := caches.unquantizable(served)):
            yield f"mlx-lm cannot quantize {what}; leave out --kv-dtype"
        if workload.batch > 1 and (cache := _unbatchable(served)):
            yield f"with {cache}, mlx-lm serves one sequence at a time; leave out --batch"

    def model_warnings(self, storage: Storage) -> Iterator[str]:
        """mlx-lm goes by the outermost type, which only a config still has."""
        model, families = storage.model, self.constants.families
        if model_type := (model.origin.config or {}).get("model_type"):
            runs = str(model_type) in families.model_types
        else:
            model_type, runs = model.family, families.runs(model.family)
        if model_type and not runs:
            yield f"mlx-lm {self.constants.release} has no model of type {quoted(model_type)}"
        if model.settings.head_outputs is not None:
            yield "mlx-lm loads only a language-model head, which this model lacks"
        latents = (part for _, part in model.parts() if isinstance(part, LatentAttention))
        if runs and any(part.top_k and not part.indexer for part in latents):
            yield "mlx-lm wants an indexer in every layer, so it may refuse weights that share one"

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        model = deployment.target.model
        yield (
            f"For mlx-lm {self.constants.release}, with prompts read {self.prefill_step:,} tokens "
            "at a time; a smaller --prefill-step-size takes less."
        )
        if (extras := model.settings.extras) and (extras.vision or extras.mtp_layers):
            yield "mlx-lm loads the language model alone, with no vision tower or MTP layers."
        yield from caches.cache_rules(model).notes("mlx-lm")
        yield from launch.notes(deployment.target)

    def place(self, deployment: Deployment) -> Placement:
        whole = [range(deployment.target.model.layers)]
        return Placement(deployment.sharded(whole), Share(deployment.host, ()))

    def allocations(self, deployment: Deployment, workload: Workload) -> list[Allocation]:
        [(share, loaded_bytes)] = deployment.loaded_stages
        activations = activation_bytes(deployment.target, *workload, self.prefill_step)
        overhead = self.constants.overhead_gib * GIB
        budget = share.device.usable_bytes - loaded_bytes - activations - overhead
        return [Allocation(activations, overhead, budget)]

    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        sizes = (caches.sequence_bytes(one.served, workload.ctx) for one in share.holdings)
        return Paging(1, size) if (size := round(sum(sizes))) else None

    def efficiency(self, device: Device) -> Efficiency:
        return fitted_efficiency("mlx")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        return self.prefill_step

    def command_line(self, deployment: Deployment, workload: Workload, use: MemoryUse) -> str:
        step = self.options.prefill_step_size
        return launch.command_line(deployment.target, workload.batch, step)


def _unbatchable(served: ServedModel) -> str | None:
    """The server batches only caches that have a `merge` (server.py)."""
    if served.cache.kv_dtype in caches.KV_BITS:
        return "a quantized cache"
    if any(cache.reach.retention == "chunk" for cache, _ in served.inventory.caches()):
        return "chunked attention"
    return None
