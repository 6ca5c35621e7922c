"""How SGLang divides its pool among full attention, sliding windows and recurrent state.

The rules are in model_executor/pool_configurator.py and mem_cache/kv_cache_configurator.py. The
division is fixed at the start, so whichever part runs out first limits the batch.
"""

from collections.abc import Iterator
from typing import NamedTuple

from llmsize.inventory.reach import FIXED
from llmsize.serving.deployment import Holding
from llmsize.serving.engines.base import Paging
from llmsize.serving.engines.gpu_server.entries import (
    compressed_entry_bytes,
    compressed_parts,
    compressor_token_bytes,
    layer_kinds,
    packed_fp8_bytes,
    spans_pooled,
)
from llmsize.units import ceil_div

# Requests that a compressor's state is kept for, beyond those that run.
_SPARE_REQUESTS = 3


class PoolRules(NamedTuple):
    page_tokens: int
    chunk_tokens: int
    window_ratio: float | None
    """The window pool's tokens over the full pool's. None where windows get no pool."""
    state_ratio: float
    """The recurrent pool's bytes over the rest."""
    states: int
    """The slots that one sequence takes in the recurrent pool."""
    fixed_states: int | None
    """That pool's slots, where they are set by the limit on requests."""
    draft_states: int
    """Kept for each request beside its slots, to undo rejected tokens."""
    requests: int
    dcp: int


class Pools(NamedTuple):
    token_bytes: float
    """For each token of the full pool, with its share of the window pool."""
    window: int
    """The widest that has a pool, or 0."""
    state_bytes: int
    fixed_bytes: float
    rules: PoolRules

    def tokens(self, budget_bytes: float) -> int:
        """`max_total_num_tokens`."""
        left_bytes = budget_bytes - self.fixed_bytes
        if self._shares_with_state:
            slots = left_bytes * self._state_share // self._slot_bytes
            left_bytes -= slots * self._slot_bytes
        page = self.rules.page_tokens
        return int(max(0, left_bytes) // self.token_bytes) // page * page

    def pagings(self, ctx: int) -> Iterator[Paging]:
        """For each part, how large the whole pool must be to give it room for a batch."""
        rules, page = self.rules, self.rules.page_tokens
        token_bytes = self.token_bytes
        if self._shares_with_state and token_bytes:
            token_bytes /= 1 - self._state_share
        if token_bytes:
            yield Paging(token_bytes * page, ceil_div(ctx, page * rules.dcp), self.fixed_bytes)
        if self.window and rules.window_ratio:
            # Tokens leave the window's pool between steps, so one prompt's chunk is there too.
            held = min(ctx, self.window + page)
            window_token_bytes = token_bytes / rules.window_ratio
            chunk_bytes = min(rules.chunk_tokens, ctx - held) * window_token_bytes
            blocks = ceil_div(held, page)
            yield Paging(window_token_bytes * page, blocks, self.fixed_bytes + chunk_bytes)
        if self._shares_with_state:
            slot_bytes = self._slot_bytes / self._state_share
            yield Paging(slot_bytes, rules.states, self.fixed_bytes + slot_bytes)
        elif self.state_bytes and not token_bytes:
            yield Paging(self.state_bytes, 1, self.state_bytes)

    @property
    def _shares_with_state(self) -> bool:
        return bool(self.state_bytes) and not self.rules.fixed_states

    @property
    def _state_share(self) -> float:
        return self.rules.state_ratio / (1 + self.rules.state_ratio)

    @property
    def _slot_bytes(self) -> float:
        return self.state_bytes * (1 + self.rules.draft_states / self.rules.states)


def pools_of(holdings: tuple[Holding, ...], rules: PoolRules) -> Pools:
    if compressed_parts(holdings):
        return _compressed_pools(holdings, rules)
    kinds = layer_kinds(holdings)
    has_full_layers = any(kind.reach.retention == "all" for kind in kinds)
    token_bytes, window, state_bytes = 0.0, 0, 0
    for (reach, entry_bytes), layers in kinds.items():
        if reach == FIXED:
            state_bytes += entry_bytes * layers
        elif reach.is_windowed and has_full_layers and rules.window_ratio:
            token_bytes += entry_bytes * layers * rules.window_ratio
            window = max(window, reach.span)
        else:
            token_bytes += entry_bytes * layers
    fixed_states = 0
    if rules.fixed_states:  # One more stands in for the padding of a batch.
        fixed_states = (rules.fixed_states + 1) * (1 + rules.draft_states)
    return Pools(token_bytes, window, state_bytes, fixed_states * state_bytes, rules)


def _compressed_pools(holdings: tuple[Holding, ...], rules: PoolRules) -> Pools:
    """A compressor has a ring of state for each request, or if it overlaps, each window page."""
    kv_dtype, ratio = holdings[0].served.cache.kv_dtype, rules.window_ratio or 1
    token_bytes, fixed_bytes, window = 0.0, 0.0, 0
    for part, layers in compressed_parts(holdings).items():
        window = max(window, part.window)
        entry_bytes = compressed_entry_bytes(part, kv_dtype)
        token_bytes += layers * ratio * entry_bytes
        if not part.ratio:
            continue
        compressor_bytes = compressor_token_bytes(part, part.head_dim)
        if part.indexer:
            entry_bytes += packed_fp8_bytes(part.indexer.head_dim)
            compressor_bytes += compressor_token_bytes(part, part.indexer.head_dim)
        token_bytes += layers * entry_bytes / part.ratio
        ring_bytes = spans_pooled(part) * part.ratio * compressor_bytes
        if rules.draft_states:  # Speculation doubles the rings, so that it can undo its tokens.
            ring_bytes *= 2
        if part.overlap:
            token_bytes += layers * ratio * ring_bytes / rules.page_tokens
        else:
            fixed_bytes += layers * ring_bytes * (rules.requests + _SPARE_REQUESTS)
    return Pools(token_bytes, window, 0, fixed_bytes, rules)
