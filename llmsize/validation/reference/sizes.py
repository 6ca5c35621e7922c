"""The sizes that a spec leaves to a default, worked out again from docs/spec-fields.md.

The spec's classes have methods for these, and the arithmetic under test calls them. The reference
model must not, or a fault in one would be on both sides of the comparison.
"""

import math
from itertools import cycle, islice

from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import Model
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import Mamba
from llmsize.specs.rope import Rope


def block_order(model: Model) -> list[str]:
    layers = model.settings.layers
    first = [run.block for run in model.first for _ in range(min(run.layers, layers))][:layers]
    period = (run.block for run in model.pattern for _ in range(run.layers))
    return first + list(islice(cycle(period), layers - len(first)))


def head_channels(part: Attention, hidden_size: int) -> tuple[int, int]:
    """Of a key head and of a value head."""
    key = part.head_dim or hidden_size // part.heads
    return key, part.v_dim or key


def inner_channels(part: Mlp | Mamba, hidden_size: int) -> int:
    if part.width:
        return part.width
    return max(1, math.floor((part.expand or 0) * hidden_size))


def time_step_rank(part: Mamba, hidden_size: int) -> int:
    return part.dt_rank or math.ceil(hidden_size / 16)


def rotating_channels(rope: Rope, head_dim: int) -> int:
    if rope.dims:
        return rope.dims
    channels = math.floor(rope.fraction * head_dim)
    return channels - channels % 2 if rope.proportional else channels


def extra_shape(weight: ExtraWeight, hidden_size: int, experts: int) -> list[int]:
    named = {"hidden_size": hidden_size, "experts": experts}
    factors = (str(size).split(" x ") for size in weight.shape)
    return [math.prod(named.get(word) or int(word) for word in words) for words in factors]
