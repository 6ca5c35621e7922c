"""The hidden sizes and depths that follow the conventions.

At one hidden size, parameters are linear in the layers, the width and the experts. So one probe
model gives the rates, and the rest is arithmetic.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import floor, gcd, log
from operator import add
from typing import NamedTuple

from llmsize.checks import conventions
from llmsize.checks.conventions import ASPECT, BEST_ALIGNMENT, Convention
from llmsize.designer.resize import Shape, resized
from llmsize.designer.template import Template, routed_parts
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import divides
from llmsize.inventory.lower import lower
from llmsize.inventory.records import FEED_FORWARD, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.attention import Attention
from llmsize.specs.model import Model

HIDDEN_SIZES = (
    *range(128, 1024, 64),
    *range(1024, 4096, 128),
    *range(4096, 8192, 256),
    *range(8192, 16_384, 512),
    *range(16_384, 32_768 + 1, 1024),
)
USUAL_GPUS = (2, 4, 8)
# Past this depth, even numbers of layers are choice enough.
_DEEP = 64


class Goal(NamedTuple):
    total: int
    active: int | None
    tp: int

    def error(self, total: float, active: float) -> float:
        """The larger relative miss."""
        return max(abs(total / self.total - 1), abs(active / self.active - 1) if self.active else 0)


class Rates(NamedTuple):
    """Parameters, by what they grow with."""

    fixed: float
    per_width: float
    per_expert: float
    per_expert_width: float

    def total(self, width: float, experts: float) -> float:
        routed = experts * (self.per_expert + width * self.per_expert_width)
        return self.fixed + width * self.per_width + routed

    def active(self, width: float, experts: float, top_k: int) -> float:
        return self.total(width, experts) - (experts - top_k) * width * self.per_expert_width


class Frame(NamedTuple):
    """A hidden size and a depth that follow the conventions. The width and experts are open."""

    shape: Shape
    rates: Rates
    widths: Convention
    cost: float
    """How far it is from the usual, from round numbers and from dividing; lower is better."""
    regular: bool
    """Heads x head size is the hidden size, and the heads fall into even groups."""

    @property
    def least_active(self) -> float:
        return self.rates.active(self.widths.low, self.shape.top_k, self.shape.top_k)


def frames(template: Template, goal: Goal) -> list[Frame]:
    """From the smallest, up to the first hidden size that is over the goal at any depth."""
    found: list[Frame] = []
    for hidden_size in HIDDEN_SIZES:
        here = [
            one for top_k in template.top_ks for one in _frames(template, goal, hidden_size, top_k)
        ]
        found += here
        if here and min(one.least_active for one in here) > (goal.active or goal.total) * 1.5:
            break
    return found


def _frames(template: Template, goal: Goal, hidden_size: int, top_k: int) -> Iterator[Frame]:
    model, routed = template.model, routed_parts(template.model)
    untied = conventions.vocabulary_parameters(model.vocab_size, hidden_size, tied=False)
    crowded = untied > conventions.MAX_VOCABULARY_SHARE * (goal.active or goal.total)
    tied = model.tie_embeddings or crowded
    experts = routed[0].experts if routed else 1
    shape = Shape(hidden_size, model.layers, BEST_ALIGNMENT * goal.tp, experts, top_k, tied)
    probe = resized(model, shape, goal.tp)
    inventory = lower(probe)
    attention = _attention_share(probe)
    if not 2 / 3 <= attention <= 2 or not divides(inventory, Layout(goal.tp)):
        return
    rates = _rates((*inventory.inputs, *inventory.outputs), shape)
    by_block = {group.name: _rates(group.weights, shape) for group in inventory.groups}
    regular = attention == 1 and _groups_evenly(probe)
    undivided = sum(not divides(inventory, Layout(gpus)) for gpus in USUAL_GPUS)
    widths, layers = _width_convention(probe, shape), Counter[str]()
    deepest = probe.with_settings(layers=floor(2 * hidden_size / ASPECT.low))
    for depth, name in enumerate(deepest.layer_blocks, start=1):
        layers[name] += 1
        rates = Rates(*map(add, rates, by_block[name]))
        if hidden_size / depth > ASPECT.high or (depth > _DEEP and depth % 2):
            continue
        aspect = hidden_size / conventions.depth(probe, layers)
        if aspect < ASPECT.low:
            return
        if ASPECT.holds(aspect) and len(layers) == len(by_block):
            cost = abs(log(aspect / ASPECT.usual)) + oddness(hidden_size, 1024) + undivided / 2
            cost += _raggedness(model, depth) + template.top_ks.index(top_k) / 10
            yield Frame(shape._replace(layers=depth), rates, widths, cost, regular)


def _rates(weights: Iterable[Weight], shape: Shape) -> Rates:
    rates = dict.fromkeys(Rates._fields, 0.0)
    for weight in weights:
        # What tensor parallelism cuts in a feed-forward network is its width.
        by_width = weight.component in FEED_FORWARD and weight.split is not None
        by_expert = weight.component == "experts" or weight.role is Role.ROUTER
        name = Rates._fields[by_width + 2 * by_expert]
        rates[name] += weight.parameters / shape.width**by_width / shape.experts**by_expert
    return Rates(**rates)


def _attention_share(model: Model) -> float:
    """Heads x head size over the hidden size, in the layers with the smallest heads."""
    hidden_size = model.hidden_size
    parts = (part for _, part in model.parts() if isinstance(part, Attention))
    return min(
        (part.heads * part.head_size(hidden_size) / hidden_size for part in parts), default=1
    )


def _groups_evenly(model: Model) -> bool:
    """23 heads leave a choice of 1 KV head or 23, and 22 little better."""
    heads = (part.heads for _, part in model.parts() if isinstance(part, Attention))
    return all(count <= 3 or count % (4 if count > 16 else 2) == 0 for count in heads)


def _width_convention(probe: Model, shape: Shape) -> Convention:
    """The convention in terms of `Shape.width`, for all blocks at once. Zero with no such part."""
    ranges = []
    for block in probe.blocks.values():
        if parts := conventions.feed_forwards(block):
            units = conventions.active_width(parts, shape.hidden_size) / shape.width
            ratios = conventions.width_convention(parts)
            ranges.append([ratio * shape.hidden_size / units for ratio in ratios])
    lows, usuals, highs = zip(*ranges or [[0.0, 0.0, 0.0]], strict=True)
    return Convention(max(lows), max(usuals), min(highs))


def oddness(size: int, roundest: int) -> float:
    """A tenth for each factor of two by which the size falls short of a multiple of `roundest`."""
    return log(roundest / gcd(size, roundest), 2) / 10


def _raggedness(model: Model, layers: int) -> float:
    """The cost of a depth that is odd, or that stops partway through the pattern."""
    first, period = (sum(run.layers for run in runs) for runs in (model.first, model.pattern))
    return oddness(layers, 4) + bool((layers - first) % period) / 2
