"""The report of `show`."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase, digits

from llmsize.analysis.count import TensorCount
from llmsize.analysis.kvcache import CacheKindBytes
from llmsize.analysis.show import RopeUse, ShownBlock, ShownPart, ShowResult
from llmsize.render.count import matrix_groups, shape_of
from llmsize.render.diagram import Box, DrawnBranch, Row, chain, residual_stream
from llmsize.render.report import Figure, Report, Section, report, subject
from llmsize.units import format_bytes, format_count, format_number, plural

_LETTERS = ascii_uppercase + ascii_lowercase + digits
_STRIP_GROUP, _STRIP_LINE, _STRIP_LAYERS = 10, 60, 600
_NAME_WIDTH = 30
_NORMS = {
    "rms": "RMSNorm",
    "centered_rms": "RMSNorm",
    "layer": "LayerNorm",
    "layer_no_bias": "LayerNorm",
    "plain": "LayerNorm, with no parameters",
}
_OUTSIDE_NAMES = {
    "embedding": "Embedding",
    "positions": "Learned positions",
    "project_in": "Projection",
    "project_out": "Projection",
    "head": "Head",
}


def show_report(result: ShowResult) -> Report:
    headline = (
        f"{subject(result)}: {_size(result.total, result.active)} in "
        f"{plural(result.layers, 'layer')} of width {result.hidden_size:,}"
    )
    inputs = [*_outside(result, result.inputs), *_norm(result, "embedding_norm")]
    outputs = [*_norm(result, "final_norm"), *_outside(result, result.outputs)]
    sections: list[Section] = [Figure(list(chain(inputs, has_input=False)), "From tokens")]
    if len(result.blocks) > 1:
        sections.append(_strip(result))
    drawn_in: dict[ShownPart, str] = {}
    for index, block in enumerate(result.blocks):
        branches = [_branch(result, part, drawn_in.get(part)) for part in block.parts]
        sections.append(Figure(list(residual_stream(branches)), _title(result, index, block)))
        drawn_in = dict.fromkeys(block.parts, _letter(index)) | drawn_in
    if outputs:
        sections.append(Figure(list(chain(outputs, has_output=False)), "After the last layer"))
    sections.append(
        "Figures at the right are parameters. In a block, they and the cache are for one layer, "
        "and a matrix is outputs x inputs. (+) adds a branch to the residual stream."
    )
    return report(result, headline, sections)


def _size(total: int, active: int) -> str:
    size = f"{format_count(total)} parameters"
    return size if active == total else f"{size} ({format_count(active)} active)"


def _letter(index: int) -> str:
    return _LETTERS[index] if index < len(_LETTERS) else "?"


def _title(result: ShowResult, index: int, block: ShownBlock) -> str:
    layers = f"{plural(len(block.layers), 'layer')} of {_size(block.parameters, block.active)}"
    if len(result.blocks) == 1:
        return layers
    return f"Block {_letter(index)}, '{block.name}': {layers}"


def _strip(result: ShowResult) -> Figure:
    letters = [""] * result.layers
    for index, block in enumerate(result.blocks):
        for layer in block.layers:
            letters[layer] = _letter(index)
    shown, lines = "".join(letters[:_STRIP_LAYERS]), []
    for start in range(0, len(shown), _STRIP_LINE):
        firsts = range(start, min(len(shown), start + _STRIP_LINE), _STRIP_GROUP)
        lines.append(" ".join(f"{first:<{_STRIP_GROUP}}" for first in firsts).rstrip())
        lines.append(" ".join(shown[first : first + _STRIP_GROUP] for first in firsts))
    if len(shown) < result.layers:
        lines.append(f"--json has the other {result.layers - len(shown):,}.")
    return Figure(lines, "The block of each layer")


def _outside(result: ShowResult, tensors: Sequence[TensorCount]) -> Iterator[Box]:
    """A box for each matrix or table with its bias, and one for all that a family adds."""
    extra = [one for one in tensors if not one.role.startswith((*_OUTSIDE_NAMES, "final_norm"))]
    if extra:
        yield [Row("Extra weights", _count(extra)), *_tensor_rows(extra)]
    for tensor in tensors:
        if name := _OUTSIDE_NAMES.get(tensor.role):
            own = [one for one in tensors if one.role in (tensor.role, f"{tensor.role}_bias")]
            tied = ", tied to the embedding" * (name == "Head" and result.tie_embeddings)
            yield [Row(f"{name}: {shape_of(tensor)}{tied}", _count(own))]


def _norm(result: ShowResult, name: str) -> Iterator[Box]:
    if getattr(result, name):
        own = [one for one in (*result.inputs, *result.outputs) if one.role.startswith(name)]
        yield [Row(_NORMS[result.norm], _count(own))]


def _count(tensors: Sequence[TensorCount]) -> str:
    return format_count(sum(tensor.parameters for tensor in tensors))


def _branch(result: ShowResult, part: ShownPart, drawn_in: str | None) -> DrawnBranch:
    """A part that an earlier block has too is only named."""
    rows = [Row(part.title, format_count(part.parameters))]
    if drawn_in:
        rows.append(Row(f"  as in block {drawn_in}"))
    else:
        rows += _tensor_rows(part.tensors)
        rows += (Row(f"  {line}") for line in _workings(result, part))
    boxes: list[Box] = [rows]
    if part.norm_before is not None:
        boxes.insert(0, [Row(_NORMS[result.norm], format_count(part.norm_before))])
    elif part.parallel:
        boxes.insert(0, [Row("No norm of its own: it reads what the part above reads")])
    if part.norm_after is not None:
        boxes.append([Row(_NORMS[result.norm], format_count(part.norm_after))])
    return DrawnBranch(boxes, part.parallel)


def _tensor_rows(tensors: Sequence[TensorCount]) -> Iterator[Row]:
    for names, shape, parameters in matrix_groups(tensors):
        each = " each" if shape and ", " in names else ""
        yield Row(f"  {names:<{_NAME_WIDTH}} {shape}{each}", format_count(parameters))


def _workings(result: ShowResult, part: ShownPart) -> Iterator[str]:
    if part.active != part.parameters:
        yield f"a token goes through {format_count(part.active)} of these"
    yield from part.details
    if part.rope:
        yield _rope(part.rope, "q" if any(cache.shared for cache in part.caches) else "q and k")
    elif any(cache.kind in ("kv", "latent") for cache in part.caches):
        yield "no RoPE"
    yield from _caches(result, part.caches)


def _rope(rope: RopeUse, rotated: str) -> str:
    dims = f"{rope.rotary_dims} of {rope.head_dim}" if rope.rotary_dims < rope.head_dim else None
    words = f"RoPE on {rotated}: {dims or rope.head_dim} channels, base {format_number(rope.base)}"
    return f"{words}, {rope.scaling}" if rope.scaling else words


def _caches(result: ShowResult, caches: Sequence[CacheKindBytes]) -> Iterator[str]:
    for cache in caches:
        if cache.shared:
            yield "cache: reads an earlier layer's"
        elif cache.retention != "fixed":
            size = format_bytes(cache.bytes_per_token)
            yield f"cache: {cache.label}; {size} a token in {result.kv_dtype}"
    if state_bytes := sum(one.bytes_per_sequence for one in caches if one.retention == "fixed"):
        size = format_bytes(state_bytes)
        yield f"cache: a fixed state of {size} a sequence in {result.state_dtype}"
