"""The two ways in which an engine may cache more than a model needs."""

from collections.abc import Iterator
from typing import NamedTuple

from llmsize.inventory.lower import lower
from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.records import Cache, Inventory, Piece
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import Model


class CacheRules(NamedTuple):
    """An engine's exceptions for one model."""

    model: Model
    ignores_windows: bool
    caches_whole_heads: bool
    """In place of a latent."""

    def inventory(self) -> Inventory:
        inventory = lower(self.model)
        if not (self.ignores_windows or self.caches_whole_heads):
            return inventory
        return inventory.with_pieces(self._piece)

    def notes(self, engine: str) -> Iterator[str]:
        model = self.model
        attention = (part for _, part in model.parts() if isinstance(part, Attention))
        has_windows = any(part.window or part.chunk for part in attention)
        if self.ignores_windows and has_windows:
            yield f"{engine} ignores {model.family}'s window, and caches every token."
        if self.caches_whole_heads:
            yield f"{engine} caches whole keys and values for this model, and not the latent."
        if not model.family and (has_windows or model.has_part(LatentAttention)):
            yield (
                f"{engine} caches far more than this for some families with a window or a latent. "
                "This model names no family; add --set family=MODEL_TYPE."
            )

    def _piece(self, piece: Piece) -> Piece:
        work = tuple(one._replace(reach=self._reach(one.reach)) for one in piece.work)
        return piece._replace(caches=tuple(map(self._cache, piece.caches)), work=work)

    def _cache(self, cache: Cache) -> Cache:
        if self.caches_whole_heads and cache.kind == "latent":
            return cache._replace(kind="kv", elements=cache.mha_elements)
        return cache._replace(reach=self._reach(cache.reach))

    def _reach(self, needed: Reach) -> Reach:
        return ALL if self.ignores_windows and needed.is_windowed else needed
