"""Finding the fewest GPUs that serve a workload, and how to arrange them."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import USUAL_NODE_GPUS, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.hardware.machine import Machine
from llmsize.hardware.sharding import divides, shard
from llmsize.inventory.records import Inventory
from llmsize.serving.deployment import Deployment, Holding, Share
from llmsize.serving.memory import memory_use
from llmsize.serving.request import ServingOptions
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.units import ceil_div

MOST_GPUS = 64
MOST_STAGES = 8
TENSOR_DEGREES = (1, 2, 4, 8)

# GPUs with links this fast are sold in servers that have a fast network too.
_CLUSTER_LINK_GB_S = 200


def most_gpus(gpu: Gpu) -> int:
    """The most to try for one model. Cards that are not sold in servers stop at one machine."""
    if gpu.unified:  # That is a whole computer, not a card to add.
        return 1
    return MOST_GPUS if gpu.gpus_per_node else USUAL_NODE_GPUS


def most_server_gpus(gpu: Gpu) -> int:
    """The most to spread one copy of a model over: one node, unless the network is made for it."""
    is_for_clusters = gpu.network_gb_s or (gpu.interconnect_gb_s or 0) >= _CLUSTER_LINK_GB_S
    return MOST_GPUS if gpu.gpus_per_node and is_for_clusters else gpu.node_gpus


class LayoutSearch:
    """Placing a model is the slow step, so a layout that cannot fit is ruled out before that."""

    def __init__(self, deployment: Deployment, workload: Workload) -> None:
        self.deployment, self.workload = deployment, workload
        self._has_experts = deployment.target.model.has_part(Moe)
        # Compressed attention's kinds of block share pages, so apart they would take more.
        self._has_shared_pages = deployment.target.model.has_part(CompressedAttention)
        self._single_stage = cache(self._find_single_stage)
        self._least_weights_bytes = cache(self._find_least_weights_bytes)
        self._sequence_bytes: dict[tuple[str, int, int], float] = {}

    def fewest_gpus(self, gpu: Gpu, more_than: int = 0) -> Deployment | None:
        whole_nodes = range(USUAL_NODE_GPUS, MOST_GPUS + 1, USUAL_NODE_GPUS)
        counts = (*self.deployment.engine.gpu_counts, *whole_nodes)
        found = (self.layout_on(gpu, one) for one in counts if more_than < one <= most_gpus(gpu))
        return next(filter(None, found), None)

    def layout_on(self, gpu: Gpu, count: int) -> Deployment | None:
        """Of the layouts that fit on that many, the simplest that is not tight, if there is one."""
        tight = None
        for layout in self._layouts(gpu, count):
            if not (trial := self.candidate(gpu, layout, self.workload)):
                continue
            use = memory_use(trial, self.workload)
            if use.verdict == "fits":
                return trial
            if use.fits:
                tight = tight or trial
        return tight

    def candidate(self, gpu: Gpu, layout: Layout, workload: Workload) -> Deployment | None:
        """A deployment worth sizing. None if it is plainly too big, or the engine may refuse it."""
        engine, trial = self.deployment.engine, self.deployment.on(gpu, layout)
        # An engine may be unable even to place a layout that it refuses.
        if any(engine.refusals(trial, workload)) or not self._may_fit(gpu, layout, workload.batch):
            return None
        if any(engine.obstacles(trial, workload)) or any(engine.warnings(trial, workload)):
            return None
        return trial

    def in_usual_servers(self, layout: Layout) -> Layout:
        """Replicas share experts only where expert parallelism spans them."""
        if self._has_experts:
            return layout._replace(attention_dp=max(1, layout.ep // layout.tp))
        servers = self.deployment.engine.usual_servers(layout)
        return layout._replace(attention_dp=layout.dp // servers)

    def _layouts(self, gpu: Gpu, count: int) -> Iterator[Layout]:
        """Simplest first: the fewest stages, and the most tensor parallelism within a node."""
        for pp in range(1, min(count, MOST_STAGES) + 1):
            for tp in reversed(TENSOR_DEGREES):
                if count % (pp * tp):
                    continue
                stage_gpus = count // pp
                for ep in sorted({1, tp, stage_gpus}) if self._has_experts else (1,):
                    if max(tp, ep) * pp <= most_server_gpus(gpu):
                        yield self.in_usual_servers(Layout(tp, pp, ep, stage_gpus // tp))

    def _may_fit(self, gpu: Gpu, layout: Layout, batch: int) -> bool:
        """From lower bounds on one replica's weights and cache, spread evenly over its stages."""
        if layout.pp > self.deployment.target.model.layers:
            return False
        room_bytes = gpu.usable_bytes.value * layout.pp
        weights_bytes = self._least_weights_bytes(layout.tp, layout.ep)
        if weights_bytes > room_bytes:
            return False
        cache_bytes = self._least_sequence_bytes(gpu, layout) * ceil_div(batch, layout.dp)
        return weights_bytes + cache_bytes <= room_bytes

    def _find_least_weights_bytes(self, tp: int, ep: int) -> float:
        """Infinite if the model does not divide that way. An engine may keep tables on the host."""
        _, inventory, storage, _ = self.deployment.target
        layout = Layout(tp, ep=ep, attention_dp=max(1, ep // tp))
        if not divides(inventory, layout):
            return inf
        stored = storage.stored(self._single_stage(layout))
        return sum(one.size_bytes for one in stored if one.weight.use != "lookup")

    def _least_sequence_bytes(self, gpu: Gpu, layout: Layout) -> float:
        """A lower bound on one sequence's cache, summed over one GPU of each stage."""
        pp = layout.pp if self._has_shared_pages else 1
        if (key := (gpu.id, layout.tp, pp)) not in self._sequence_bytes:
            trial = self.deployment.on(gpu, Layout(layout.tp, pp))
            shares = trial.placement.stages if self._has_shared_pages else self._each_block(trial)
            one_sequence = self.workload._replace(batch=1)
            pagings = (trial.engine.paging(trial, share, one_sequence) for share in shares)
            self._sequence_bytes[key] = sum(one.sequence_bytes for one in pagings if one)
        return self._sequence_bytes[key]

    def _each_block(self, trial: Deployment) -> Iterator[Share[Gpu]]:
        """Paged alone, the kinds of block have no padding between them, whatever the stages."""
        inventory = self._single_stage(trial.layout)
        for group in inventory.groups:
            holding = Holding(trial.target, inventory._replace(groups=(group,)))
            yield Share(trial.gpus[0], (holding,))

    def _find_single_stage(self, layout: Layout) -> Inventory:
        inventory = self.deployment.target.inventory
        components = self.deployment.engine.sharded_over_replicas
        return shard(
            inventory, layout, [range(inventory.layers)], sharded_over_replicas=components
        )[0]


def searches_on(
    gpus: Sequence[Gpu], model: Model, request: ServingOptions, workload: Workload
) -> Iterator[tuple[Gpu, LayoutSearch]]:
    """One engine serves them all. GPUs on which it picks the same formats share a search."""
    kind = "apple" if request.needs_a_mac(model, request.quant) else "nvidia"
    first = next((gpu for gpu in gpus if gpu.kind == kind), gpus[0])
    # One sequence, since a batch past the engine's limits may still run in several replicas.
    engine = request.deployment(model, Machine((first,)), workload._replace(batch=1)).engine
    searches: dict[object, LayoutSearch] = {}
    for gpu in gpus:
        served = request.served(model, engine, (gpu,))
        if (formats := (served.storage.dtype, served.cache)) not in searches:
            models = (served, *engine.drafts(served))
            start = Deployment(engine, models, (gpu,), Layout(), Host())
            searches[formats] = LayoutSearch(start, workload)
        yield gpu, searches[formats]
