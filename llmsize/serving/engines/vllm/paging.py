"""vLLM's paged cache: layers of several kinds draw equal blocks from one pool."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llmsize.analysis.kvcache import CacheFormats
from llmsize.inventory.reach import ALL, FIXED, Reach
from llmsize.inventory.records import Cache, Piece
from llmsize.serving.deployment import Holding
from llmsize.serving.engines.base import Paging
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.units import ceil_div, round_up

# fp8 entries of sparse attention carry an fp32 scale for this many elements.
_SCALE_GROUP = 128
# Kinds with nearly equal layer counts are padded to the larger, and not cut by the smaller.
_PAD_UP_RATIO = 1.5


class PagingRules(NamedTuple):
    block_tokens: int
    tokens_in_flight: int
    prefix_caching: bool


class _LayerKind(NamedTuple):
    reach: Reach
    entry_bytes: int
    """For one token, or for a whole recurrent state."""


def vllm_paging(holdings: Sequence[Holding], ctx: int, rules: PagingRules) -> Paging | None:
    """All the models' layers draw from one pool. The rules are in v1/core/kv_cache_planning.py."""
    kinds: Counter[_LayerKind] = Counter()
    for holding in holdings:
        for group in holding.inventory.groups:
            for piece in group.pieces:
                for kind in _layer_kinds(piece, holding.served.cache):
                    kinds[kind] += len(group.layers)
    if not kinds:
        return None
    reaches = {kind.reach for kind in kinds}
    if len(reaches) == 1:  # One group, whose block is a page of every layer.
        [reach] = reaches
        entries = 1 if reach == FIXED else rules.block_tokens
        block_bytes = entries * sum(kind.entry_bytes * layers for kind, layers in kinds.items())
        return Paging(block_bytes, _blocks(reach, rules.block_tokens, ctx, rules))
    if any(reach.retention == "compressed" for reach in reaches):
        return _ungrouped(kinds, ctx, rules)
    return _grouped(kinds, ctx, rules)


def _layer_kinds(piece: Piece, formats: CacheFormats) -> Iterator[_LayerKind]:
    """A part's caches that are kept alike share a page."""
    sizes: Counter[Reach] = Counter()
    indexer = getattr(piece.part, "indexer", None)
    has_pooled_indexer = indexer and indexer.pool > 1
    for cache in piece.caches:
        if not (cache.owned and cache.elements):
            continue
        entry_bytes = _entry_bytes(piece, cache, formats)
        if not has_pooled_indexer:
            sizes[cache.reach._replace(top_k=None)] += entry_bytes
        elif cache.reach != FIXED:  # The few tokens that wait to be pooled are left out.
            sizes[ALL] += ceil_div(entry_bytes, cache.reach.span)
    return (_LayerKind(reach, size) for reach, size in sizes.items())


def _entry_bytes(piece: Piece, cache: Cache, formats: CacheFormats) -> int:
    part = piece.part
    if cache.kind == "index" and isinstance(part, Attention):
        return 2 * cache.elements  # These keys stay in bf16 unless `indexer_kv_dtype` is set.
    if cache.kind == "index":
        return _packed_fp8_bytes(cache.elements)
    if isinstance(part, LatentAttention) and part.top_k and formats.kv_dtype == "fp8":
        # The `fp8_ds_mla` layout: the rotary part stays in 16 bits.
        return _packed_fp8_bytes(part.kv_rank) + 2 * part.rope_dim
    return round(formats.entry_bytes(cache))


def _packed_fp8_bytes(elements: int) -> int:
    return elements + 4 * ceil_div(elements, _SCALE_GROUP)


def _grouped(kinds: Counter[_LayerKind], ctx: int, rules: PagingRules) -> Paging:
    """Each kind is cut into groups of equally many layers, and all pages are made equal."""
    fewest, most = min(kinds.values()), max(kinds.values())
    group_size = most if most < _PAD_UP_RATIO * fewest else fewest
    token_bytes = max(kind.entry_bytes for kind in kinds if kind.reach != FIXED)
    state_bytes = max((kind.entry_bytes for kind in kinds if kind.reach == FIXED), default=1)
    block_tokens = round_up(ceil_div(state_bytes, token_bytes), rules.block_tokens)
    blocks = 0
    for kind, layers in kinds.items():
        # A smaller page takes more tokens where that makes it equal, and is padded elsewhere.
        stretch = 1 if token_bytes % kind.entry_bytes else token_bytes // kind.entry_bytes
        blocks += ceil_div(layers, group_size) * _blocks(
            kind.reach, block_tokens * stretch, ctx, rules
        )
    return Paging(group_size * block_tokens * token_bytes, blocks)


def _ungrouped(kinds: Counter[_LayerKind], ctx: int, rules: PagingRules) -> Paging:
    """vLLM packs compressed attention's pages in a way of its own; this leaves out any padding."""
    size = 0
    for (reach, entry_bytes), layers in kinds.items():
        entries = 1 if reach == FIXED else rules.block_tokens
        size += layers * entry_bytes * entries * _blocks(reach, rules.block_tokens, ctx, rules)
    return Paging(1, size)


def _blocks(reach: Reach, block_tokens: int, ctx: int, rules: PagingRules) -> int:
    """For one sequence, as in `max_memory_usage_bytes` (v1/kv_cache_interface.py).

    A window or chunk also holds the tokens being prefilled, until their step is done.
    """
    match reach.retention:
        case "window":
            return ceil_div(min(reach.span - 1 + rules.tokens_in_flight, ctx), block_tokens) + 1
        case "chunk":
            return ceil_div(min(reach.span + rules.tokens_in_flight, ctx), block_tokens)
        case "fixed":
            return 2 if rules.prefix_caching else 1
    return ceil_div(reach.held(ctx), block_tokens)
