"""What llama.cpp caches for a model, which for some families is more than the model needs."""

from collections.abc import Iterator

from llmsize.inventory.lower import lower
from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.records import Cache, Inventory, Piece
from llmsize.serving.deployment import Holding
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import Model
from llmsize.units import round_up


def loaded_inventory(model: Model, is_own_file: bool) -> Inventory:
    inventory = lower(model)
    drops_windows, keeps_heads = _ignores_windows(model), _caches_whole_heads(model, is_own_file)
    if not (drops_windows or keeps_heads):
        return inventory

    def as_cached(cache: Cache) -> Cache:
        if drops_windows and _is_windowed(cache.reach):
            return cache._replace(reach=ALL)
        if keeps_heads and cache.kind == "latent":
            return cache._replace(kind="kv", elements=cache.mha_elements)
        return cache

    def as_loaded(piece: Piece) -> Piece:
        work = tuple(
            one._replace(reach=ALL) if drops_windows and _is_windowed(one.reach) else one
            for one in piece.work
        )
        return piece._replace(caches=tuple(map(as_cached, piece.caches)), work=work)

    groups = (one._replace(pieces=tuple(map(as_loaded, one.pieces))) for one in inventory.groups)
    return inventory._replace(groups=tuple(groups))


def cells(reach: Reach, ctx: int, micro_batch: int) -> int:
    """For one sequence. A window also holds the micro-batch (src/llama-kv-cache-iswa.cpp)."""
    padding = llama_cpp_constants().context_padding
    if _is_windowed(reach):
        return round_up(min(ctx, reach.span + micro_batch), padding)
    return reach.held(round_up(ctx, padding))


def sequence_bytes(holding: Holding, ctx: int, micro_batch: int) -> float:
    return sum(
        holding.served.cache.entry_bytes(cache) * cells(cache.reach, ctx, micro_batch) * layers
        for cache, layers in holding.inventory.caches()
        if cache.owned
    )


def notes(model: Model, is_own_file: bool) -> Iterator[str]:
    if _ignores_windows(model):
        yield f"llama.cpp ignores {model.family}'s window, and caches every token."
    if _caches_whole_heads(model, is_own_file):
        which = "this older file" if model.origin.gguf.has_old_mla_layout else model.family
        yield f"For {which}, llama.cpp caches whole keys and values, and not the latent."
    if not model.family and (_has_windows(model) or model.has_part(LatentAttention)):
        yield (
            "llama.cpp caches far more than this for some families with a window or a latent. "
            "This model names no family; add --set family=MODEL_TYPE."
        )


def _ignores_windows(model: Model) -> bool:
    """A window counts only if the architecture's loader sets `swa_type` (src/models/)."""
    families = llama_cpp_constants().families
    return (
        model.family in families.runs | families.runs_in_later_builds
        and model.family not in families.uses_windows
        and _has_windows(model)
    )


def _caches_whole_heads(model: Model, is_own_file: bool) -> bool:
    if is_own_file and model.origin.gguf.has_old_mla_layout:
        return True
    return model.family in llama_cpp_constants().families.caches_whole_heads


def _has_windows(model: Model) -> bool:
    attention = (part for _, part in model.parts() if isinstance(part, Attention))
    return any(part.window or part.chunk for part in attention)


def _is_windowed(reach: Reach) -> bool:
    return reach.retention in ("window", "chunk")
