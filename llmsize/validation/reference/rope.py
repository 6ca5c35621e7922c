"""Rotary position embeddings."""

import math

import torch
from torch import Tensor, nn

from llmsize.specs.rope import Rope, Scaling
from llmsize.validation.reference.sizes import rotating_channels


class Rotary(nn.Module):
    """Turns channel i with channel i + pairs, by an angle that grows with the position."""

    def __init__(self, rope: Rope, head_dim: int) -> None:
        super().__init__()
        self.rope = rope
        self.dims = rotating_channels(rope, head_dim)
        self.spread = head_dim if rope.proportional else self.dims

    def forward(self, x: Tensor, start: int) -> Tensor:
        """`x` is (batch, tokens, heads, channels), and its first token is at `start`."""
        end = start + x.shape[1]
        positions = torch.arange(start, end, device="cpu")
        angles = positions[:, None, None] * self.frequencies(end)
        cos, sin = angles.cos().to(x), angles.sin().to(x)
        pairs = self.dims // 2
        left, right, still = torch.split(x, [pairs, pairs, x.shape[-1] - self.dims], dim=-1)
        return torch.cat((left * cos - right * sin, right * cos + left * sin, still), dim=-1)

    def frequencies(self, length: int) -> Tensor:
        """Radians a token for each pair, in a sequence of `length` tokens."""
        pair = torch.arange(self.dims // 2, dtype=torch.float64, device="cpu")
        plain = torch.exp(-2 * pair / self.spread * math.log(self.rope.base))
        if not (scaling := self.rope.scaling):
            return plain
        match scaling.type:
            case "linear":
                return plain / scaling.factor
            case "longrope":
                is_short = length <= scaling.original_context
                divisors = scaling.short_factors if is_short else scaling.long_factors
                return plain / plain.new_tensor(divisors)
            case "ntk" | "dynamic":
                # The first pair keeps its speed, and the last is slowed by the whole stretch.
                depth = pair / max(self.spread / 2 - 1, 1)
                return plain / torch.exp(depth * math.log(_stretch(scaling, length)))
            case "yarn":
                slowed = _rising(pair, *self._yarn_pairs(scaling))
                return torch.lerp(plain, plain / scaling.factor, slowed)
            case "llama3":
                turns = plain * scaling.original_context / math.tau
                kept = _rising(turns, scaling.low_freq_factor, scaling.high_freq_factor)
                return torch.lerp(plain / scaling.factor, plain, kept)

    def _yarn_pairs(self, scaling: Scaling) -> tuple[float, float]:
        """Which pairs make `beta_fast` and `beta_slow` turns in the original context."""
        pairs_per_log = self.spread / (2 * math.log(self.rope.base))
        first_pair_turns = scaling.original_context / math.tau
        fast = pairs_per_log * math.log(first_pair_turns / scaling.beta_fast)
        slow = pairs_per_log * math.log(first_pair_turns / scaling.beta_slow)
        if scaling.truncate:
            fast, slow = math.floor(fast), math.ceil(slow)
        return max(fast, 0), min(slow, self.spread - 1)


def _stretch(scaling: Scaling, length: int) -> float:
    if scaling.type == "ntk":
        return scaling.factor
    overrun = max(length - scaling.original_context, 0) / scaling.original_context
    return 1 + scaling.factor * overrun


def _rising(x: Tensor, low: float, high: float) -> Tensor:
    return (x > low).to(x) if low == high else ((x - low) / (high - low)).clamp(0, 1)
