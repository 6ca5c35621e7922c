"""The bytes of one cache entry, in the packed formats that both engines' kernels read."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.reach import ALL, FIXED, Reach
from llmsize.inventory.records import Cache, Piece
from llmsize.serving.deployment import Holding, ServedModel
from llmsize.specs.attention import Attention, CompressedAttention, LatentAttention
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.units import ceil_div, round_up

# fp8 entries of sparse attention carry an fp32 scale for this many elements.
_SCALE_GROUP = 128
# Those of compressed attention carry a one-byte scale for this many, padded to 8 bytes.
_COMPRESSED_SCALE_GROUP = 64


class LayerKind(NamedTuple):
    reach: Reach
    entry_bytes: int
    """For one token, or for a whole recurrent state."""


# A search pages the same holdings at hundreds of batches and contexts.
@lru_cache
def layer_kinds(holdings: tuple[Holding, ...], draft_tokens: int = 0) -> Counter[LayerKind]:
    """How many layers there are of each. `draft_tokens` lengthen a convolution's state."""
    kinds: Counter[LayerKind] = Counter()
    for holding in holdings:
        for group in holding.inventory.groups:
            for piece in group.pieces:
                for kind in _kinds_in(piece, holding.served, draft_tokens):
                    kinds[kind] += len(group.layers)
    return kinds


@lru_cache
def compressed_parts(holdings: tuple[Holding, ...]) -> Counter[CompressedAttention]:
    """How many layers have each. Both engines page these in a way of their own."""
    parts: Counter[CompressedAttention] = Counter()
    for holding in holdings:
        for group in holding.inventory.groups:
            for piece in group.pieces:
                if isinstance(piece.part, CompressedAttention):
                    parts[piece.part] += len(group.layers)
    return parts


def compressed_entry_bytes(part: CompressedAttention, kv_dtype: str) -> int:
    """A token of its window, or a pooled span. In fp8, the rotary part stays in 16 bits."""
    if kv_dtype != "fp8":
        return part.head_dim * WEIGHT_DTYPE_BYTES[kv_dtype]
    rotary = part.rope.rotary_dims(part.head_dim) if part.rope else 0
    scale_bytes = round_up(ceil_div(part.head_dim - rotary, _COMPRESSED_SCALE_GROUP), 8)
    return part.head_dim + rotary + scale_bytes


def compressor_token_bytes(part: CompressedAttention, size: int) -> int:
    """What a token leaves until its span is pooled: an fp32 value and gate for each span."""
    return 2 * spans_pooled(part) * size * WEIGHT_DTYPE_BYTES["fp32"]


def spans_pooled(part: CompressedAttention) -> int:
    return 2 if part.overlap else 1


def packed_fp8_bytes(elements: int) -> int:
    return elements + 4 * ceil_div(elements, _SCALE_GROUP)


def _kinds_in(piece: Piece, served: ServedModel, draft_tokens: int) -> Iterator[LayerKind]:
    """A part's caches that are kept alike share a page."""
    sizes: Counter[Reach] = Counter()
    indexer = getattr(piece.part, "indexer", None)
    has_pooled_indexer = indexer and indexer.pool > 1
    for cache in piece.caches:
        if not (cache.owned and cache.elements):
            continue
        entry_bytes = _entry_bytes(piece, cache, served, draft_tokens)
        if not has_pooled_indexer:
            sizes[cache.as_stored.reach] += entry_bytes
        elif cache.reach != FIXED:  # The few tokens that wait to be pooled are left out.
            sizes[ALL] += ceil_div(entry_bytes, cache.reach.span)
    return (LayerKind(reach, size) for reach, size in sizes.items())


def _entry_bytes(piece: Piece, cache: Cache, served: ServedModel, draft_tokens: int) -> int:
    part = piece.part
    if cache.kind == "index" and isinstance(part, Attention):
        return 2 * cache.elements  # These keys stay in bf16 unless `indexer_kv_dtype` is set.
    if cache.kind == "index":
        return packed_fp8_bytes(cache.elements)
    if isinstance(part, LatentAttention) and part.top_k and served.cache.kv_dtype == "fp8":
        # The `fp8_ds_mla` layout: the rotary part stays in 16 bits.
        return packed_fp8_bytes(part.kv_rank) + 2 * part.rope_dim
    if cache.kind == "convolution" and isinstance(part, AnyRecurrent):
        # It holds past activations, so it is in their format and not the state's.
        channels = cache.elements // (part.kernel - 1)
        elements = cache.elements + channels * draft_tokens
        return elements * WEIGHT_DTYPE_BYTES[served.storage.dtype]
    return round(served.cache.entry_bytes(cache))
