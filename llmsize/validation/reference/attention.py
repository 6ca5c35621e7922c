"""Grouped-query attention with a KV cache."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from llmsize.specs import attention as specs
from llmsize.specs.model import Settings
from llmsize.validation.reference.cache import ForwardPass
from llmsize.validation.reference.indexer import GroupedIndexerModule, keep_best
from llmsize.validation.reference.layers import Linear, Norm, softcap, split_heads
from llmsize.validation.reference.rope import Rotary
from llmsize.validation.reference.sizes import head_channels


class Scoring(NamedTuple):
    """Softmax attention over (batch, tokens, heads, channels), with fewer KV heads or as many."""

    scale: float
    cap: float | None = None
    sinks: Tensor | None = None

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, skip_masked: bool) -> Tensor:
        if not skip_masked:
            return self._all_pairs(q, k, v, mask)
        outputs = []
        for query, visible in zip(torch.split(q, 1, dim=1), mask.unbind(1), strict=True):
            keys, values = (x[visible].view(len(q), -1, *x.shape[2:]) for x in (k, v))
            outputs.append(self._all_pairs(query, keys, values))
        return torch.cat(outputs, dim=1)

    def _all_pairs(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        group = q.shape[2] // k.shape[2]
        k, v = (x.repeat_interleave(group, dim=2).transpose(1, 2) for x in (k, v))
        scores = softcap(q.transpose(1, 2) @ k.mT * self.scale, self.cap).float()
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None], -torch.inf)
        if self.sinks is not None:  # A sink takes its share of the softmax, and has no value.
            sinks = self.sinks.float()[:, None, None].expand(*scores.shape[:-1], 1)
            scores = torch.cat((scores, sinks), dim=-1)
        weights = scores.softmax(-1)[..., : k.shape[2]]
        return (weights.to(v.dtype) @ v).transpose(1, 2)


def output_gate(
    part: specs.Attention | specs.LatentAttention, value_dim: int, hidden: int
) -> Linear | None:
    if not part.gate:
        return None
    has_query_bias = part.gate is True and part.bias in (True, "qkv")
    return Linear(hidden, part.heads * (1 if part.gate == "head" else value_dim), has_query_bias)


def gated(y: Tensor, gate: Linear | None, x: Tensor) -> Tensor:
    """The heads' outputs side by side, through the gate if there is one."""
    if gate:
        y = y * split_heads(gate(x), y.shape[2]).sigmoid()
    return y.flatten(2)


class AttentionModule(nn.Module):
    component = "attention"

    def __init__(self, part: specs.Attention, settings: Settings) -> None:
        super().__init__()
        hidden, heads = settings.hidden_size, part.heads
        self.kv_heads = kv_heads = part.kv_heads or heads
        self.part = part
        self.key_dim, self.value_dim = head_channels(part, hidden)
        bias = part.bias in (True, "qkv")
        self.q = Linear(hidden, heads * self.key_dim, bias)
        self.q_norm = self._qk_norm(heads, settings)
        if not part.shared_kv:
            self.k = Linear(hidden, kv_heads * self.key_dim, bias)
            self.k_norm = self._qk_norm(kv_heads, settings)
            if not part.keys_as_values:
                self.v = Linear(hidden, kv_heads * self.value_dim, bias)
        self.gate = output_gate(part, self.value_dim, hidden)
        self.indexer = GroupedIndexerModule(part.indexer, settings) if part.indexer else None
        self.out = Linear(heads * self.value_dim, hidden, part.bias in (True, "out"))
        self.sinks = nn.Parameter(torch.zeros(heads)) if part.sinks else None
        self.rotary = Rotary(part.rope, self.key_dim) if part.rope else None

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        part = self.part
        q = self._heads(self.q(x), self.q_norm, step)
        kind = (part.window, part.chunk, self.kv_heads, self.key_dim, self.value_dim)
        if not part.shared_kv:
            step.shared_kv[kind] = self._keys_and_values(x, step)
        k, v = step.shared_kv[kind]
        mask = step.mask(k.shape[1], part.window, part.chunk)
        if self.indexer and part.top_k:
            mask = keep_best(mask, self.indexer(x, step), part.top_k)
        scoring = Scoring(self.key_dim**-0.5, part.softcap, self.sinks)
        return self.out(gated(scoring.attend(q, k, v, mask, step.skip_masked), self.gate, x))

    def _keys_and_values(self, x: Tensor, step: ForwardPass) -> tuple[Tensor, Tensor]:
        k = self.k(x)
        v = split_heads(k if self.part.keys_as_values else self.v(x), self.kv_heads)
        k = self._heads(k, self.k_norm, step)
        keep = self.part.window or self.part.chunk
        return step.extend(self, "keys", k, keep), step.extend(self, "values", v, keep)

    def _heads(self, x: Tensor, norm: nn.Module, step: ForwardPass) -> Tensor:
        """Split queries or keys into heads, normed and rotated."""
        shape = (*x.shape[:2], -1, self.key_dim)
        x = norm(x).view(shape) if self.part.qk_norm == "full" else norm(x.view(shape))
        rotated: Tensor = self.rotary(x, step.start) if self.rotary else x
        return rotated

    def _qk_norm(self, heads: int, settings: Settings) -> nn.Module:
        match self.part.qk_norm:
            case "head":
                return Norm(self.key_dim, kind=settings.norm)
            case "per_head":
                return Norm(heads, self.key_dim)
            case "full":
                return Norm(heads * self.key_dim)
            case "plain":
                return Norm(self.key_dim, kind="plain")
        return nn.Identity()
