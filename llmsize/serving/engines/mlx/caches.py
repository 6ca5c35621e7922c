"""What mlx-lm caches for a model (models/cache.py), which may be more than the model needs."""

from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.reach import Reach
from llmsize.inventory.records import Cache, Inventory, Piece
from llmsize.serving.deployment import ServedModel
from llmsize.serving.engines.cache_rules import CacheRules
from llmsize.serving.engines.mlx.constants import mlx_constants
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import AnyPart, Model
from llmsize.units import round_up

# With a 16-bit scale and offset for each 64, --kv-bits takes exactly as much as these formats.
KV_BITS = {"q8_0": 8, "q4_0": 4}


def cache_rules(model: Model) -> CacheRules:
    families = mlx_constants().families
    return CacheRules(
        model,
        ignores_windows=families.runs(model.family) and model.family not in families.uses_windows,
        caches_whole_heads=model.family in families.caches_whole_heads,
    )


def loaded_inventory(model: Model) -> Inventory:
    inventory = cache_rules(model).inventory()
    index = next((cache for cache, _ in inventory.caches() if cache.kind == "index"), None)
    if not (index and model.family in mlx_constants().families.doubles_index):
        return inventory

    def with_doubled_index(piece: Piece) -> Piece:
        if not isinstance(piece.part, LatentAttention):
            return piece
        return piece._replace(caches=(piece.caches[0], index._replace(elements=2 * index.elements)))

    return inventory.with_pieces(with_doubled_index)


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
    if any(cache.reach.is_windowed for cache in caches):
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
