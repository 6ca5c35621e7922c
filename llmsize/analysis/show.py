"""What a model is made of, part by part, in the order that a token meets them."""

from collections.abc import Iterator
from dataclasses import dataclass

from llmsize.analysis.count import TensorCount, count, tensor_counts
from llmsize.analysis.kvcache import CacheKindBytes, cache_formats, cache_kind
from llmsize.analysis.part_words import details_of, title_of
from llmsize.analysis.workload import default_ctx
from llmsize.inventory.lower import lower, residual_norm_names
from llmsize.inventory.records import Piece
from llmsize.result import ModelResult
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model


@dataclass(frozen=True)
class RopeUse:
    base: float
    rotary_dims: int
    head_dim: int
    scaling: str | None


@dataclass(frozen=True)
class ShownPart:
    """One branch of the residual stream, in one layer."""

    kind: str
    """Its key in a spec, such as `attention` or `moe`."""
    title: str
    details: tuple[str, ...]
    parallel: bool
    """It reads the same input as the part before it."""
    norm_before: int | None
    """That norm's parameters, or None where there is no norm. The next is the same."""
    norm_after: int | None
    parameters: int
    """Without those two norms, as are the tensors."""
    active: int
    tensors: tuple[TensorCount, ...]
    rope: RopeUse | None
    caches: tuple[CacheKindBytes, ...]
    """As `kvcache` gives them at its defaults, for one layer."""


@dataclass(frozen=True)
class ShownBlock:
    name: str
    layers: tuple[int, ...]
    parameters: int
    """In one layer."""
    active: int
    parts: tuple[ShownPart, ...]


@dataclass(frozen=True, kw_only=True)
class ShowResult(ModelResult):
    total: int
    active: int
    hidden_size: int
    layers: int
    norm: str
    kv_dtype: str
    state_dtype: str
    tie_embeddings: bool
    embedding_norm: bool
    final_norm: bool
    inputs: tuple[TensorCount, ...]
    """Before the first layer."""
    blocks: tuple[ShownBlock, ...]
    outputs: tuple[TensorCount, ...]
    """After the last layer."""


def show(model: Model) -> ShowResult:
    """Each distinct block of a model, with its shapes, parameters, RoPE and cache."""
    settings, inventory, counts = model.settings, lower(model), count(model)
    formats = cache_formats(model)
    blocks = tuple(
        ShownBlock(
            block.name,
            block.layers,
            block.parameters,
            block.active,
            tuple(_part(piece, model) for piece in group.pieces),
        )
        for block, group in zip(counts.blocks, inventory.groups, strict=True)
    )
    return ShowResult(
        model=model.name,
        overrides=model.origin.overrides,
        total=counts.total,
        active=counts.active,
        hidden_size=model.hidden_size,
        layers=model.layers,
        norm=settings.norm,
        kv_dtype=formats.kv_dtype,
        state_dtype=formats.state_dtype,
        tie_embeddings=settings.tie_embeddings,
        embedding_norm=settings.embedding_norm,
        final_norm=settings.final_norm,
        inputs=tensor_counts(inventory.inputs),
        blocks=blocks,
        outputs=tensor_counts(inventory.outputs),
        assumptions=(*_notes(model, list(counts.extras)), *model.origin.notes),
        warnings=model.origin.warnings,
    )


def _part(piece: Piece, model: Model) -> ShownPart:
    part, hidden = piece.part, model.hidden_size
    assert part
    before, after = (
        [weight for weight in piece.weights if weight.name in (name, f"{name}_bias")]
        for name in residual_norm_names(part)
    )
    own = [weight for weight in piece.weights if weight not in (*before, *after)]
    rope = None
    if isinstance(part, AnyAttention) and part.rope:
        size, scaling = part.rotatable_size(hidden), part.rope.scaling
        rope = RopeUse(
            part.rope.base, part.rope.rotary_dims(size), size, scaling.type if scaling else None
        )
    formats, ctx = cache_formats(model), default_ctx(model)
    return ShownPart(
        kind=part.key,
        title=title_of(part, hidden),
        details=tuple(details_of(part)),
        parallel=part.parallel,
        norm_before=sum(weight.parameters for weight in before) if part.norm_before else None,
        norm_after=sum(weight.parameters for weight in after) if part.norm_after else None,
        parameters=sum(weight.parameters for weight in own),
        active=sum(weight.active_parameters for weight in own),
        tensors=tensor_counts(own),
        rope=rope,
        caches=tuple(cache_kind(cache, 1, formats, ctx) for cache in piece.caches),
    )


def _notes(model: Model, extras: list[str]) -> Iterator[str]:
    if model.settings.extra_weights or any(part.extra_weights for _, part in model.parts()):
        yield (
            "The stream is drawn as a plain sum. Weights that gate, scale or mix it are counted on "
            "the boxes, and their wiring is not drawn."
        )
    if any(part.norms == "after" for _, part in model.parts()):
        yield (
            "A norm that follows a part is drawn before the add, as in OLMo 2. A post-LN model, "
            "such as OPT-350M, has it after the add, with the same counts."
        )
    if beside := [*extras, *model.settings.omitted]:
        yield f"Beside it, and not drawn: {', '.join(beside)}."
