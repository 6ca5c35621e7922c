"""Searching for set-ups that fit: the smallest change, or the fewest GPUs."""

from collections.abc import Iterator
from dataclasses import dataclass

from llmsize.hardware.layout import Layout, layout_faults
from llmsize.inventory.lower import lower
from llmsize.result import Remedy
from llmsize.serving.placement import GpuMemory, Placement
from llmsize.serving.setup import Setup
from llmsize.units import format_tokens, plural

MOST_GPUS = 64
# Tensor parallelism stays within one node; pipeline stages go between nodes.
_NODE_GPUS = 8
_SHORTEST_USEFUL_CTX = 512


@dataclass(frozen=True)
class GpuSetup:
    """The fewest GPUs of one kind that serve the workload."""

    gpu: str
    num_gpus: int
    flags: str
    verdict: str
    max_concurrency: float | None


def fewest_gpus(setup: Setup, more_than: int = 0) -> Placement | None:
    layouts = (layout for layout in _layouts(setup) if layout.num_gpus > more_than)
    placements = (Placement(setup._replace(layout=layout)) for layout in layouts)
    return next((placement for placement in placements if placement.memory().fits), None)


def gpu_setup(placement: Placement) -> GpuSetup:
    setup, memory = placement.setup, placement.memory()
    flags = f"--gpu {setup.gpu.id} {setup.layout.flags()}".strip()
    return GpuSetup(
        setup.gpu.id,
        setup.layout.num_gpus,
        flags,
        memory.verdict,
        memory.concurrency.value if memory.paging else None,
    )


def remedies(placement: Placement, longest_ctx: int) -> Iterator[Remedy]:
    """Each one alone makes the set-up fit. Its flags replace those of the same name."""
    setup, engine = placement.setup, placement.setup.engine
    if larger := fewest_gpus(setup, more_than=setup.layout.num_gpus):
        layout = larger.setup.layout
        yield _remedy(
            f"use {layout.num_gpus} GPUs", layout.flags(replacing=setup.layout), larger.memory()
        )

    smaller_cache = setup._replace(cache=setup.cache._replace(kv_dtype=engine.smaller_kv_dtype))
    cache_flag = f"--kv-dtype {engine.smaller_kv_dtype}"
    if (memory := Placement(smaller_cache).memory()).fits:
        yield _remedy("store the cache in 8 bits", cache_flag, memory)
    if found := _quantized(setup):
        yield _remedy("quantize the weights", *found)
    elif not memory.fits and (found := _quantized(smaller_cache)):
        yield _remedy("quantize the weights and the cache", f"{found[0]} {cache_flag}", found[1])

    if longest_ctx >= _SHORTEST_USEFUL_CTX:
        ctx = longest_ctx // 1024 * 1024 or _SHORTEST_USEFUL_CTX
        yield _remedy(
            "shorten the context", f"--ctx {format_tokens(ctx)}", placement.memory(ctx=ctx)
        )
    batch = int(placement.memory().concurrency.value) * setup.layout.dp
    if 0 < batch < setup.batch and placement.memory(batch=batch).fits:
        yield _remedy(
            f"serve {plural(batch, 'sequence')}", f"--batch {batch}", placement.memory(batch=batch)
        )


def _quantized(setup: Setup) -> tuple[str, GpuMemory] | None:
    for quant in setup.engine.smaller_quants:
        storage = setup.engine.storage(setup.model, None, quant)
        if (memory := Placement(setup._replace(storage=storage)).memory()).fits:
            return f"--quant {quant}", memory
    return None


def _remedy(change: str, flags: str, memory: GpuMemory) -> Remedy:
    return Remedy(change, flags, memory.verdict)


def _layouts(setup: Setup) -> Iterator[Layout]:
    """For each number of GPUs: all the tensor parallelism that works, then replicas or stages."""
    inventory = lower(setup.model)

    def works(layout: Layout) -> bool:
        return not (
            setup.engine.obstacle(setup.gpu, layout) or any(layout_faults(inventory, layout))
        )

    degrees = [tp for tp in (1, 2, 4, _NODE_GPUS) if works(Layout(tp))]
    counts = [1, 2, 4] if setup.engine.has_tensor_parallelism else list(range(1, _NODE_GPUS))
    counts += range(_NODE_GPUS, MOST_GPUS + 1, _NODE_GPUS)
    if not degrees or setup.gpu.unified:  # A unified device is a whole computer, not a card to add.
        counts = degrees[:1]
    for count in counts:
        tp = max(degree for degree in degrees if count % degree == 0)
        choices = (Layout(tp, dp=count // tp), Layout(tp, pp=count // tp))
        yield from filter(works, dict.fromkeys(choices))
