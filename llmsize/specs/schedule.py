"""From a list of layers to named blocks and the shortest pattern that gives it."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

from llmsize.specs.attention import Attention, CompressedAttention, LatentAttention
from llmsize.specs.expand import DEFAULT_BLOCK
from llmsize.specs.model import AnyPart, Block, Model, Run, Settings


def model_from_layers(settings: Settings, layers: Sequence[Block]) -> Model:
    distinct = list(dict.fromkeys(layers))
    if len(distinct) == 1:
        return Model(settings, {DEFAULT_BLOCK: layers[0]}, (Run(DEFAULT_BLOCK, 1),))
    names = dict(zip(distinct, _block_names(distinct), strict=True))
    first, pattern = _first_and_pattern([names[block] for block in layers])
    return Model(settings, {name: block for block, name in names.items()}, pattern, first)


def _block_names(blocks: Sequence[Block]) -> list[str]:
    """Name each block for what sets it apart from the others."""
    traits = [[word for part in block for word in _traits(part)] for block in blocks]
    common = set.intersection(*map(set, traits))
    names: list[str] = []
    for words in traits:
        name = "_".join(word for word in words if word not in common) or "plain"
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names


def _traits(part: AnyPart) -> list[str]:
    match part:
        case Attention():
            reach = "local" if part.window else "chunked" if part.chunk else "global"
            marks = {reach: True, "shared": part.shared_kv, "rope": part.rope}
            marks["indexer"] = bool(part.indexer)
            return [word for word, applies in marks.items() if applies]
        case LatentAttention():
            return [part.key, "indexer"] if part.indexer else [part.key]
        case CompressedAttention():
            return [f"pool{part.ratio}" if part.ratio else "local"]
    return [{"mlp": "dense", "moe": "sparse"}.get(part.key, part.key)]


def _first_and_pattern(names: list[str]) -> tuple[tuple[Run, ...], tuple[Run, ...]]:
    """Split where the fewest runs, and then the fewest layers, need to be written."""
    periods = _suffix_periods(names)
    changes = [0, *accumulate(left != right for left, right in pairwise(names))]

    def cost(start: int) -> tuple[int, int]:
        end = start + periods[start]
        runs_before = changes[start - 1] + 1 if start else 0
        return runs_before + changes[end - 1] - changes[start] + 1, end

    # The pattern must come round again, or it is no guide to layers that `--set` adds.
    repeating = [start for start, period in enumerate(periods) if start + period < len(names)]
    start = min([0, *repeating], key=cost)
    return _runs(names[:start]), _runs(names[start : start + periods[start]])


def _suffix_periods(names: list[str]) -> list[int]:
    """The shortest period of `names[i:]` for each i, by the prefix function of the reverse."""
    backwards = names[::-1]
    borders = [0]
    for name in backwards[1:]:
        border = borders[-1]
        while border and name != backwards[border]:
            border = borders[border - 1]
        borders.append(border + (name == backwards[border]))
    return [length - border for length, border in enumerate(borders, start=1)][::-1]


def _runs(names: list[str]) -> tuple[Run, ...]:
    return tuple(Run(name, len(list(run))) for name, run in groupby(names))
