"""Finding the fewest GPUs that serve a workload, and how to arrange them."""

from llmsize.hardware.layout import Layout, layout_problems
from llmsize.inventory.lower import lower
from llmsize.serving.placement import Placement
from llmsize.serving.setup import Setup

MOST_GPUS = 64
NODE_GPUS = 8


def fewest_gpus(setup: Setup, at_least: int = 1) -> Placement | None:
    """Of the layouts that fit on that many, the simplest that is not tight, if there is one."""
    inventory = lower(setup.model)
    matrices = (one for one in setup.storage.stored(inventory) if one.weight.use != "lookup")
    least_bytes = sum(one.size_bytes for one in matrices)
    for count in _counts(setup, at_least):
        if count * setup.gpu.usable_bytes.value < least_bytes:
            continue
        tight = None
        for layout in _layouts(count):
            trial = setup._replace(layout=layout)
            if setup.engine.obstacle(trial) or any(layout_problems(inventory, layout)):
                continue
            placement = Placement(trial)
            if (memory := placement.memory()).fits and not any(placement.doubts()):
                if memory.verdict == "fits":
                    return placement
                tight = tight or placement
        if tight:
            return tight
    return None


def _counts(setup: Setup, at_least: int) -> list[int]:
    if setup.gpu.unified:  # That is a whole computer, not a card to add.
        return [at_least]
    usual = (*setup.engine.gpu_counts, *range(NODE_GPUS, MOST_GPUS + 1, NODE_GPUS))
    return [at_least, *(count for count in usual if count > at_least)]


def _layouts(count: int) -> list[Layout]:
    """Simplest first: the fewest stages, and the most tensor parallelism that stays in a node."""
    layouts: list[Layout] = []
    for pp in (stages for stages in range(1, min(count, NODE_GPUS) + 1) if count % stages == 0):
        in_stage = count // pp
        for tp in (degree for degree in (NODE_GPUS, 4, 2, 1) if in_stage % degree == 0):
            layouts += (Layout(tp, pp, ep, in_stage // tp) for ep in dict.fromkeys((1, in_stage)))
    return layouts
