"""The mixers that carry a state of fixed size, run one token at a time."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, silu, softplus

from llmsize.specs import recurrent as specs
from llmsize.specs.model import Settings
from llmsize.validation.reference.cache import ForwardPass
from llmsize.validation.reference.layers import Linear, Norm, split_heads
from llmsize.validation.reference.sizes import inner_channels, time_step_rank


class Mixer(nn.Module):
    component = "recurrent"

    def scan(
        self,
        step: ForwardPass,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        decay: Tensor,
        beta: Tensor | None = None,
    ) -> Tensor:
        """Each head's state is a (key, value) matrix: it decays, takes in k x v, and is read by q.

        Inputs are (batch, tokens, heads, channels); `decay` has a last axis more, to fit the state.
        With `beta` this is the delta rule, which writes only what the state gets wrong about k.
        """
        state = step.recall(self, "state")
        if state is None:
            state = v.new_zeros(len(v), v.shape[2], k.shape[3], v.shape[3])
        state, outputs = state.float(), []
        for t in range(v.shape[1]):
            query, key, value = (x[:, t, :, None].float() for x in (q, k, v))
            state = state * decay[:, t]
            if beta is not None:
                value = beta[:, t, :, None, None] * (value - key @ state)
            state = state + key.mT @ value
            outputs.append((query @ state).flatten(1))
        step.store(self, "state", state.to(step.state_dtype))
        return torch.stack(outputs, dim=1).to(v.dtype)


class CausalConv(nn.Module):
    """A depthwise convolution that remembers its last `kernel - 1` inputs."""

    def __init__(self, channels: int, kernel: int, bias: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv1d(channels, channels, kernel, groups=channels, bias=bias)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        past = step.recall(self, "inputs")
        if past is None:
            past = x.new_zeros(len(x), self.conv.kernel_size[0] - 1, x.shape[2])
        joined = torch.cat((past.to(x.dtype), x), dim=1)
        step.store(self, "inputs", joined[:, x.shape[1] :].to(step.state_dtype))
        y: Tensor = self.conv(joined.mT)
        return y.mT


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def _decay(log_rate: Tensor, time: Tensor) -> Tensor:
    return torch.exp(-log_rate.exp() * time)


class MambaModule(Mixer):
    """One head, with a decay for every element of the state."""

    def __init__(self, part: specs.Mamba, settings: Settings) -> None:
        super().__init__()
        hidden = settings.hidden_size
        inner, rank = inner_channels(part, hidden), time_step_rank(part, hidden)
        self.sizes = [rank, part.state, part.state]
        self.project = Linear(hidden, 2 * inner, part.bias)
        self.conv = CausalConv(inner, part.kernel, part.conv_bias)
        self.select = Linear(inner, sum(self.sizes))
        self.norms = nn.ModuleList(
            Norm(size) if part.inner_norms else nn.Identity() for size in self.sizes
        )
        self.time = Linear(rank, inner, bias=True)
        self.log_rate, self.skip = _zeros(part.state, inner), _zeros(inner)
        self.out = Linear(inner, hidden, part.bias)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        x, gate = self.project(x).chunk(2, dim=-1)
        x = silu(self.conv(x, step))
        selected = torch.split(self.select(x)[:, :, None], self.sizes, dim=-1)
        time, b, c = (norm(part) for norm, part in zip(self.norms, selected, strict=True))
        time = softplus(self.time(time))
        y = self.scan(step, c, b, x[:, :, None] * time, _decay(self.log_rate, time[:, :, None]))
        return self.out((y + self.skip * x) * silu(gate))


class Mamba2Module(Mixer):
    def __init__(self, part: specs.Mamba2, settings: Settings) -> None:
        super().__init__()
        hidden, inner = settings.hidden_size, part.heads * part.head_dim
        self.part = part
        self.convolved = [inner, part.groups * part.state, part.groups * part.state]
        self.projected = [inner, sum(self.convolved), part.heads]
        self.project = Linear(hidden, sum(self.projected), part.bias in (True, "in"))
        self.conv = CausalConv(sum(self.convolved), part.kernel, part.conv_bias)
        self.time_bias, self.log_rate = _zeros(part.heads), _zeros(part.heads)
        self.skip = _zeros(part.heads, 1)
        self.norm = Norm(inner) if part.gated_norm else nn.Identity()
        self.out = Linear(inner, hidden, part.bias in (True, "out"))

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        heads, groups = self.part.heads, self.part.groups
        gate, mixed, time = torch.split(self.project(x), self.projected, dim=-1)
        x, b, c = torch.split(silu(self.conv(mixed, step)), self.convolved, dim=-1)
        x, b, c = (
            split_heads(x, heads),
            *(split_heads(shared, groups, heads // groups) for shared in (b, c)),
        )
        time = softplus(time + self.time_bias)
        y = self.scan(step, c, b, x * time[..., None], _decay(self.log_rate, time)[..., None, None])
        return self.out(self.norm((y + (self.skip * x).flatten(2)) * silu(gate)))


class DeltaNetModule(Mixer):
    def __init__(self, part: specs.DeltaNet, settings: Settings) -> None:
        super().__init__()
        hidden, heads = settings.hidden_size, part.value_heads
        keys, values = part.key_heads * part.key_dim, heads * part.value_dim
        self.part, self.sizes = part, [keys, keys, values]
        self.qkv = Linear(hidden, sum(self.sizes))
        self.conv = CausalConv(sum(self.sizes), part.kernel)
        self.beta, self.time = Linear(hidden, heads), Linear(hidden, heads, bias=True)
        self.log_rate = _zeros(heads)
        self.gate, self.norm = Linear(hidden, values), Norm(part.value_dim)
        self.out = Linear(values, hidden)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        heads, key_heads = self.part.value_heads, self.part.key_heads
        q, k, v = torch.split(silu(self.conv(self.qkv(x), step)), self.sizes, dim=-1)
        q, k = (
            normalize(split_heads(one, key_heads, heads // key_heads), dim=-1) for one in (q, k)
        )
        decay = _decay(self.log_rate, softplus(self.time(x)))[..., None, None]
        y = self.scan(step, q, k, split_heads(v, heads), decay, self.beta(x).sigmoid())
        return self.out(self.norm(split_heads(y, heads)).flatten(2) * silu(self.gate(x)))


class KdaModule(Mixer):
    """DeltaNet with a decay for each key channel."""

    def __init__(self, part: specs.Kda, settings: Settings) -> None:
        super().__init__()
        hidden, size, inner = settings.hidden_size, part.head_dim, part.heads * part.head_dim
        self.heads = part.heads
        self.qkv = Linear(hidden, 3 * inner)
        self.conv = CausalConv(3 * inner, part.kernel)
        self.beta = Linear(hidden, part.heads)
        self.time = nn.Sequential(Linear(hidden, size), Linear(size, inner, bias=True))
        self.log_rate = _zeros(part.heads, 1)
        self.gate: nn.Module
        if part.full_rank_gate:
            self.gate = Linear(hidden, inner)
        else:
            self.gate = nn.Sequential(Linear(hidden, size), Linear(size, inner))
        self.norm = Norm(size)
        self.out = Linear(inner, hidden)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        mixed = silu(self.conv(self.qkv(x), step))
        q, k, v = (split_heads(one, self.heads) for one in mixed.chunk(3, dim=-1))
        decay = _decay(self.log_rate, split_heads(softplus(self.time(x)), self.heads))[..., None]
        q, k = normalize(q, dim=-1), normalize(k, dim=-1)
        y = split_heads(self.scan(step, q, k, v, decay, self.beta(x).sigmoid()), self.heads)
        return self.out(self.norm(y).flatten(2) * self.gate(x).sigmoid())


class ShortConvModule(Mixer):
    def __init__(self, part: specs.ShortConv, settings: Settings) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.project = Linear(hidden, 3 * hidden, part.bias)
        self.conv = CausalConv(hidden, part.kernel, part.bias)
        self.out = Linear(hidden, hidden, part.bias)

    def forward(self, x: Tensor, step: ForwardPass) -> Tensor:
        before, after, x = self.project(x).chunk(3, dim=-1)
        return self.out(after * self.conv(before * x, step))
