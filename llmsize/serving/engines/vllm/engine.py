"""vLLM's memory budget and scheduler limits, by release."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import TORCH_DTYPE_NAMES, CacheDtypeOptions
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import divides, even_stages
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Placement, Share
from llmsize.serving.engines.base import Allocation, Engine, Paging
from llmsize.serving.engines.constants import Efficiency, fitted_efficiency
from llmsize.serving.engines.mlx.checkpoints import is_mlx_checkpoint
from llmsize.serving.engines.vllm import footprint, launch
from llmsize.serving.engines.vllm.constants import (
    SchedulerDefaults,
    Version,
    format_version,
    parse_version,
    vllm_constants,
)
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.serving.engines.vllm.paging import PagingRules, vllm_paging
from llmsize.serving.memory import MemoryUse
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.model import Model
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.storage.choice import WeightFormatOptions, loaded_dtype, storage_for
from llmsize.storage.storage import Storage
from llmsize.units import GIB


class Vllm(Engine):
    name = "vLLM"
    options_type = VllmOptions
    smaller_kv_dtype = "fp8"
    smaller_quants = ("fp8", "awq")
    usual_quant = "fp8"
    gpu_counts = (1, 2, 4)
    overlaps_stages = True

    def __init__(self, release: str, options: VllmOptions) -> None:
        self.constants, self.options = vllm_constants(), options
        self.version = self._known_version(release) if release else self.constants.latest
        self.release = self.constants.release(self.version)
        self.label = f"vllm@{format_version(self.version)}"
        self.utilization = options.gpu_memory_utilization or self.release.utilization
        # Each running sequence has at least one token in every step.
        self.sequence_limit = options.max_num_seqs or options.max_num_batched_tokens
        # With --max-num-seqs, the figure is the cache's capacity, as in vLLM's own log.
        self.concurrency_limit = None if options.max_num_seqs else options.max_num_batched_tokens

    def storage(self, model: Model, options: WeightFormatOptions) -> Storage:
        loaded = model.with_settings(dtype=loaded_dtype(model))
        return storage_for(loaded, options.dtype, options.quant)

    def cache_formats(self, storage: Storage, options: CacheDtypeOptions) -> CacheFormats:
        settings = storage.model.settings
        state_dtype = options.state_dtype or settings.state_dtype
        if state_dtype not in TORCH_DTYPE_NAMES:
            raise LlmsizeError("--state-dtype: vLLM keeps state in fp32, bf16 or fp16")
        if options.kv_dtype not in (None, "bf16", "fp16", "fp8", storage.dtype):
            raise LlmsizeError(
                f"--kv-dtype: vLLM has no {options.kv_dtype} cache; use fp8, or --engine llama.cpp"
            )
        return CacheFormats(options.kv_dtype or settings.kv_dtype or storage.dtype, state_dtype)

    def usual_layout(self, inventory: Inventory, gpus: tuple[Gpu, ...]) -> Layout:
        """Tensor parallelism, unless the cards differ or the heads do not divide across them."""
        count = len(gpus)
        if len({gpu.id for gpu in gpus}) > 1:
            return Layout(pp=count)
        layouts = (Layout(tp, count // tp) for tp in (8, 4, 2) if count % tp == 0)
        return next((one for one in layouts if divides(inventory, one)), Layout(pp=count))

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        if not deployment.gpus:
            yield "vLLM on a CPU is not modelled; use --engine llama.cpp"
        if len({gpu.kind for gpu in deployment.gpus}) > 1:
            yield "vLLM is built for one make of GPU; name one, or use --engine llama.cpp"
        for gpu in deployment.gpus:
            if gpu.kind == "apple":
                yield f"vLLM does not run on {gpu.id}; use --engine llama.cpp"
        storage = deployment.target.storage
        if storage.dtype == "fp32" and storage.label != "fp32":
            yield "vLLM runs quantized weights in 16 bits; leave out --dtype"
        sequences, tokens = self.options.max_num_seqs, self.options.max_num_batched_tokens
        if sequences and tokens and sequences > tokens:
            yield f"--max-num-seqs is above the {tokens:,} of --max-num-batched-tokens; lower it"
        batch = deployment.replica_batch(workload)
        if self.sequence_limit and batch > self.sequence_limit:
            flag = "--max-num-seqs" if sequences else "--max-num-batched-tokens"
            yield (
                f"{flag} lets vLLM run {self.sequence_limit:,} sequences at once, not {batch:,}; "
                "raise it, or lower --batch"
            )

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        return launch.warnings(deployment)

    def model_warnings(self, storage: Storage) -> Iterator[str]:
        if storage.label == "mlx" or (storage.is_shipped and is_mlx_checkpoint(storage.model)):
            yield "vLLM does not read MLX weights; use another format, or a Mac"

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        tokens = self.step_tokens(deployment, workload)
        sequences = self._max_num_seqs(deployment, workload)
        share = f"{self.utilization:.0%} of the GPU"
        if self.release.margin and self.utilization == 1:
            share = "all but a margin"
        steps = f"{tokens:,} tokens and {sequences:,} sequences"
        yield f"{self.label} takes {share}, for steps of {steps}."
        if self.version > self.constants.logged_until:
            logged = format_version(self.constants.logged_until)
            yield f"Overhead after vLLM {logged} is read from its code, and no log confirms it."
        if deployment.target.model.has_part(CompressedAttention):
            yield "vLLM's padding and packing of compressed attention's pages are not modelled."
        yield from launch.notes(deployment)

    def place(self, deployment: Deployment) -> Placement:
        """The layers are split as in `get_pp_indices` (distributed/utils.py)."""
        stages = even_stages(deployment.target.model.layers, deployment.layout.pp)
        shares = deployment.sharded(stages, self.constants.vocabulary_multiple)
        return Placement(shares, Share(deployment.host, ()))

    def loaded_bytes(self, deployment: Deployment, share: Share[Gpu]) -> float:
        tp, padding = deployment.layout.tp, self.constants.mxfp4_padding
        return sum(footprint.loaded_bytes(holding, tp, padding) for holding in share.holdings)

    def allocation(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, loaded_bytes: float
    ) -> Allocation:
        """As in `determine_available_memory` (v1/worker/gpu_worker.py)."""
        gpu = share.device
        activations = self._activation_peak_bytes(deployment, share, workload)
        overhead = self._overhead_gib(gpu, deployment.layout.tp) * GIB
        used = activations + overhead + loaded_bytes
        if fixed_budget := self.options.kv_cache_memory:
            unclaimed = gpu.usable_bytes - used - fixed_budget
            return Allocation(activations, overhead, Estimate.exactly(fixed_budget), unclaimed)
        limit = gpu.usable_bytes * self.utilization
        if (margin := self.release.margin) and self.utilization == 1:
            floor = GIB * (margin.amd_floor_gib if gpu.kind == "amd" else margin.floor_gib)
            limit -= activations.map(lambda peak: max(floor, margin.activation_share * peak))
        return Allocation(activations, overhead, limit - used)

    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        rules = PagingRules(
            block_tokens=self.release.block_tokens,
            tokens_in_flight=self.step_tokens(deployment, workload)
            * self.release.batches_in_flight,
            prefix_caching=not self.options.no_prefix_caching,
        )
        return vllm_paging(share.holdings, workload.ctx, rules)

    def efficiency(self, device: Device) -> Efficiency:
        return fitted_efficiency("vllm")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        """`max_num_batched_tokens`. vLLM does not start with fewer than `max_num_seqs`."""
        default = self._scheduler_defaults(deployment).batched_tokens
        sequences = self._max_num_seqs(deployment, workload)
        return self.options.max_num_batched_tokens or max(default, sequences)

    def command_line(self, deployment: Deployment, workload: Workload, use: MemoryUse) -> str:
        """It names each limit that was sized at other than vLLM's default."""
        defaults = self._scheduler_defaults(deployment)
        sequences = self._max_num_seqs(deployment, workload)
        tokens = self.step_tokens(deployment, workload)
        blocks = (memory.fewest_kv_blocks for memory in use.gpus)
        kv_blocks = min((count for count in blocks if count is not None), default=None)
        if kv_blocks and deployment.target.model.has_part(AnyRecurrent):
            # A hybrid does not start unless every sequence could get a block.
            sequences = min(sequences, max(kv_blocks, deployment.replica_batch(workload)))
        options = self.options
        if sequences != defaults.sequences:
            options = options.changed(max_num_seqs=sequences)
        if tokens != defaults.batched_tokens:
            options = options.changed(max_num_batched_tokens=tokens)
        return launch.command_line(deployment, workload.ctx, options)

    def _known_version(self, text: str) -> Version:
        oldest, latest = min(self.constants.releases), self.constants.latest
        with suppress(ValueError):
            if oldest <= (version := parse_version(text)) <= latest:
                return version
        known = f"{format_version(oldest)} to {format_version(latest)}"
        raise ValueError(f"vLLM {quoted(text)} is not known; choose from {known}")

    def _scheduler_defaults(self, deployment: Deployment) -> SchedulerDefaults:
        """As in `get_batch_defaults` (engine/arg_utils.py), which looks at the first GPU."""
        gpu = deployment.gpus[0]
        return next(
            row
            for row in self.constants.scheduler
            if gpu.usable_bytes.value >= row.min_gib * GIB
            and self.version >= row.since
            and not gpu.id.startswith(row.unless)
        )

    def _max_num_seqs(self, deployment: Deployment, workload: Workload) -> int:
        """Unless it is given, it rises from vLLM's default to the batch."""
        if self.options.max_num_seqs:
            return self.options.max_num_seqs
        default = self._scheduler_defaults(deployment).sequences
        wanted = max(default, deployment.replica_batch(workload))
        return min(wanted, self.sequence_limit or wanted)

    def _activation_peak_bytes(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload
    ) -> Estimate:
        """The models run one after another, so the largest peak counts."""
        tokens = self.step_tokens(deployment, workload)
        sampler = self.release.sampler_bytes * self._max_num_seqs(deployment, workload)
        peaks = (footprint.activation_peak_bytes(one, tokens, sampler) for one in share.holdings)
        return reduce(Estimate.at_least, peaks)

    def _overhead_gib(self, gpu: Gpu, tp: int) -> Estimate:
        """Memory outside torch's allocator, CUDA graphs, and NCCL's buffers."""
        overhead = self.constants.non_torch_gib + self.release.graphs_gib
        if tp > 1 and (gpu.interconnect_gb_s or 0) >= self.constants.fast_link_gb_s:
            overhead += self.release.tensor_parallel_gib
        elif tp > 1:
            overhead += self.constants.slow_link_tensor_parallel_gib
        if self.utilization == 1:
            overhead += self.constants.context_gib
        return overhead
