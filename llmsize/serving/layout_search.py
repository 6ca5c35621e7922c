"""Finding the fewest GPUs that serve a workload, and how to arrange them."""

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Gpu
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import divides
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.base import Engine
from llmsize.serving.memory import fullest_gpu

MOST_GPUS = 64
NODE_GPUS = 8


def fewest_gpus(
    deployment: Deployment, gpu: Gpu, workload: Workload, at_least: int = 1
) -> Deployment | None:
    """Of the layouts that fit on that many, the simplest that is not tight, if there is one."""
    engine, (_, inventory, storage, _) = deployment.engine, deployment.target
    matrices = (one for one in storage.stored(inventory) if one.weight.use != "lookup")
    least_bytes = sum(one.size_bytes for one in matrices)
    for count in _gpu_counts(engine, gpu, at_least):
        if count * gpu.usable_bytes.value < least_bytes:
            continue
        tight = None
        for layout in _layouts(count):
            trial = deployment.on(gpu, layout)
            if any(engine.obstacles(trial, workload)) or not divides(inventory, layout):
                continue
            memory = fullest_gpu(trial, workload)
            if memory.fits and not any(engine.warnings(trial, workload)):
                if memory.verdict == "fits":
                    return trial
                tight = tight or trial
        if tight:
            return tight
    return None


def _gpu_counts(engine: Engine, gpu: Gpu, at_least: int) -> list[int]:
    if gpu.unified:  # That is a whole computer, not a card to add.
        return [at_least]
    usual = (*engine.gpu_counts, *range(NODE_GPUS, MOST_GPUS + 1, NODE_GPUS))
    return [at_least, *(count for count in usual if count > at_least)]


def _layouts(count: int) -> list[Layout]:
    """Simplest first: the fewest stages, and the most tensor parallelism that stays in a node."""
    layouts: list[Layout] = []
    for pp in range(1, min(count, NODE_GPUS) + 1):
        for tp in (NODE_GPUS, 4, 2, 1):
            if count % (pp * tp) == 0:
                stage_gpus = count // pp
                layouts += (Layout(tp, pp, ep, stage_gpus // tp) for ep in sorted({1, stage_gpus}))
    return layouts
