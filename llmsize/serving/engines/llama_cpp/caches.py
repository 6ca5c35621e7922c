"""What llama.cpp caches for a model, which for some families is more than the model needs."""

from llmsize.inventory.reach import Reach
from llmsize.serving.deployment import Holding
from llmsize.serving.engines.cache_rules import CacheRules
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.storage.storage import Storage
from llmsize.units import round_up


def cache_rules(storage: Storage) -> CacheRules:
    model, families = storage.model, llama_cpp_constants().families
    is_known = model.family in families.runs or model.family in families.runs_in_later_builds
    is_old_file = storage.is_shipped and model.origin.gguf.has_old_mla_layout
    return CacheRules(
        model,
        ignores_windows=is_known and model.family not in families.uses_windows,
        caches_whole_heads=is_old_file or model.family in families.caches_whole_heads,
    )


def cells(reach: Reach, ctx: int, micro_batch: int) -> int:
    """For one sequence. A window also holds the micro-batch (src/llama-kv-cache-iswa.cpp)."""
    padding = llama_cpp_constants().context_padding
    if reach.is_windowed:
        return round_up(min(ctx, reach.span + micro_batch), padding)
    return reach.held(round_up(ctx, padding))


def sequence_bytes(holding: Holding, ctx: int, micro_batch: int) -> float:
    return sum(
        holding.served.cache.entry_bytes(cache) * cells(cache.reach, ctx, micro_batch) * layers
        for cache, layers in holding.inventory.caches()
        if cache.owned
    )
