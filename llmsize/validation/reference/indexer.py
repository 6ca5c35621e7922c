"""Indexers, which rate every earlier position cheaply so that attention can keep the best."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from llmsize.specs import attention as specs
from llmsize.specs.model import Settings
from llmsize.validation.reference.cache import ForwardPass
from llmsize.validation.reference.layers import Linear, Norm, split_heads


def keep_best(mask: Tensor, ratings: Tensor, top_k: int) -> Tensor:
    best = ratings.argsort(descending=True, stable=True)[..., :top_k]
    return mask & mask.new_zeros(mask.shape).scatter(-1, best, True)


class GroupedIndexerModule(nn.Module):
    """Beside grouped attention. A pool's key is the mean of its tokens', and heads count alike."""

    def __init__(self, spec: specs.Indexer, settings: Settings) -> None:
        super().__init__()
        self.spec, hidden = spec, settings.hidden_size
        self.q, self.k = Linear(hidden, spec.heads * spec.head_dim), Linear(hidden, spec.head_dim)
        self.q_norm = Norm(spec.head_dim, kind=settings.norm)
        self.k_norm = Norm(spec.head_dim, kind=settings.norm)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        q = self.q_norm(split_heads(self.q(x), self.spec.heads))
        pools = _full_pools(self, self.k(x), self.spec.pool, step)
        keys = step.extend(self, "keys", self.k_norm(pools.mean(2)))
        return _ratings(q, keys, None, self.spec.pool, step)


class LatentIndexerModule(nn.Module):
    """Beside MLA. Gates weigh the tokens of a pool, and each query weighs its heads."""

    def __init__(self, spec: specs.Indexer, query_size: int, hidden: int) -> None:
        super().__init__()
        self.spec = spec
        self.q = Linear(query_size, spec.heads * spec.head_dim)
        self.k = nn.Sequential(Linear(hidden, spec.head_dim), Norm(spec.head_dim, kind="layer"))
        self.mix = Linear(hidden, spec.heads)
        if spec.pool > 1:
            self.gates = Linear(hidden, spec.head_dim)
            self.position_bias = nn.Parameter(torch.zeros(spec.pool, spec.head_dim))

    def forward(self, x: Tensor, query: Tensor, step: ForwardPass) -> Tensor:
        k, pool = self.k(x), self.spec.pool
        if pool > 1:
            both = torch.cat((k, self.gates(x)), dim=-1)
            k, gates = _full_pools(self, both, pool, step).chunk(2, dim=-1)
            k = (k * (gates + self.position_bias).softmax(2)).sum(2)
        q = split_heads(self.q(query), self.spec.heads)
        return _ratings(q, step.extend(self, "keys", k), self.mix(x)[:, :, None], pool, step)


def _full_pools(owner: nn.Module, new: Tensor, pool: int, step: ForwardPass) -> Tensor:
    """(batch, pools, pool, channels): those that this call fills. Other tokens wait in a buffer."""
    if (buffer := step.recall(owner, "waiting")) is not None:
        new = torch.cat((buffer[:, : step.start % pool].to(new), new), dim=1)
    pools, left = divmod(new.shape[1], pool)
    if pool > 1:
        waiting = pad(new[:, pools * pool :], (0, 0, 0, pool - left))
        step.store(owner, "waiting", waiting.to(step.state_dtype))
    return new[:, : pools * pool].reshape(len(new), pools, pool, new.shape[-1])


def _ratings(q: Tensor, keys: Tensor, mix: Tensor | None, pool: int, step: ForwardPass) -> Tensor:
    """(batch, queries, positions): a pool's score, +inf until it is full, -inf for the future."""

    def scores(rows: slice, pools: int) -> Tensor:
        by_head = (q[:, rows] @ keys[:, None, :pools].mT).relu()
        mixed = by_head.sum(2) if mix is None else (mix[:, rows] @ by_head)[:, :, 0]
        return pad(mixed.repeat_interleave(pool, dim=-1), (0, step.end - pools * pool))

    if step.skip_masked:
        rows = [scores(slice(t, t + 1), (step.start + t + 1) // pool) for t in range(q.shape[1])]
    else:
        rows = [scores(slice(None), step.end // pool)]
    positions = torch.arange(step.end, device=q.device)
    is_waiting = positions // pool == (positions[step.start :, None] + 1) // pool
    ratings = torch.cat(rows, dim=1).masked_fill(is_waiting, torch.inf)
    return ratings.masked_fill(~step.mask(step.end), -torch.inf)
