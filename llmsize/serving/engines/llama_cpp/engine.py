"""llama.cpp's formats, limits and memory budget, with flash attention on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Placement, Share
from llmsize.serving.engines.base import Allocation, Engine, Paging
from llmsize.serving.engines.constants import Efficiency, fitted_efficiency
from llmsize.serving.engines.llama_cpp import caches, launch, limits, placement
from llmsize.serving.engines.llama_cpp.buffers import ComputeBuffers
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.serving.engines.llama_cpp.offload_search import OffloadSearch
from llmsize.serving.engines.llama_cpp.options import MAY_USE_RAM, PLACING, LlamaCppOptions
from llmsize.serving.engines.llama_cpp.placement import Offload, OffloadedPlacement
from llmsize.serving.memory import MemoryUse
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions, storage_for
from llmsize.storage.gguf_rules import MIXES
from llmsize.storage.gguf_tensors import ships_mxfp4
from llmsize.storage.storage import Storage
from llmsize.units import GIB, plural, round_up


class LlamaCpp(Engine):
    name = label = "llama.cpp"
    options_type = LlamaCppOptions
    smaller_kv_dtype = "q8_0"
    smaller_quants = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q3_K_M", "Q2_K")
    usual_quant = "Q4_K_M"
    gpu_counts = (1, 2, 3, 4, 5, 6, 7)
    overlaps_stages = False
    can_offload = True

    def __init__(
        self, release: str, options: LlamaCppOptions, chosen: Offload | None = None
    ) -> None:
        """`chosen` is a placement of `--offload auto`, which stands in for the options' own."""
        if release:
            raise ValueError("llama.cpp is modelled at one build; leave out the @")
        self.constants, self.options, self.chosen = llama_cpp_constants(), options, chosen
        self.sequence_limit = self.concurrency_limit = self.constants.max_sequences
        self.micro_batch = options.ubatch_size or self.constants.micro_batch

    def storage(self, model: Model, options: WeightFormatOptions, gpus: Sequence[Gpu]) -> Storage:
        dtype, quant = options.dtype, options.quant
        if quant in MIXES or (model.origin.file_bytes and not (quant or dtype)):
            return storage_for(model, None, quant)  # A mix sets every tensor's type.
        if quant not in (None, "none", "mxfp4"):
            raise LlmsizeError(
                f"--quant: llama.cpp reads GGUF mixes, not {quant}; try Q8_0 or Q4_K_M"
            )
        if dtype == "fp32":
            return storage_for(model, quant="F32")
        keeps_mxfp4 = quant == "mxfp4" or (ships_mxfp4(model) and not (quant or dtype))
        return storage_for(model, quant="MXFP4_MOE" if keeps_mxfp4 else "F16")

    def inventory(self, storage: Storage) -> Inventory:
        return caches.cache_rules(storage).inventory()

    def cache_formats(
        self, storage: Storage, options: CacheDtypeOptions, gpus: Sequence[Gpu]
    ) -> CacheFormats:
        if options.kv_dtype in ("fp8", "int8"):
            raise LlmsizeError(f"--kv-dtype: llama.cpp has no {options.kv_dtype} cache; use q8_0")
        if options.state_dtype not in (None, "fp32", storage.model.settings.state_dtype):
            raise LlmsizeError("--state-dtype: llama.cpp keeps state in fp32; leave it out")
        return CacheFormats(options.kv_dtype or "fp16", "fp32")

    def planned(self, deployment: Deployment, workload: Workload) -> Deployment:
        if not (self.options.offload and deployment.gpus):
            return deployment

        def placed(offload: Offload) -> Deployment:
            return replace(deployment, engine=LlamaCpp("", self.options, offload))

        kept = LlamaCppOptions.model_construct(no_kv_offload=self.options.no_kv_offload)
        start = placement.resolve_offload(deployment, kept)
        return OffloadSearch(placed, start, workload, self.micro_batch).quickest()

    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        if (tp := deployment.layout.tp) > 1:
            yield f"llama.cpp splits a model by layers; use --pp {tp} in place of --tp"
        if deployment.layout.ep > 1:
            yield "llama.cpp has no expert parallelism; leave that out, and split layers with --pp"
        for gpu in deployment.gpus:
            if gpu.kind == "tpu":
                yield f"llama.cpp does not run on {gpu.id}; use --engine vllm"
        if deployment.layout.dp > 1 and (flags := self.options.flags_among(MAY_USE_RAM)):
            yield f"{flags[0]} is sized for one server, and replicas would share the RAM; use --pp"
        split: Sequence[float] | None = None
        if self.chosen:
            split = self.chosen.gpu_slots
        elif not self.options.offload:
            split = self.options.tensor_split
        if split and deployment.gpus and len(split) != len(deployment.gpus):
            yield (
                f"--tensor-split has {plural(len(split), 'share')} for "
                f"{plural(len(deployment.gpus), 'GPU')}; name each card, as in --gpu 2x3090"
            )

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        return limits.obstacles(deployment.target, len(deployment.gpus))

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        sequences = deployment.replica_batch(workload)
        yield from limits.setup_warnings(deployment.target, self._offload(deployment), sequences)
        if not deployment.gpus and (flags := self.options.flags_among(PLACING)):
            yield f"there is no GPU, so {' '.join(flags)} changes nothing"

    def model_warnings(self, storage: Storage) -> Iterator[str]:
        model = storage.model
        yield from limits.family_warnings(model)
        if (self.options.cpu_moe or self.options.n_cpu_moe) and not model.has_part(Moe):
            yield f"{model.name} has no experts to keep in RAM; --n-gpu-layers moves whole layers"

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        model, _, storage, _ = deployment.target
        yield f"For llama.cpp with flash attention, and {self._placement_words(deployment)}."
        if storage.label == "F16" and (shipped := model.settings.quantization):
            yield f"llama.cpp does not read {shipped[0].format}, so this is F16; see --quant."
        if self.chosen and deployment.runs_on != "gpu":
            yield "The longest context and most sequences are for this placement."
        yield from caches.cache_rules(storage).notes(self.name)
        yield from launch.notes(deployment, workload)

    def place(self, deployment: Deployment) -> Placement:
        return placement.place(deployment, self._offload(deployment))

    def offload_flags(self, deployment: Deployment) -> str:
        return " ".join(launch.offload_flags(deployment, self._offload(deployment)))

    def allocations(self, deployment: Deployment, workload: Workload) -> list[Allocation]:
        buffers, overhead = self._buffers(deployment, workload), self.constants.context_gib * GIB
        allocations = []
        for share, loaded_bytes in deployment.loaded_stages:
            buffer = buffers.on_gpu(share)
            budget = share.device.usable_bytes - loaded_bytes - buffer - overhead
            allocations.append(Allocation(buffer, overhead, budget))
        return allocations

    def host_buffers(self, deployment: Deployment, workload: Workload) -> tuple[Estimate, Estimate]:
        overhead = self.constants.host_overhead_gib * GIB
        return self._buffers(deployment, workload).on_host(), overhead

    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        sizes = (
            caches.sequence_bytes(one, workload.ctx, self.micro_batch) for one in share.holdings
        )
        return Paging(1, size) if (size := round(sum(sizes))) else None

    def efficiency(self, device: Device) -> Efficiency:
        if isinstance(device, Host):
            return fitted_efficiency("llama_cpp_cpu")
        if device.kind == "apple":
            return fitted_efficiency("llama_cpp_apple")
        if device.unified:
            return fitted_efficiency("llama_cpp_unified")
        has_hbm = (device.compute_capability or device.gfx_target) in self.constants.hbm_targets
        return fitted_efficiency("llama_cpp_hbm" if has_hbm else "llama_cpp_discrete")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        return self.micro_batch

    def command_line(self, deployment: Deployment, workload: Workload, use: MemoryUse) -> str:
        offload = self._offload(deployment)
        return launch.command_line(deployment, workload, offload, self.micro_batch, use.host)

    def _offload(self, deployment: Deployment) -> Offload:
        return self.chosen or placement.resolve_offload(deployment, self.options)

    def _buffers(self, deployment: Deployment, workload: Workload) -> ComputeBuffers:
        """A micro-batch is no longer than the whole context (src/llama-context.cpp)."""
        ctx = round_up(workload.ctx, self.constants.context_padding)
        micro_batch = min(self.micro_batch, ctx * deployment.replica_batch(workload))
        assert isinstance(deployment.placement, OffloadedPlacement)
        return ComputeBuffers(deployment, deployment.placement.offload, workload, micro_batch)

    def _placement_words(self, deployment: Deployment) -> str:
        offload, layers = self._offload(deployment), deployment.target.model.layers
        if not deployment.gpus:
            return "no GPU"
        in_ram = []
        if offload.host_slots:
            in_ram.append(f"{min(offload.host_slots, layers)} of {plural(layers, 'layer')}")
        if offload.cpu_moe_layers > offload.host_slots:
            experts = f"the experts of the first {offload.cpu_moe_layers}"
            in_ram.append(experts if in_ram else f"{experts} of {plural(layers, 'layer')}")
        if offload.is_cache_on_host:
            in_ram.append("the cache")
        return f"{' and '.join(in_ram)} in RAM" if in_ram else "every layer on the GPU"
