"""What a model remembers between calls, and what its layers share within one."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn


@dataclass
class KvCache:
    length: int = 0
    tensors: dict[tuple[nn.Module, str], Tensor] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        """By storage, so that a slice cannot hide the tensor that it keeps alive."""
        return sum(tensor.untyped_storage().nbytes() for tensor in self.tensors.values())


@dataclass
class ForwardPass:
    """One call of the model. Sequences are laid out as (batch, tokens, ...)."""

    tokens: Tensor
    embedded: Tensor
    cache: KvCache | None
    state_dtype: torch.dtype
    skip_masked: bool
    """Score only the pairs that the mask allows, as a fused kernel does, and not all of them."""
    shared_kv: dict[object, tuple[Tensor, Tensor]] = field(default_factory=dict)
    ratings: Tensor | None = None
    """How the last indexer rated each position, for the layers that attend to the best."""

    @property
    def start(self) -> int:
        return self.cache.length if self.cache else 0

    @property
    def end(self) -> int:
        return self.start + self.tokens.shape[1]

    def recall(self, owner: nn.Module, name: str) -> Tensor | None:
        return self.cache.tensors.get((owner, name)) if self.cache else None

    def store(self, owner: nn.Module, name: str, tensor: Tensor) -> None:
        if self.cache:
            self.cache.tensors[owner, name] = tensor.clone(memory_format=torch.contiguous_format)

    def extend(self, owner: nn.Module, name: str, new: Tensor, keep: int | None = None) -> Tensor:
        """The cached tokens and then the new ones. The last `keep` stay for the next call."""
        past = self.recall(owner, name)
        joined = new if past is None else torch.cat((past, new), dim=1)
        self.store(owner, name, joined[:, -keep:] if keep else joined)
        return joined

    def mask(self, keys: int, window: int | None = None, chunk: int | None = None) -> Tensor:
        """(batch, queries, keys): which of the latest `keys` positions each new token may see."""
        query = torch.arange(self.start, self.end, device=self.tokens.device)[:, None]
        key = torch.arange(self.end - keys, self.end, device=self.tokens.device)
        visible = key <= query
        if window:
            visible &= query - key < window
        if chunk:
            visible &= query // chunk == key // chunk
        return visible.expand(len(self.tokens), -1, -1)
