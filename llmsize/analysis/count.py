"""Where the parameters are."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from llmsize.dtypes import WEIGHT_DTYPE_BYTES, DtypeOption
from llmsize.inventory.lower import lower, lower_mtp
from llmsize.inventory.records import COMPONENTS, FEED_FORWARD, Group, Inventory, Weight
from llmsize.request import ExplainOption
from llmsize.result import ModelResult
from llmsize.specs.model import Model
from llmsize.sweeps.option import VaryOption


@dataclass(frozen=True)
class TensorCount:
    """One weight of one layer. Routed experts are `copies` of one shape."""

    role: str
    component: str
    shape: tuple[int, ...]
    copies: int
    parameters: int


@dataclass(frozen=True)
class BlockCount:
    """One distinct block. Its counts are for a single layer."""

    name: str
    layers: tuple[int, ...]
    parameters: int
    active: int
    feed_forward_share: float
    tensors: tuple[TensorCount, ...]


@dataclass(frozen=True, kw_only=True)
class CountResult(ModelResult):
    total: int
    active: int
    active_without_embedding: int
    components: Mapping[str, int]
    extras: Mapping[str, int]
    omitted: tuple[str, ...]
    dtype: str
    size_bytes: int
    """`total` in `dtype`, with no quantization and no extras."""
    tie_embeddings: bool
    blocks: tuple[BlockCount, ...]
    outside_blocks: tuple[TensorCount, ...]


class CountRequest(ExplainOption, VaryOption, DtypeOption):
    pass


def count(model: Model, request: CountRequest = CountRequest()) -> CountResult:
    """Count parameters as `torch.nn.Module.parameters()` does: tied weights once, no buffers."""
    settings, inventory = model.settings, lower(model)
    dtype = request.dtype or settings.dtype
    blocks = tuple(map(_block, inventory.groups))
    outside = tensor_counts((*inventory.inputs, *inventory.outputs))

    components: dict[str, int] = dict.fromkeys(COMPONENTS, 0)
    for tensors, layers in (
        (outside, 1),
        *((block.tensors, len(block.layers)) for block in blocks),
    ):
        for tensor in tensors:
            components[tensor.component] += tensor.parameters * layers
    total = sum(components.values())
    active = total - sum((block.parameters - block.active) * len(block.layers) for block in blocks)
    embedding = 0 if settings.tie_embeddings else inventory.inputs[0].parameters

    result = CountResult(
        model=model.name,
        overrides=model.origin.overrides,
        total=total,
        active=active,
        active_without_embedding=active - embedding,
        components=components,
        extras=extra_parameters(model),
        omitted=settings.omitted,
        dtype=dtype,
        size_bytes=total * WEIGHT_DTYPE_BYTES[dtype],
        tie_embeddings=settings.tie_embeddings,
        blocks=blocks,
        outside_blocks=outside,
        assumptions=(*model.origin.notes, *_shipping_note(model)),
        warnings=model.origin.warnings,
    )
    if request.explain:
        return replace(result, explanation=tuple(_explain(result, inventory)))
    return result


def extra_parameters(model: Model) -> dict[str, int]:
    extras = model.settings.extras
    counts = {"vision": extras.vision} if extras and extras.vision else {}
    if mtp := lower_mtp(model):
        counts["mtp"] = sum(weight.parameters for weight in mtp.weights) * len(mtp.layers)
    return counts


def tensor_counts(weights: Iterable[Weight]) -> tuple[TensorCount, ...]:
    return tuple(
        TensorCount(weight.name, weight.component, weight.shape, weight.copies, weight.parameters)
        for weight in weights
    )


def _block(group: Group) -> BlockCount:
    weights = group.weights
    tensors = tensor_counts(weights)
    total = sum(tensor.parameters for tensor in tensors)
    skipped = sum(w.parameters - w.active_parameters for w in weights if w.copies > 1)
    feed_forward = sum(tensor.parameters for tensor in tensors if tensor.component in FEED_FORWARD)
    return BlockCount(
        group.name, group.layers, total, total - skipped, feed_forward / total, tensors
    )


def _shipping_note(model: Model) -> Iterator[str]:
    if any(scheme.format != "none" for scheme in model.settings.quantization):
        yield "The checkpoint is quantized; `llmsize weights` gives its size as it ships."


def _explain(result: CountResult, inventory: Inventory) -> Iterator[str]:
    from llmsize.analysis.explain import explain_parameters

    yield from explain_parameters(inventory)
    if skipped := result.total - result.active:
        yield f"active = total - {skipped:,} in experts that a token skips = {result.active:,}"
    each = WEIGHT_DTYPE_BYTES[result.dtype]
    yield f"size = total x {each} bytes = {result.size_bytes:,} bytes"
