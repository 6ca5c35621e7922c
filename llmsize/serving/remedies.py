"""The smallest changes that make a set-up fit."""

from collections.abc import Iterator

from llmsize.result import Remedy
from llmsize.serving.layout_search import fewest_gpus
from llmsize.serving.placement import GpuMemory, Placement
from llmsize.serving.setup import Setup
from llmsize.units import format_tokens, plural

_SHORTEST_USEFUL_CTX = 512

# A change in words, its flags, and the memory that results.
_Trial = tuple[str, str, GpuMemory]


def remedies(placement: Placement, longest_ctx: int, *, total_was_given: bool) -> Iterator[Remedy]:
    """Each one alone is enough. Its flags replace those of the same name."""
    setup = placement.setup
    trials = (
        *_on_other_gpus(setup, total_was_given),
        *_in_smaller_formats(setup),
        *_with_less_work(placement, longest_ctx),
    )
    return (
        Remedy(change, flags, memory.verdict) for change, flags, memory in trials if memory.fits
    )


def _on_other_gpus(setup: Setup, total_was_given: bool) -> Iterator[_Trial]:
    if found := fewest_gpus(setup, at_least=setup.layout.num_gpus):
        layout = found.setup.layout
        is_same = layout.num_gpus == setup.layout.num_gpus
        change = "rearrange the GPUs" if is_same else f"use {layout.num_gpus} GPUs"
        yield change, layout.flags(setup.layout, with_total=total_was_given), found.memory()


def _in_smaller_formats(setup: Setup) -> Iterator[_Trial]:
    engine = setup.engine
    if setup.storage.dtype == "fp32":
        halved = setup._replace(storage=engine.storage(setup.model, "bf16", None))
        halved = halved._replace(cache=setup.cache._replace(kv_dtype="bf16"))
        yield "load it in 16 bits", "--dtype bf16 --kv-dtype bf16", Placement(halved).memory()
        return
    smaller_cache = setup._replace(cache=setup.cache._replace(kv_dtype=engine.smaller_kv_dtype))
    cache_flag, memory = f"--kv-dtype {engine.smaller_kv_dtype}", Placement(smaller_cache).memory()
    yield "store the cache in 8 bits", cache_flag, memory
    if found := _quantized(setup):
        yield "quantize the weights", *found
    elif not memory.fits and (found := _quantized(smaller_cache)):
        yield "quantize weights and cache", f"{found[0]} {cache_flag}", found[1]


def _quantized(setup: Setup) -> tuple[str, GpuMemory] | None:
    for quant in setup.engine.smaller_quants:
        placement = Placement(
            setup._replace(storage=setup.engine.storage(setup.model, None, quant))
        )
        if (memory := placement.memory()).fits and not any(placement.doubts()):
            return f"--quant {quant}", memory
    return None


def _with_less_work(placement: Placement, longest_ctx: int) -> Iterator[_Trial]:
    if longest_ctx >= _SHORTEST_USEFUL_CTX:
        ctx = longest_ctx // 1024 * 1024 or _SHORTEST_USEFUL_CTX
        yield "shorten the context", f"--ctx {format_tokens(ctx)}", placement.memory(ctx=ctx)
    batch = int(placement.memory().concurrency.value) * placement.setup.layout.dp
    if 0 < batch < placement.setup.batch:
        yield (
            f"serve {plural(batch, 'sequence')}",
            f"--batch {batch}",
            placement.memory(batch=batch),
        )
