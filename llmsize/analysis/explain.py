"""The arithmetic of `count` and `kvcache`, written as a textbook would."""

from collections import Counter
from collections.abc import Iterator, Sequence

from llmsize.inventory.records import VOCABULARY, Cache, Component, Group, Inventory, Weight
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import AnyPart
from llmsize.units import plural


def explain_parameters(inventory: Inventory) -> Iterator[str]:
    """From each weight, through a layer's subtotals, to the total."""
    yield from map(_weight_line, inventory.inputs)
    layer_terms = []
    for group in inventory.groups:
        name = "layer" if len(inventory.groups) == 1 else f"'{group.name}' layer"
        yield f"In one {name}:"
        yield from (f"  {line}" for line in _layer_lines(group))
        layer_terms.append(f"{plural(len(group.layers), name)} x {_sum(group.weights):,}")
    yield from map(_weight_line, inventory.outputs)
    before, after = (
        [f"{weight.parameters:,} {weight.name}" for weight in weights if weight.parameters]
        for weights in (inventory.inputs, inventory.outputs)
    )
    total = sum(weight.parameters * layers for weight, layers in inventory.weights())
    yield f"total = {' + '.join((*before, *layer_terms, *after))} = {total:,}"


def _layer_lines(group: Group) -> Iterator[str]:
    by_component: dict[Component, list[Weight]] = {}
    for weight in group.weights:
        by_component.setdefault(weight.component, []).append(weight)
    for component, weights in by_component.items():
        if len(weights) == 1 and weights[0].name == component:
            yield _weight_line(weights[0])
            continue
        yield from (_weight_line(one) for one in weights if len(one.shape) > 1)
        terms = " + ".join(f"{one.parameters:,} {one.name}" for one in weights)
        yield f"{component} = {terms} = {_sum(weights):,}"
    terms = " + ".join(f"{_sum(weights):,} {name}" for name, weights in by_component.items())
    yield f"the layer = {terms} = {_sum(group.weights):,}"


def _sum(weights: Sequence[Weight]) -> int:
    return sum(weight.parameters for weight in weights)


def _weight_line(weight: Weight) -> str:
    if weight.tied:
        return f"{weight.name} = 0, since it is the embedding's matrix again"
    factors = [f"{size:,}" for size in weight.shape]
    if split := weight.split:
        each, rest = divmod(weight.shape[split.axis], split.units)
        if split.noun == VOCABULARY:
            factors[split.axis] += " tokens"
        elif each > 1 and not rest:
            factors[split.axis] = f"({split.units:,} {split.noun} x {each:,})"
    if weight.copies > 1:
        factors.insert(0, f"{weight.copies:,} experts")
    if len(factors) == 1:
        return f"{weight.name} = {weight.parameters:,}"
    return f"{weight.name} = {' x '.join(factors)} = {weight.parameters:,}"


def entry_formulas(inventory: Inventory, hidden_size: int) -> Iterator[tuple[Cache, int, str]]:
    """Each kind of cache, its layers, and the product that gives one entry's elements in all."""
    layers: Counter[tuple[Cache, str]] = Counter()
    for group in inventory.groups:
        for piece in group.pieces:
            for cache in piece.caches:
                factors = _factors(cache, piece.part, hidden_size)
                layers[cache.as_stored, factors] += len(group.layers)
    for (cache, factors), count in layers.items():
        yield cache, count, factors.format(layers=plural(count, "layer"))


def _factors(cache: Cache, part: AnyPart | None, hidden_size: int) -> str:
    """With `{layers}` where their number goes."""
    if cache.kind == "kv" and isinstance(part, Attention):
        heads = plural(part.kv_head_count, "KV head")
        key_size, value_size = part.head_size(hidden_size), part.value_size(hidden_size)
        if key_size == value_size:
            return f"2 x {{layers}} x {heads} x {key_size:,}"
        return f"{{layers}} x {heads} x ({key_size:,} key + {value_size:,} value)"
    if cache.kind == "latent" and isinstance(part, LatentAttention):
        return f"{{layers}} x ({part.kv_rank:,} latent + {part.rope_dim:,} RoPE)"
    if cache.kind == "state" and (split := cache.split) and not cache.elements % split.units:
        return f"{{layers}} x {split.units:,} {split.noun} x {cache.elements // split.units:,}"
    return f"{{layers}} x {cache.elements:,} elements"
