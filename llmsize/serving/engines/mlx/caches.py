"""What mlx-lm caches for a model (models/cache.py), which may be more than the model needs."""

from collections.abc import Iterator

from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.lower import lower
from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.records import Cache, Inventory, Piece
from llmsize.serving.deployment import ServedModel
from llmsize.serving.engines.mlx.constants import mlx_constants
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import AnyPart, Model
from llmsize.units import round_up

# With a 16-bit scale and offset for each 64, --kv-bits takes exactly as much as these formats.
KV_BITS = {"q8_0": 8, "q4_0": 4}


def loaded_inventory(model: Model) -> Inventory:
    families, drops_windows = mlx_constants().families, _ignores_windows(model)
    inventory, index = lower(model), None
    if model.family in families.doubles_index:
        index = next((cache for cache, _ in inventory.caches() if cache.kind == "index"), None)

    def reach(needed: Reach) -> Reach:
        return ALL if drops_windows and is_windowed(needed) else needed

    def as_cached(cache: Cache) -> Cache:
        if cache.kind == "latent" and model.family in families.caches_whole_heads:
            return cache._replace(kind="kv", elements=cache.mha_elements)
        return cache._replace(reach=reach(cache.reach))

    def as_loaded(piece: Piece) -> Piece:
        work = tuple(one._replace(reach=reach(one.reach)) for one in piece.work)
        cached = tuple(map(as_cached, piece.caches))
        if index and isinstance(piece.part, LatentAttention):
            cached = (cached[0], index._replace(elements=2 * index.elements))
        return piece._replace(caches=cached, work=work)

    groups = (one._replace(pieces=tuple(map(as_loaded, one.pieces))) for one in inventory.groups)
    return inventory._replace(groups=tuple(groups))


def sequence_bytes(served: ServedModel, ctx: int) -> float:
    """While it decodes."""
    return sum(
        entry_bytes(served, cache) * entries(cache.reach, ctx) * layers
        for cache, layers in served.inventory.caches()
        if cache.owned
    )


def entry_bytes(served: ServedModel, cache: Cache) -> float:
    if cache.kind == "convolution":
        return cache.elements * WEIGHT_DTYPE_BYTES[served.storage.dtype]
    return served.cache.entry_bytes(cache)


def entries(reach: Reach, ctx: int) -> int:
    """A chunk's cache is cut back to the chunk before each token, and then grows by a step."""
    step = mlx_constants().cache_step_tokens
    if reach.retention == "chunk":
        return min(round_up(ctx, step), reach.span + step)
    return reach.held(round_up(ctx, step))


def is_windowed(reach: Reach) -> bool:
    return reach.retention in ("window", "chunk")


def head_sizes(part: AnyPart | None, hidden_size: int) -> tuple[int, ...]:
    """Of a key and a value. A part that does not attend to them has none."""
    if isinstance(part, Attention):
        return part.head_size(hidden_size), part.value_size(hidden_size)
    if isinstance(part, LatentAttention):
        return part.nope_dim + part.rope_dim, part.v_dim
    return ()


def unquantizable(served: ServedModel) -> str | None:
    """What keeps --kv-bits from working: it raises an error there, or leaves layers as they are."""
    model, constants = served.model, mlx_constants()
    caches = [cache for cache, _ in served.inventory.caches()]
    if model.family in constants.families.no_quantized_cache:
        return f"{model.family}'s cache"
    if any(is_windowed(cache.reach) for cache in caches):
        return "a cache with a window"
    if any(cache.kind in ("latent", "index") for cache in caches):
        return "a cache of latents or indexer keys"
    for _, part in model.parts():
        if isinstance(part, Attention) and part.sinks:
            return "a cache with attention sinks"
        for size in head_sizes(part, model.hidden_size):
            if size % constants.cache_group_size:
                return f"heads of {size} in groups of {constants.cache_group_size}"
    return None


def notes(model: Model) -> Iterator[str]:
    if _ignores_windows(model):
        yield f"mlx-lm ignores {model.family}'s window, and caches every token."
    if model.family in mlx_constants().families.caches_whole_heads:
        yield f"For {model.family}, mlx-lm caches whole keys and values, and not the latent."
    if not model.family and (_has_windows(model) or model.has_part(LatentAttention)):
        yield (
            "mlx-lm caches far more than this for some families with a window or a latent. "
            "This model names no family; add --set family=MODEL_TYPE."
        )


def _ignores_windows(model: Model) -> bool:
    families = mlx_constants().families
    is_ignoring = families.runs(model.family) and model.family not in families.uses_windows
    return is_ignoring and _has_windows(model)


def _has_windows(model: Model) -> bool:
    attention = (part for _, part in model.parts() if isinstance(part, Attention))
    return any(part.window or part.chunk for part in attention)
