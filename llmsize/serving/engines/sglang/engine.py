"""SGLang's pool and its defaults, by release. It runs no profiling pass."""

from collections.abc import Iterator, Sequence
from math import ceil

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Share
from llmsize.serving.engines.base import Allocation, Paging, Tuning
from llmsize.serving.engines.constants import Efficiency, fitted_efficiency
from llmsize.serving.engines.gpu_server.engine import GpuServer
from llmsize.serving.engines.gpu_server.gates import attention_kinds, lack_bf16
from llmsize.serving.engines.gpu_server.launch import notes as launch_notes
from llmsize.serving.engines.gpu_server.releases import Version
from llmsize.serving.engines.sglang import fraction, launch
from llmsize.serving.engines.sglang.constants import CardDefaults, SglangConstants, sglang_constants
from llmsize.serving.engines.sglang.options import SglangOptions
from llmsize.serving.engines.sglang.pools import PoolRules, Pools, pools_of
from llmsize.serving.memory import MemoryUse
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.model import Model
from llmsize.units import GIB, MIB, ceil_div

_HOPPER, _BLACKWELL = (9, 0), (10, 0)
# What remedies try.
_HIGH_FRACTIONS = (0.85, 0.9, 0.93)
_SMALL_WINDOW_RATIOS = (0.4, 0.2, 0.1, 0.05)


