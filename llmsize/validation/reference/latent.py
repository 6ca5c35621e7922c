"""Attention to low-rank entries: MLA with its indexer, and compressed attention."""

import torch
from torch import Tensor, nn

from llmsize.specs import attention as specs
from llmsize.specs.model import Settings
from llmsize.validation.reference.attention import Scoring, gated, output_gate
from llmsize.validation.reference.cache import ForwardPass
from llmsize.validation.reference.indexer import LatentIndexerModule, keep_best
from llmsize.validation.reference.layers import Held, Linear, Norm, split_heads
from llmsize.validation.reference.rope import Rotary


class LatentAttentionModule(nn.Module):
    """Caches one latent and one rotary key a token. `kv_up` expands a latent for every head."""

    component = "attention"

    def __init__(self, part: specs.LatentAttention, settings: Settings) -> None:
        super().__init__()
        hidden, heads, query_size = settings.hidden_size, part.heads, part.q_rank
        self.part = part
        self.q_down = nn.Sequential()
        if query_size:
            self.q_down = nn.Sequential(Linear(hidden, query_size, part.bias), Norm(query_size))
        self.q_up = Linear(query_size or hidden, heads * (part.nope_dim + part.rope_dim))
        self.kv_down = Linear(hidden, part.kv_rank + part.rope_dim, part.bias)
        self.kv_norm = Norm(part.kv_rank)
        self.kv_up = Linear(part.kv_rank, heads * (part.nope_dim + part.v_dim))
        self.gate = output_gate(part, part.v_dim, hidden)
        self.out = Linear(heads * part.v_dim, hidden, part.bias)
        self.rotary = Rotary(part.rope, part.rope_dim) if part.rope else None
        self.indexer = (
            LatentIndexerModule(part.indexer, query_size or hidden, hidden)
            if part.indexer
            else None
        )
        self.scoring = Scoring((part.nope_dim + part.rope_dim) ** -0.5)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        part, query = self.part, self.q_down(x)
        q = split_heads(self.q_up(query), part.heads)
        q_nope, q_rope = torch.split(q, [part.nope_dim, part.rope_dim], dim=-1)
        latent, k_rope = torch.split(
            self.kv_down(x)[:, :, None], [part.kv_rank, part.rope_dim], dim=-1
        )
        if self.rotary:
            q_rope, k_rope = self.rotary(q_rope, step.start), self.rotary(k_rope, step.start)
        entries = step.extend(self, "latent", torch.cat((self.kv_norm(latent), k_rope), dim=-1))

        mask = step.mask(entries.shape[1])
        if self.indexer:
            step.ratings = self.indexer(x, query, step)
        if part.top_k and step.ratings is not None:
            mask = keep_best(mask, step.ratings, part.top_k)
        attend = self._absorbed if step.start else self._expanded
        return self.out(gated(attend(q_nope, q_rope, entries, mask, step), self.gate, x))

    def _expanded(
        self, q_nope: Tensor, q_rope: Tensor, entries: Tensor, mask: Tensor, step: ForwardPass
    ) -> Tensor:
        """For a prompt: make every head's keys and values."""
        part = self.part
        latent, k_rope = torch.split(entries, [part.kv_rank, part.rope_dim], dim=-1)
        expanded = split_heads(self.kv_up(latent[:, :, 0]), part.heads)
        k_nope, v = torch.split(expanded, [part.nope_dim, part.v_dim], dim=-1)
        k = torch.cat((k_nope, k_rope.expand(-1, -1, part.heads, -1)), dim=-1)
        q = torch.cat((q_nope, q_rope), dim=-1)
        return self.scoring.attend(q, k, v, mask, step.skip_masked)

    def _absorbed(
        self, q_nope: Tensor, q_rope: Tensor, entries: Tensor, mask: Tensor, step: ForwardPass
    ) -> Tensor:
        """For decoding: move `kv_up` onto the query and the output, and attend to the latents."""
        part = self.part
        up = self.kv_up.weight.view(part.heads, -1, part.kv_rank)
        to_keys, to_values = up[:, : part.nope_dim], up[:, part.nope_dim :]
        q = torch.cat((_each_head(q_nope, to_keys), q_rope), dim=-1)
        y = self.scoring.attend(q, entries, entries[..., : part.kv_rank], mask, step.skip_masked)
        return _each_head(y, to_values.mT)


def _each_head(x: Tensor, matrices: Tensor) -> Tensor:
    """(batch, tokens, heads, in) through (heads, in, out)."""
    y = x.flatten(0, 1).transpose(0, 1) @ matrices
    return y.transpose(0, 1).reshape(*x.shape[:3], -1)


class CompressedAttentionModule(nn.Module):
    """Its parameters and its RoPE only: it has no forward pass."""

    component = "attention"

    def __init__(self, part: specs.CompressedAttention, settings: Settings) -> None:
        super().__init__()
        hidden, width = settings.hidden_size, part.heads * part.head_dim
        self.q = nn.Sequential(
            Linear(hidden, part.q_rank), Norm(part.q_rank), Linear(part.q_rank, width)
        )
        self.kv = nn.Sequential(Linear(hidden, part.head_dim), Norm(part.head_dim))
        self.sinks = nn.Parameter(torch.zeros(part.heads))
        self.groups = Held((part.out_groups, part.out_rank, width // part.out_groups), "attention")
        self.out = Linear(part.out_groups * part.out_rank, hidden)
        self.rotary = Rotary(part.rope, part.head_dim) if part.rope else None
        if part.ratio:
            self.pool = Compressor(hidden, part.head_dim, part.ratio, part.overlap)
            if index := part.indexer:
                self.index_pool = Compressor(hidden, index.head_dim, part.ratio, part.overlap)
                self.index_q = Linear(part.q_rank, index.heads * index.head_dim)
                self.index_mix = Linear(hidden, index.heads)


class Compressor(nn.Module):
    """With overlap, a token has values and gates for its own entry and for the next."""

    def __init__(self, hidden: int, size: int, ratio: int, overlap: bool) -> None:
        super().__init__()
        width = 2 * size if overlap else size
        self.values, self.gates = Linear(hidden, width), Linear(hidden, width)
        self.position_bias = nn.Parameter(torch.zeros(ratio, width))
        self.norm = Norm(size)
