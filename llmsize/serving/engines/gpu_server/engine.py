"""The formats, drafts and obstacles of both engines."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import ClassVar

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import TORCH_DTYPE_NAMES, CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import divides, even_stages
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Placement, ServedModel, Share
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.gpu_server import drafts, footprint, long_context
from llmsize.serving.engines.gpu_server.gates import (
    GateFacts,
    attention_kinds,
    gates_of,
)
from llmsize.serving.engines.gpu_server.options import GpuServerOptions
from llmsize.serving.engines.gpu_server.releases import (
    Releases,
    Version,
    format_version,
    parse_version,
)
from llmsize.specs.model import Model
from llmsize.specs.recurrent import Mamba2
from llmsize.storage.choice import WeightFormatOptions, storage_for
from llmsize.storage.gguf_rules import MIXES
from llmsize.storage.storage import Storage

# Both engines pad the vocabulary to DEFAULT_VOCAB_PADDING_SIZE before they cut it.
_VOCABULARY_MULTIPLE = 64


class GpuServer(Engine):
    smaller_kv_dtype = "fp8"
    smaller_quants = ("fp8", "awq")
    usual_quant = "fp8"
    gpu_counts = (1, 2, 4)
    overlaps_stages = True
    key: ClassVar[str]
    """Its section in the data files."""

    def __init__(self, release: str, options: GpuServerOptions) -> None:
        self.options = options
        self.version = self.releases().known_version(self.name, release)
        self.label = f"{self.key}@{format_version(self.version)}"
        self.speculation, self.dcp = options.speculation, options.dcp
        self.is_eager = options.enforce_eager
        self.draft_tokens = self.speculation.tokens if self.speculation else 0

    @classmethod
    @abstractmethod
    def releases(cls) -> Releases: ...

    @classmethod
    def nearest_release(cls, release: str) -> str:
        known = cls.releases()
        return format_version(min(known.latest, max(known.oldest, parse_version(release))))

    @abstractmethod
    def usual_dtype(self, model: Model, gpus: Sequence[Gpu]) -> str:
        """What `--dtype auto` gives."""

    @abstractmethod
    def packs_sparse_cache(self, generation: Version) -> bool:
        """Whether sparse latent attention has an fp8 cache by default, at that capability."""

    def usual_kv_dtype(self, storage: Storage, gpus: Sequence[Gpu]) -> str:
        """Where the user gives none. Some kernels read only a packed fp8 cache."""
        kinds = set(attention_kinds(storage.model))
        capabilities = filter(None, (gpu.capability for gpu in gpus))
        packs_sparse = any(map(self.packs_sparse_cache, capabilities))
        if "compressed" in kinds or ("sparse latent" in kinds and packs_sparse):
            return "fp8"
        return storage.model.settings.kv_dtype or storage.dtype

    def storage(self, model: Model, options: WeightFormatOptions, gpus: Sequence[Gpu]) -> Storage:
        dtype, quant = options.dtype, options.quant
        if quant == "BF16" and not (dtype or model.origin.file_bytes):
            dtype, quant = "bf16", None
        if dtype == "fp32" and quant not in (None, "none", *MIXES):
            raise LlmsizeError(f"{self.name} runs quantized weights in 16 bits; leave out --dtype")
        running = self.options.activation_dtype or self.usual_dtype(model, gpus)
        if quant and quant not in MIXES:
            dtype = dtype or running
        return storage_for(model.with_settings(dtype=running), dtype, quant)

    def cache_formats(
        self, storage: Storage, options: CacheDtypeOptions, gpus: Sequence[Gpu]
    ) -> CacheFormats:
        state_dtype = options.state_dtype or storage.model.settings.state_dtype
        if state_dtype not in TORCH_DTYPE_NAMES:
            raise LlmsizeError(f"--state-dtype: {self.name} keeps state in fp32, bf16 or fp16")
        if options.kv_dtype not in (None, "bf16", "fp16", "fp8", storage.dtype):
            raise LlmsizeError(
                f"--kv-dtype: {self.name} has no {options.kv_dtype} cache; "
                "use fp8, or --engine llama.cpp"
            )
        return CacheFormats(options.kv_dtype or self.usual_kv_dtype(storage, gpus), state_dtype)

    def drafts(self, target: ServedModel) -> tuple[ServedModel, ...]:
        draft = self.speculation and drafts.served_draft(target, self.speculation.draft)
        return (draft,) if draft else ()

    def usual_layout(self, inventory: Inventory, gpus: tuple[Gpu, ...]) -> Layout:
        """Tensor parallelism, unless the cards differ or the heads do not divide across them."""
        count = len(gpus)
        if len({gpu.id for gpu in gpus}) > 1:
            return Layout(pp=count)
        layouts = (Layout(tp, count // tp) for tp in (8, 4, 2) if count % tp == 0)
        return next((one for one in layouts if divides(inventory, one)), Layout(pp=count))

    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        if not deployment.gpus:
            yield f"{self.name} on a CPU is not modelled; use --engine llama.cpp"
        if len({gpu.kind for gpu in deployment.gpus}) > 1:
            yield f"{self.name} is built for one make of GPU; name one, or use --engine llama.cpp"
        for gpu in deployment.gpus:
            if gpu.kind == "apple":
                yield f"{self.name} does not run on {gpu.id}; use --engine llama.cpp"

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        facts, model = GateFacts(deployment, self.options), deployment.target.model
        certain = (gate for gate in gates_of(self.key) if gate.is_certain_in(self.version))
        yield from filter(None, map(facts.refusal, certain))
        yield from self._layout_obstacles(deployment)
        yield from self._draft_obstacles(deployment)
        yield from long_context.obstacles(model, workload.ctx, self.options.rope_scaling)

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        facts = GateFacts(deployment, self.options)
        for gate in gates_of(self.key):
            if gate.is_unread_in(self.version) and (refusal := facts.refusal(gate)):
                yield f"not confirmed for {self.label}: {refusal}" if gate.releases else refusal

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        model, options = deployment.target.model, self.options
        if self.speculation:
            yield from drafts.notes(model, self.speculation.draft.method)
        if options.lora_slots:
            yield "LoRA slots are sized for every projection in the layers. No log confirms them."
        yield from long_context.notes(model, workload.ctx, options.rope_scaling)
        if not (gpu := deployment.gpus[0]).capability:
            yield f"{gpu.id} has no CUDA capability, so its support for formats is not checked."

    def left_out(self, deployment: Deployment) -> Iterator[str]:
        settings = deployment.target.model.settings
        if self.options.language_model_only:
            return
        if "vision" in settings.omitted:
            yield "the vision encoder"
        elif settings.extras and settings.extras.vision:
            yield "the vision encoder's activations and cache"

    def place(self, deployment: Deployment) -> Placement:
        """The layers are split as in vLLM's `get_pp_indices` (distributed/utils.py)."""
        stages = even_stages(deployment.target.model.layers, deployment.layout.pp)
        return Placement(
            deployment.sharded(stages, _VOCABULARY_MULTIPLE), Share(deployment.host, ())
        )

    def loaded_bytes(self, deployment: Deployment, share: Share[Gpu]) -> float:
        options = self.options
        size = footprint.loaded_bytes(share.holdings)
        if not options.language_model_only:
            size += footprint.tower_bytes(share.holdings[0]) / deployment.layout.tp
        if options.lora_slots:
            size += options.lora_slots * footprint.lora_bytes(share.holdings[0], options.lora_rank)
        return size

    def activation_peak_bytes(
        self, share: Share[Gpu], step_tokens: int, sampler_bytes: Estimate
    ) -> Estimate:
        """The models run one after another, so the largest peak counts."""
        peaks = (
            footprint.activation_peak_bytes(one, step_tokens, sampler_bytes)
            for one in share.holdings
        )
        return reduce(Estimate.at_least, peaks)

    def _layout_obstacles(self, deployment: Deployment) -> Iterator[str]:
        layout, (model, inventory, _, _) = deployment.layout, deployment.target
        if not divides(inventory, layout, uneven_experts=self.takes_uneven_experts):
            yield (
                f"one server cuts each expert over its {layout.expert_gpus} GPUs, and they do not "
                f"divide that way; use --servers {layout.dp}, or --ep {layout.expert_gpus}"
            )
        for _, part in model.parts():
            if isinstance(part, Mamba2) and part.groups > 1 and part.groups % layout.tp:
                yield f"{self.name} needs --tp to divide the {part.groups} Mamba groups; lower it"
        if layout.tp % self.dcp:
            yield f"--dcp {self.dcp} uses the GPUs of --tp, so it must divide {layout.tp}"

    def _draft_obstacles(self, deployment: Deployment) -> Iterator[str]:
        if not self.speculation:
            return
        (method, draft), model = self.speculation.draft, deployment.target.model
        if method == "mtp" and not drafts.has_mtp(model):
            yield f"{model.name} has no MTP layers; use --speculative eagle, ngram or a draft model"
        tp = deployment.layout.tp
        if draft and not divides(deployment.models[-1].inventory, Layout(tp)):
            yield f"the draft, {draft.name}, does not divide across --tp {tp}; choose another"
