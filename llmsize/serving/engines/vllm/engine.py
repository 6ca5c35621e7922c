"""vLLM's memory budget and scheduler limits, by release."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Share
from llmsize.serving.engines.base import Allocation, Paging, Tuning
from llmsize.serving.engines.constants import Efficiency, fitted_efficiency
from llmsize.serving.engines.gpu_server.engine import GpuServer
from llmsize.serving.engines.gpu_server.entries import compressed_parts, layer_kinds
from llmsize.serving.engines.gpu_server.gates import lack_bf16
from llmsize.serving.engines.gpu_server.releases import Version, format_version
from llmsize.serving.engines.vllm import launch, limits
from llmsize.serving.engines.vllm.compressed_paging import compressed_paging
from llmsize.serving.engines.vllm.constants import SchedulerDefaults, VllmConstants, vllm_constants
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.serving.engines.vllm.paging import PagingRules, vllm_paging
from llmsize.serving.memory import MemoryUse, memory_use
from llmsize.specs.attention import AnyAttention, CompressedAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.storage.choice import loaded_dtype
from llmsize.units import GIB, ceil_div

_CONSUMER_BLACKWELL = 12
# What remedies try. Past this utilization, CUDA's own memory leaves too little for a start.
_HIGH_UTILIZATION = 0.95
_FEW_BATCHED_TOKENS = 2048


class Vllm(GpuServer):
    name, key = "vLLM", "vllm"
    options_type = VllmOptions
    takes_uneven_experts = True

    options: VllmOptions

    def __init__(self, release: str, options: VllmOptions) -> None:
        super().__init__(release, options)
        self.constants = vllm_constants()
        self.release = self.constants.release(self.version)
        # Each running sequence has at least one token in every step.
        self.sequence_limit = options.max_num_seqs or options.max_num_batched_tokens
        # With --max-num-seqs, the figure is the cache's capacity, as in vLLM's own log.
        self.concurrency_limit = None if options.max_num_seqs else options.max_num_batched_tokens

    @classmethod
    def releases(cls) -> VllmConstants:
        return vllm_constants()

    def usual_dtype(self, model: Model, gpus: Sequence[Gpu]) -> str:
        """As in `_resolve_auto_dtype` (config/model.py)."""
        is_barred_from_fp16 = model.family in self.constants.fp32_without_bf16
        if lack_bf16(gpus):
            return "fp32" if is_barred_from_fp16 else "fp16"
        return "bf16" if is_barred_from_fp16 else loaded_dtype(model)

    def packs_sparse_cache(self, generation: Version) -> bool:
        """As in layers/attention/mla_attention.py."""
        return generation[0] == _CONSUMER_BLACKWELL

    def usual_servers(self, layout: Layout) -> int:
        """`--data-parallel-size` makes one, which cuts each expert over all its GPUs."""
        return super().usual_servers(layout) if layout.ep > 1 else 1

    def servers(self, deployment: Deployment) -> int:
        """A dense model's replicas run apart, where one server would need more nodes than they."""
        layout = deployment.layout
        if layout.attention_dp > 1 and not deployment.target.model.has_part(Moe):
            gpus = layout.num_gpus // layout.servers
            if deployment.nodes_for(gpus) > ceil_div(gpus, deployment.gpus[0].node_gpus):
                return layout.dp
        return layout.servers

    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield from super().refusals(deployment, workload)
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

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield from super().obstacles(deployment, workload)
        yield from limits.obstacles(deployment, self.options)
        if self.obstacle_fix(deployment, workload):
            yield (
                f"vLLM needs a cache block for each of the {self.options.max_num_seqs:,} sequences "
                "of --max-num-seqs, and has fewer; lower it"
            )

    def obstacle_fix(self, deployment: Deployment, workload: Workload) -> Mapping[str, object]:
        """A lower `max_num_seqs`, where the cache has fewer blocks of recurrent state than that.

        vLLM checks this before it captures CUDA graphs.
        """
        given = self.options.max_num_seqs
        is_checked = self.release.checks_state_blocks and not self.is_eager
        if not (given and is_checked and deployment.target.model.has_part(AnyRecurrent)):
            return {}
        use = memory_use(deployment, workload)
        blocks = _fewest_blocks((memory.allocation, memory.paging) for memory in use.gpus)
        if not use.fits or blocks.value >= given:
            return {}
        return {"max_num_seqs": max(int(blocks.low), deployment.replica_batch(workload))}

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        model, gpu = deployment.target.model, deployment.gpus[0]
        tokens = self.step_tokens(deployment, workload)
        sequences = self._started_num_seqs(deployment, workload)
        share = f"{self.utilization(gpu):.0%} of the GPU"
        if self.release.margin and self.utilization(gpu) == 1:
            share = "the whole GPU but a safety margin"
        steps = f"{tokens:,} tokens and {sequences:,} sequences"
        yield f"{self.label} takes {share}, and runs steps of up to {steps}."
        if self.version > self.constants.logged_until:
            logged = format_version(self.constants.logged_until)
            yield f"Overhead after vLLM {logged} is read from its code, and no log confirms it."
        if model.has_part(CompressedAttention):
            yield "Each sequence reserves room for a step's tokens; see --max-num-batched-tokens."
        if model.has_part(Moe) and deployment.layout.expert_tp > deployment.layout.tp:
            yield "The replicas are one server, and share each expert; see --servers."
        yield from super().notes(deployment, workload)
        yield from launch.notes(deployment, self.release)

    def tunings(self, deployment: Deployment, workload: Workload) -> Iterator[Tuning]:
        gpu, batch = deployment.gpus[0], deployment.replica_batch(workload)
        if self.utilization(gpu) < _HIGH_UTILIZATION and not gpu.unified:
            yield Tuning("use more of the GPU", {"gpu_memory_utilization": _HIGH_UTILIZATION})
        if batch <= _FEW_BATCHED_TOKENS < self.step_tokens(deployment, workload):
            yield Tuning("take smaller steps", {"max_num_batched_tokens": _FEW_BATCHED_TOKENS})
        if not self.is_eager:
            yield Tuning("do without CUDA graphs", {"enforce_eager": True})

    def utilization(self, gpu: Gpu) -> float:
        """All of the memory is the default only where a margin is kept (config/vllm.py)."""
        if self.options.gpu_memory_utilization:
            return self.options.gpu_memory_utilization
        if self.release.margin and gpu.unified:
            return self.constants.unified_utilization
        if self.release.margin and gpu.kind not in ("nvidia", "amd"):
            return self.constants.other_makes_utilization
        return self.release.utilization

    def allocations(self, deployment: Deployment, workload: Workload) -> list[Allocation]:
        return self._allocations(deployment, workload, self._started_num_seqs(deployment, workload))

    def _allocations(
        self, deployment: Deployment, workload: Workload, max_num_seqs: int
    ) -> list[Allocation]:
        tokens = self.step_tokens(deployment, workload)
        sampler_bytes = self.release.sampler_bytes * max_num_seqs
        has_peers = deployment.shares_layers
        allocations = []
        for share, loaded_bytes in deployment.loaded_stages:
            activations = self.activation_peak_bytes(share, tokens, sampler_bytes)
            overhead = self._overhead_gib(share.device, has_peers) * GIB
            allocations.append(self._allocation(share.device, loaded_bytes, activations, overhead))
        return allocations

    def _allocation(
        self, gpu: Gpu, loaded_bytes: float, activations: Estimate, overhead: Estimate
    ) -> Allocation:
        """As in `determine_available_memory` (v1/worker/gpu_worker.py)."""
        used = activations + overhead + loaded_bytes
        if fixed_budget := self.options.kv_cache_memory:
            unclaimed = gpu.usable_bytes - used - fixed_budget
            return Allocation(activations, overhead, Estimate.exactly(fixed_budget), unclaimed)
        limit = gpu.usable_bytes * self.utilization(gpu)
        if (margin := self.release.margin) and self.utilization(gpu) == 1:
            floor = GIB * (margin.amd_floor_gib if gpu.kind == "amd" else margin.floor_gib)
            limit -= activations.map(lambda peak: max(floor, margin.activation_share * peak))
        return Allocation(activations, overhead, limit - used)

    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        if not share.holdings:
            return None
        layout, served = deployment.layout, deployment.target
        batches = layout.pp + 1 if self.release.counts_batches_in_flight else 1
        states = 2 if self._caches_prefixes(served.model) else 1
        rules = PagingRules(
            block_tokens=self.release.block_tokens,
            tokens_in_flight=self.step_tokens(deployment, workload) * batches,
            states=states + self.draft_tokens,
            dcp=self.dcp,
        )
        if parts := compressed_parts(share.holdings):
            packs, kv_dtype = self.release.packs_compressed_groups, served.cache.kv_dtype
            return compressed_paging(parts, kv_dtype, workload.ctx, rules, packs_groups=packs)
        kinds = whole_model = layer_kinds(share.holdings, self.draft_tokens)
        if layout.pp > 1:
            holdings = tuple(one for stage in deployment.placement.stages for one in stage.holdings)
            whole_model = layer_kinds(holdings, self.draft_tokens)
        return vllm_paging(kinds, whole_model, workload.ctx, rules)

    def efficiency(self, device: Device) -> Efficiency:
        return fitted_efficiency("vllm")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        """`max_num_batched_tokens`. vLLM does not start with fewer than `max_num_seqs`."""
        default = self._scheduler_defaults(deployment).batched_tokens
        sequences = self._max_num_seqs(deployment, workload)
        return self.options.max_num_batched_tokens or max(default, sequences)

    def command_line(self, deployment: Deployment, workload: Workload, use: MemoryUse) -> str:
        """It names each limit that was sized at other than vLLM's default."""
        defaults, gpu = self._scheduler_defaults(deployment), deployment.gpus[0]
        sequences = self._started_num_seqs(deployment, workload)
        tokens = self.step_tokens(deployment, workload)
        options = self.options
        if sequences != defaults.sequences or deployment.target.model.has_part(AnyRecurrent):
            options = options.changed(max_num_seqs=sequences)
        if tokens != defaults.batched_tokens:
            options = options.changed(max_num_batched_tokens=tokens)
        if gpu.unified:
            options = options.changed(gpu_memory_utilization=self.utilization(gpu))
        return launch.command_line(deployment, workload.ctx, options, self.release)

    def _caches_prefixes(self, model: Model) -> bool:
        """For a model with recurrent layers, as in `is_prefix_caching_supported`."""
        if self.options.no_prefix_caching or self.options.enable_prefix_caching:
            return not self.options.no_prefix_caching
        return self.release.caches_hybrid_prefixes and model.has_part(AnyAttention)

    def _scheduler_defaults(self, deployment: Deployment) -> SchedulerDefaults:
        """vLLM looks only at the first GPU."""
        return self.constants.scheduler_defaults(deployment.gpus[0], self.version)

    def default_sequences(self, deployment: Deployment) -> int:
        return self._scheduler_defaults(deployment).sequences

    def _max_num_seqs(self, deployment: Deployment, workload: Workload) -> int:
        """Unless it is given, it rises from vLLM's default to the batch."""
        if self.options.max_num_seqs:
            return self.options.max_num_seqs
        wanted = max(self.default_sequences(deployment), deployment.replica_batch(workload))
        return min(wanted, self.sequence_limit or wanted)

    def _started_num_seqs(self, deployment: Deployment, workload: Workload) -> int:
        """The `max_num_seqs` of the launch line.

        A recurrent model needs a cache block for each sequence. So unless the limit is given, it is
        lowered to the blocks that the cache is sure to have, though not below the batch.
        """
        wanted, batch = self._max_num_seqs(deployment, workload), deployment.replica_batch(workload)
        may_be_lowered = wanted > batch and not self.options.max_num_seqs
        if not (may_be_lowered and deployment.target.model.has_part(AnyRecurrent)):
            return wanted
        allocations = self._allocations(deployment, workload, wanted)
        pagings = (self.paging(deployment, one, workload) for one in deployment.placement.stages)
        blocks = _fewest_blocks(zip(allocations, pagings, strict=True))
        return int(min(wanted, max(blocks.low, batch)))

    def _overhead_gib(self, gpu: Gpu, has_peers: bool) -> Estimate:
        """Memory outside torch's allocator, CUDA graphs, and NCCL's buffers."""
        overhead = self.constants.non_torch_gib
        if not self.is_eager:
            overhead += self.release.graphs_gib
        if has_peers and (gpu.interconnect_gb_s or 0) >= self.constants.fast_link_gb_s:
            overhead += self.release.tensor_parallel_gib
        elif has_peers:
            overhead += self.constants.slow_link_tensor_parallel_gib
        if self.utilization(gpu) == 1:
            overhead += self.constants.context_gib
        return overhead


def _fewest_blocks(stages: Iterable[tuple[Allocation, Paging | None]]) -> Estimate:
    """The cache blocks of the stage that has the fewest. Infinite where none has a cache."""
    fewest = Estimate.exactly(inf)
    for allocation, paging in stages:
        if paging:
            fewest = fewest.at_most(allocation.kv_budget_bytes.map(paging.blocks_in))
    return fewest
