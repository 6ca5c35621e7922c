"""Finding the fewest GPUs that serve a workload, and how to arrange them."""

from functools import cache
from math import inf

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Gpu
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import divides, shard
from llmsize.inventory.records import Inventory
from llmsize.serving.deployment import Deployment, Holding, Share
from llmsize.serving.engines.base import Engine
from llmsize.serving.memory import memory_use
from llmsize.units import ceil_div

MOST_GPUS = 64
NODE_GPUS = 8


class LayoutSearch:
    """Placing a model is the slow step, so a layout that cannot fit is ruled out before that."""

    def __init__(self, deployment: Deployment, workload: Workload) -> None:
        self.deployment, self.workload = deployment, workload
        self._least_weights_bytes = cache(self._find_least_weights_bytes)
        self._sequence_bytes: dict[tuple[str, int], float] = {}

    def fewest_gpus(self, gpu: Gpu, more_than: int = 0) -> Deployment | None:
        counts = (one for one in _gpu_counts(self.deployment.engine, gpu) if one > more_than)
        return next(filter(None, (self.layout_on(gpu, count) for count in counts)), None)

    def layout_on(self, gpu: Gpu, count: int) -> Deployment | None:
        """Of the layouts that fit on that many, the simplest that is not tight, if there is one."""
        engine, workload = self.deployment.engine, self.workload
        tight = None
        for layout in _layouts(count):
            if not self._may_fit(gpu, layout):
                continue
            trial = self.deployment.on(gpu, layout)
            if any(engine.obstacles(trial, workload)):
                continue
            use = memory_use(trial, workload)
            if use.fits and not any(engine.warnings(trial, workload)):
                if use.verdict == "fits":
                    return trial
                tight = tight or trial
        return tight

    def _may_fit(self, gpu: Gpu, layout: Layout) -> bool:
        """The fullest stage holds at least the average."""
        if layout.pp > self.deployment.target.model.layers:
            return False
        if (key := (gpu.id, layout.tp)) not in self._sequence_bytes:
            self._sequence_bytes[key] = self._least_sequence_bytes(gpu, layout.tp)
        cache_bytes = self._sequence_bytes[key] * ceil_div(self.workload.batch, layout.dp)
        replica_bytes = self._least_weights_bytes(layout.tp, layout.ep) + cache_bytes
        return replica_bytes / layout.pp <= gpu.usable_bytes.value

    def _find_least_weights_bytes(self, tp: int, ep: int) -> float:
        """Infinite if the model does not divide that way. An engine may keep tables on the host."""
        _, inventory, storage, _ = self.deployment.target
        if not divides(inventory, layout := Layout(tp, ep=ep)):
            return inf
        stored = storage.stored(self._single_stage(layout))
        return sum(one.size_bytes for one in stored if one.weight.use != "lookup")

    def _least_sequence_bytes(self, gpu: Gpu, tp: int) -> float:
        """Each kind of block is paged alone, which leaves out any padding between them."""
        trial = self.deployment.on(gpu, Layout(tp))
        inventory, size = self._single_stage(trial.layout), 0.0
        for group in inventory.groups:
            share = Share(gpu, [Holding(trial.target, inventory._replace(groups=(group,)))])
            if paging := trial.engine.paging(trial, share, self.workload._replace(batch=1)):
                size += paging.sequence_bytes
        return size

    def _single_stage(self, layout: Layout) -> Inventory:
        inventory = self.deployment.target.inventory
        return shard(inventory, layout, [range(inventory.layers)])[0]


def _gpu_counts(engine: Engine, gpu: Gpu) -> tuple[int, ...]:
    if gpu.unified:  # That is a whole computer, not a card to add.
        return (1,)
    return (*engine.gpu_counts, *range(NODE_GPUS, MOST_GPUS + 1, NODE_GPUS))


def _layouts(count: int) -> list[Layout]:
    """Simplest first: the fewest stages, and the most tensor parallelism that stays in a node."""
    layouts: list[Layout] = []
    for pp in range(1, min(count, NODE_GPUS) + 1):
        for tp in (NODE_GPUS, 4, 2, 1):
            if count % (pp * tp) == 0:
                stage_gpus = count // pp
                layouts += (Layout(tp, pp, ep, stage_gpus // tp) for ep in sorted({1, stage_gpus}))
    return layouts
