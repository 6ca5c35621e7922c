"""The proportions that most published models have. `check` advises them, and `design` follows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model


class Convention(NamedTuple):
    low: float
    usual: float
    high: float

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


# Tensor cores load 16 bytes at a time, which is 8 elements of 16 bits. Larger tiles are quicker.
ALIGNMENT = 8
BEST_ALIGNMENT = 64

# Feed-forward width over hidden size. Three matrices at 8/3 hold as many weights as two at 4.
PLAIN_WIDTH = Convention(3.5, 4, 6)
GATED_WIDTH = Convention(2.4, 8 / 3, 4)
# Hidden size over depth.
ASPECT = Convention(100, 128, 200)
MAX_VOCABULARY_SHARE = 1 / 3


def feed_forwards(block: Iterable[AnyPart]) -> list[Mlp | Moe]:
    return [part for part in block if isinstance(part, Mlp | Moe)]


def width_convention(parts: Sequence[Mlp | Moe]) -> Convention:
    return GATED_WIDTH if parts[0].gated else PLAIN_WIDTH


def active_width(parts: Iterable[Mlp | Moe], hidden_size: int) -> float:
    """The width of one dense network that would do the same work for a token."""
    width: float = 0
    for part in parts:
        if isinstance(part, Mlp):
            width += part.inner_size(hidden_size)
        else:
            routed_width = part.top_k * part.width * (part.latent_dim or hidden_size) / hidden_size
            width += routed_width + part.shared_width
    return width


def depth(model: Model, layers: Mapping[str, int] | None = None) -> float:
    """Layers, where one that is only a mixer or only a feed-forward network counts as half."""
    layers = layers or Counter(model.layer_blocks)
    return sum(count * min(2, len(model.blocks[name])) / 2 for name, count in layers.items())


def vocabulary_parameters(vocab_size: int, width: int, *, tied: bool) -> int:
    return vocab_size * width * (1 if tied else 2)