class Sglang(GpuServer):
    name, key = "SGLang", "sglang"
    options_type = SglangOptions
    needs_room_for_context = False
    timed_parts = (*GpuServer.timed_parts, "mla")
    # Under attention DP, as in models/deepseek_v2.py.
    sharded_over_replicas = ("mlp", "shared_experts", "head")

    options: SglangOptions

    def __init__(self, release: str, options: SglangOptions) -> None:
        super().__init__(release, options)
        self.constants = sglang_constants()
        self.release = self.constants.release(self.version)

    @classmethod
    def releases(cls) -> SglangConstants:
        return sglang_constants()

    def usual_dtype(self, model: Model, gpus: Sequence[Gpu]) -> str:
        """As in `_get_and_verify_dtype` (configs/model_config.py)."""
        if lack_bf16(gpus):
            return "fp16"
        if model.dtype != "fp32":
            return model.dtype
        return "bf16" if (model.family or "").startswith("gemma") else "fp16"

    def packs_sparse_cache(self, generation: Version) -> bool:
        """As in arg_groups/overrides.py."""
        return generation >= _BLACKWELL

    def servers(self, deployment: Deployment) -> int:
        """`--dp-size` starts whole replicas, but only in one node and with no attention DP."""
        layout = deployment.layout
        is_in_one_node = layout.num_gpus <= deployment.gpus[0].node_gpus
        return 1 if is_in_one_node and layout.attention_dp == 1 else layout.servers

    def rank_groups(self, layout: Layout) -> tuple[int, ...]:
        """Its stages come first, and attention DP divides each (entrypoints/engine.py)."""
        return layout.tp, layout.tp * layout.attention_dp

    def replica_limit(self, deployment: Deployment) -> int | None:
        """The replicas of attention DP share `--max-running-requests` out."""
        if requests := self.options.max_running_requests:
            return max(1, requests // deployment.layout.attention_dp)
        return None

    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield from super().refusals(deployment, workload)
        for gpu in deployment.gpus:
            if gpu.kind == "tpu":
                yield f"SGLang on {gpu.id} is not modelled; use --engine vllm"
        limit, batch = self.replica_limit(deployment), deployment.replica_batch(workload)
        if limit and batch > limit:
            yield (
                f"--max-running-requests lets SGLang run {limit:,} sequences at once in a replica, "
                f"not {batch:,}; raise it, or lower --batch"
            )

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield from super().obstacles(deployment, workload)
        page = self._page_tokens(deployment.target.model)
        if (chunk := self.step_tokens(deployment, workload)) % page:  # validation_hook.py
            yield (
                f"SGLang needs its page of {page} tokens to divide a replica's prefill chunk of "
                f"{chunk:,}; change --chunked-prefill-size or --page-size"
            )

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield from super().warnings(deployment, workload)
        draft = self.speculation.draft.model if self.speculation else None
        if draft and draft.context and draft.context < workload.ctx:
            yield f"SGLang refuses a context past the draft's, which is {draft.context:,} tokens"

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        static = self._fraction(deployment, deployment.gpus[0])
        if not self.options.kv_cache_memory:
            yield f"{self.label} takes {static:.1%} of the free memory for weights and cache."
        yield "SGLang starts even if its pool is under the context, and then refuses long prompts."
        pools = [self._pools(deployment, one, workload) for one in deployment.placement.stages]
        if any(one.window or one.state_bytes for one in pools):
            yield "Its pool is in fixed shares, and the cache shown is the pool that this needs."
        yield from super().notes(deployment, workload)
        yield from launch_notes(deployment, "On the others, run it with their own --node-rank")

    def tunings(self, deployment: Deployment, workload: Workload) -> Iterator[Tuning]:
        for static in _HIGH_FRACTIONS:
            yield Tuning("change the pool's share", {"mem_fraction_static": static})
        if self._pools(deployment, deployment.placement.stages[0], workload).window:
            for ratio in _SMALL_WINDOW_RATIOS:
                yield Tuning("resize the window pool", {"swa_full_tokens_ratio": ratio})

    def allocations(self, deployment: Deployment, workload: Workload) -> list[Allocation]:
        return [
            self._allocation(deployment, share, workload, loaded_bytes)
            for share, loaded_bytes in deployment.loaded_stages
        ]

    def _allocation(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, loaded_bytes: float
    ) -> Allocation:
        """Activations and graphs must fit in what the pool leaves, or it runs out of memory."""
        gpu, tokens = share.device, self.step_tokens(deployment, workload)
        sequences = max(deployment.replica_batch(workload), self._graph_batch(deployment, gpu))
        sampler = self.constants.sampler_bytes * sequences
        activations = self.activation_peak_bytes(share, tokens, sampler)
        graphs = Estimate.exactly(0) if self.is_eager else self.constants.graphs_gib * GIB
        taken = self._taken_before_loading_bytes(deployment, gpu)
        free = gpu.usable_bytes - taken
        if given := self.options.kv_cache_memory:
            pool, left = Estimate.exactly(given), free - loaded_bytes - given
        else:
            static = self._fraction(deployment, gpu)
            pool, left = free * static - loaded_bytes, free * (1 - static)
        return Allocation(activations, taken + graphs, pool, left - activations - graphs)

    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        pagings = list(self._pools(deployment, share, workload).pagings(workload.ctx))
        return pagings[0]._replace(alternatives=tuple(pagings[1:])) if pagings else None

    def total_tokens(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, budget_bytes: float
    ) -> int | None:
        pools = self._pools(deployment, share, workload)
        return pools.tokens(budget_bytes) if pools.token_bytes else None

    def efficiency(self, device: Device) -> Efficiency:
        return fitted_efficiency("sglang")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        chunk_tokens = self._chunk_tokens(deployment.gpus[0])
        return ceil_div(chunk_tokens, deployment.layout.attention_dp)

    def command_line(self, deployment: Deployment, workload: Workload, use: MemoryUse) -> str:
        """It always gives the fraction, whose default changes from release to release."""
        gpu, fullest = deployment.gpus[0], use.fullest
        static = self._fraction(deployment, gpu)
        if pool_bytes := self.options.kv_cache_memory:
            free = gpu.usable_bytes - self._taken_before_loading_bytes(deployment, gpu)
            static = min(1, ceil(1000 * (pool_bytes + fullest.weights_bytes) / free.value) / 1000)
        options = self.options.changed(mem_fraction_static=static)
        if (batch := deployment.replica_batch(workload)) > self.default_sequences(deployment):
            requests = options.max_running_requests or batch * deployment.layout.attention_dp
            options = options.changed(max_running_requests=requests)
        usual_kv_dtype = self.usual_kv_dtype(deployment.target.storage, deployment.gpus)
        return launch.command_line(deployment, workload.ctx, options, self.release, usual_kv_dtype)

    def _pools(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Pools:
        model, options = deployment.target.model, self.options
        limit, batch = self.replica_limit(deployment), deployment.replica_batch(workload)
        rules = PoolRules(
            page_tokens=self._page_tokens(model),
            chunk_tokens=self.step_tokens(deployment, workload),
            window_ratio=self._window_ratio(model, deployment.gpus[0]),
            state_ratio=self.constants.state_ratio,
            states=self._states_per_sequence(deployment),
            fixed_states=limit if options.no_prefix_caching else None,
            draft_states=self.draft_tokens + 1 if self.speculation else 0,
            requests=limit or max(batch, self.default_sequences(deployment)),
            dcp=self.dcp,
        )
        return pools_of(share.holdings, rules)

    def _page_tokens(self, model: Model) -> int:
        return self.options.page_size or _usual_page_tokens(model)

    def _window_ratio(self, model: Model, gpu: Gpu) -> float | None:
        if model.family in self.release.one_pool_families:
            return None
        if model.family in self.release.one_pool_on_hopper and gpu.capability == _HOPPER:
            return None
        usual = self.constants.window_ratio
        if model.has_part(CompressedAttention):
            usual = self.constants.compressed_window_ratio
        return self.options.swa_full_tokens_ratio or usual

    def _states_per_sequence(self, deployment: Deployment) -> int:
        """The radix cache keeps copies: more with `extra_buffer`, which PP turns off."""
        if self.options.no_prefix_caching:
            return 1
        family = deployment.target.model.family
        return 3 if family in self.constants.no_buffer_families or deployment.layout.pp > 1 else 5

    def default_sequences(self, deployment: Deployment) -> int:
        """The fewest that one replica runs at once without `--max-running-requests`."""
        if deployment.target.model.has_part(CompressedAttention):
            return self.constants.compressed_requests // deployment.layout.attention_dp
        if self.speculation:
            return self.constants.speculating_requests // deployment.layout.attention_dp
        return self.constants.fewest_requests

    def _fraction(self, deployment: Deployment, gpu: Gpu) -> float:
        if self.options.mem_fraction_static:
            return self.options.mem_fraction_static
        model, card_mib = deployment.target.model, gpu.usable_bytes.value / MIB
        chunk_tokens, graph_batch = self._chunk_tokens(gpu), self._graph_batch(deployment, gpu)
        reserve = fraction.reserve_mib(
            model, deployment.layout, card_mib, chunk_tokens, graph_batch
        )
        vision = 1 if self.options.language_model_only else fraction.vision_factor(model)
        return max(0.001, round((card_mib - reserve) / card_mib * vision, 3))

    def _card_defaults(self, gpu: Gpu) -> CardDefaults:
        size_gib = gpu.usable_bytes.value / GIB
        return next(row for row in self.release.cards if size_gib >= row.min_gib)

    def _chunk_tokens(self, gpu: Gpu) -> int:
        return self.options.chunked_prefill_size or self._card_defaults(gpu).chunk_tokens

    def _graph_batch(self, deployment: Deployment, gpu: Gpu) -> int:
        if self.is_eager:
            return 0
        if (limit := self.replica_limit(deployment)) and self.release.has_attn_dp_size:
            return limit
        narrow, wide = self._card_defaults(gpu).graph_batch
        return wide if deployment.layout.tp * deployment.layout.attention_dp >= 4 else narrow

    def _taken_before_loading_bytes(self, deployment: Deployment, gpu: Gpu) -> Estimate:
        """By the CUDA context, and by NCCL's communicators."""
        gib = self.constants.context_gib
        if deployment.shares_layers:
            is_fast = (gpu.interconnect_gb_s or 0) >= self.constants.fast_link_gb_s
            slow_gib = self.constants.slow_link_tensor_parallel_gib
            gib += self.constants.tensor_parallel_gib if is_fast else slow_gib
        return gib * GIB


def _usual_page_tokens(model: Model) -> int:
    """The sparse attention kernels need pages (arg_groups/model_overrides/)."""
    kinds = set(attention_kinds(model))
    if "compressed" in kinds:
        return 256
    return 64 if "sparse latent" in kinds else 1
