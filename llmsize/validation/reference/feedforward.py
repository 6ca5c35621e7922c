"""The parts that work on each token alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from llmsize.specs import feedforward as specs
from llmsize.specs.model import Settings
from llmsize.validation.reference.cache import ForwardPass
from llmsize.validation.reference.layers import Linear, counted_as
from llmsize.validation.reference.sizes import inner_channels


def activate(up: Tensor, gate: Tensor | None) -> Tensor:
    """SwiGLU, or GELU where there is no gate."""
    return functional.gelu(up) if gate is None else functional.silu(gate) * up


class Network(nn.Module):
    def __init__(self, size: int, width: int, gated: bool, bias: bool) -> None:
        super().__init__()
        self.gate = Linear(size, width, bias) if gated else None
        self.up = Linear(size, width, bias)
        self.down = Linear(width, size, bias)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        return self.down(activate(self.up(x), self.gate(x) if self.gate else None))


class MlpModule(Network):
    component = "mlp"

    def __init__(self, part: specs.Mlp, settings: Settings) -> None:
        hidden = settings.hidden_size
        super().__init__(hidden, inner_channels(part, hidden), part.gated, part.bias)


class Stacked(nn.Module):
    """A linear layer for each expert, in one tensor."""

    def __init__(self, experts: int, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(experts, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(experts, outputs)) if bias else None

    def forward(self, x: Tensor, expert: int) -> Tensor:
        bias = None if self.bias is None else self.bias[expert]
        return functional.linear(x, self.weight[expert], bias)


class Experts(nn.Module):
    component = "experts"

    def __init__(self, part: specs.Moe, size: int) -> None:
        super().__init__()
        self.gate = Stacked(part.experts, size, part.width, part.bias) if part.gated else None
        self.up = Stacked(part.experts, size, part.width, part.bias)
        self.down = Stacked(part.experts, part.width, size, part.bias)

    def forward(self, x: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        """Each expert sees only its own tokens. `chosen` and `shares` are (tokens, top_k)."""
        y = torch.zeros_like(x)
        for expert in sorted(set(chosen.flatten().tolist())):
            rows, slots = torch.where(chosen == expert)
            mine = x[rows]
            inner = activate(self.up(mine, expert), self.gate(mine, expert) if self.gate else None)
            y = y.index_add(0, rows, (self.down(inner, expert) * shares[rows, slots, None]).to(y))
        return y


class MoeModule(nn.Module):
    component = "mlp"

    def __init__(self, part: specs.Moe, settings: Settings) -> None:
        super().__init__()
        hidden, latent, bias = settings.hidden_size, part.latent_dim, part.shared_bias
        self.top_k = part.top_k
        self.router = counted_as("router", Linear(hidden, part.experts, part.router_bias))
        self.to_latent = Linear(hidden, latent, bias) if latent else nn.Identity()
        self.experts = Experts(part, latent or hidden)
        self.from_latent = Linear(latent, hidden, bias) if latent else nn.Identity()
        self.shared = self.shared_gate = None
        if part.shared_width:
            shared = Network(hidden, part.shared_width, part.gated, bias)
            self.shared = counted_as("shared_experts", shared)
            if part.shared_gate:
                self.shared_gate = counted_as("router", Linear(hidden, 1))

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        tokens = x.flatten(0, 1)
        shares, chosen = self.router(tokens).softmax(-1).topk(self.top_k)
        y: Tensor = self.from_latent(self.experts(self.to_latent(tokens), chosen, shares))
        if self.shared:
            gate = self.shared_gate(tokens).sigmoid() if self.shared_gate else 1
            y = y + gate * self.shared(tokens, step)
        return y.view_as(x)


class LayerEmbeddingModule(nn.Module):
    """The token's row in this layer's table, plus a projection of its input embedding."""

    component = "other"

    def __init__(self, part: specs.LayerEmbedding, settings: Settings) -> None:
        super().__init__()
        hidden, rows = settings.hidden_size, part.vocab_size or settings.vocab_size
        self.table = counted_as("embedding", nn.Embedding(rows, part.width))
        self.project, self.gate = Linear(hidden, part.width), Linear(hidden, part.width)
        self.out = Linear(part.width, hidden)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        row = self.table(step.tokens % self.table.num_embeddings) + self.project(step.embedded)
        return self.out(functional.gelu(self.gate(x)) * row)
