"""vLLM's paged cache: layers of several kinds draw equal blocks from one pool."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from llmsize.inventory.reach import FIXED, Reach
from llmsize.inventory.records import Cache, Inventory
from llmsize.serving.setup import Paging, Setup
from llmsize.specs.attention import LatentAttention
from llmsize.specs.model import AnyPart
from llmsize.units import ceil_div, round_up

# fp8 entries of sparse attention carry an fp32 scale for this many elements.
_SCALE_GROUP = 128
# Kinds with nearly equal layer counts are padded to the larger, and not cut by the smaller.
_PAD_UP_RATIO = 1.5


class PagingRules(NamedTuple):
    block_tokens: int
    tokens_in_flight: int
    prefix_caching: bool


class _Kind(NamedTuple):
    reach: Reach
    entry_bytes: int
    """For one token, or for a whole recurrent state."""


def vllm_paging(setup: Setup, stage: Inventory, rules: PagingRules) -> Paging | None:
    kinds: Counter[_Kind] = Counter()
    for group in stage.groups:
        for piece in group.pieces:
            for kind in _kinds(setup, piece.part, piece.caches):
                kinds[kind] += len(group.layers)
    if not kinds:
        return None
    reaches = {kind.reach for kind in kinds}
    if len(reaches) == 1:  # One group, whose block is a page of every layer.
        [reach] = reaches
        entries = 1 if reach == FIXED else rules.block_tokens
        block_bytes = entries * sum(kind.entry_bytes * layers for kind, layers in kinds.items())
        return Paging(block_bytes, _blocks(reach, rules.block_tokens, setup.ctx, rules))
    if any(reach.retention == "compressed" for reach in reaches):
        return _ungrouped(kinds, setup.ctx, rules)
    return _grouped(kinds, setup.ctx, rules)


def _kinds(setup: Setup, part: AnyPart | None, caches: tuple[Cache, ...]) -> Iterator[_Kind]:
    """A part's caches that are kept alike share a page."""
    sizes: Counter[Reach] = Counter()
    for cache in caches:
        if cache.owned and cache.elements:
            sizes[cache.reach._replace(top_k=None)] += _entry_bytes(setup, part, cache)
    return (_Kind(reach, size) for reach, size in sizes.items())


def _entry_bytes(setup: Setup, part: AnyPart | None, cache: Cache) -> int:
    if cache.kind == "index":
        return _packed_fp8(cache.elements)
    if isinstance(part, LatentAttention) and part.top_k and setup.cache.kv_dtype == "fp8":
        return _packed_fp8(part.kv_rank) + 2 * part.rope_dim
    return round(setup.cache.entry_bytes(cache))


def _packed_fp8(elements: int) -> int:
    return elements + 4 * ceil_div(elements, _SCALE_GROUP)


def _grouped(kinds: Counter[_Kind], ctx: int, rules: PagingRules) -> Paging:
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


def _ungrouped(kinds: Counter[_Kind], ctx: int, rules: PagingRules) -> Paging:
    """vLLM packs compressed attention's pages in a way of its own; this leaves out any padding."""
    size = 0
    for (reach, entry_bytes), layers in kinds.items():
        entries = 1 if reach == FIXED else rules.block_tokens
        size += layers * entry_bytes * entries * _blocks(reach, rules.block_tokens, ctx, rules)
    return Paging(1, size)


def _blocks(reach: Reach, block_tokens: int, ctx: int, rules: PagingRules) -> int:
    """A window or chunk also holds the tokens being prefilled, until their step is done."""
    match reach.retention:
        case "window":
            return ceil_div(min(reach.span - 1 + rules.tokens_in_flight, ctx), block_tokens) + 1
        case "chunk":
            return ceil_div(min(reach.span + rules.tokens_in_flight, ctx), block_tokens)
        case "fixed":
            return 1 + rules.prefix_caching
    return ceil_div(reach.held(ctx), block_tokens)
