"""The few most conventional shapes for one target."""

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter

from llmsize.analysis.count import count
from llmsize.designer.backbones import USUAL_GPUS, Backbone, Target
from llmsize.designer.resize import Shape, resized
from llmsize.designer.template import Template
from llmsize.designer.widths import TOLERANCE, solutions
from llmsize.specs.model import Model
from llmsize.specs.schedule import model_from_layers
from llmsize.units import format_count

CANDIDATES = 4


def best_models(base: Template, target: Target, tried: Sequence[Backbone]) -> list[Model]:
    """The most conventional first. Empty where no shape meets the target."""
    return list(islice(_distinct_models(base, target, tried), CANDIDATES))


def _distinct_models(base: Template, target: Target, tried: Sequence[Backbone]) -> Iterator[Model]:
    """The best shape at each hidden size, and then the best at each other depth."""
    regular = [backbone for backbone in tried if backbone.has_regular_heads]
    ranked = _ranked(regular, target) or _ranked(tried, target)
    taken: list[Shape] = []
    for key in (attrgetter("hidden_size"), attrgetter("hidden_size", "layers")):
        for shape in ranked:
            if key(shape) not in map(key, taken):
                model = _finished(resized(base.model, shape, target.tp), target, len(taken) + 1)
                counts = count(model)
                if target.relative_error(counts.total, counts.active) <= TOLERANCE:
                    taken.append(shape)
                    yield model


def _ranked(tried: Sequence[Backbone], target: Target) -> list[Shape]:
    """By penalty. Experts that do not spread evenly over the usual GPUs are a last resort."""
    found = sorted(one for backbone in tried for one in solutions(backbone, target))
    shapes = [shape for _, shape in found]
    if target.ep not in (1, *USUAL_GPUS):  # The user's GPUs are not the usual ones.
        return shapes
    return [shape for shape in shapes if shape.experts % max(USUAL_GPUS) == 0] or shapes


def _finished(model: Model, target: Target, number: int) -> Model:
    """With its name, and the shortest pattern for the layers that it ended up with."""
    active = f"-a{format_count(target.active)}" if target.active else ""
    name = f"design-{format_count(target.total)}{active}-{number}".lower()
    settings = model.with_settings(name=name).settings
    return model_from_layers(settings, [model.blocks[block] for block in model.layer_blocks])
