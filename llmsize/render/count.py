"""The report of `count`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from llmsize.analysis.count import BlockCount, CountResult, TensorCount
from llmsize.render.report import Column, Report, Section, Table, bar, report, subject
from llmsize.units import format_bytes, format_count, format_share, plural

_COMPONENT_PREFIXES = {"experts": "expert ", "shared_experts": "shared ", "mlp": "mlp "}


def count_report(result: CountResult) -> Report:
    headline = f"{subject(result)}: {format_count(result.total)} parameters"
    if result.active != result.total:
        share = format_share(result.active / result.total)
        headline += f", {format_count(result.active)} active ({share})"
    headline += f", {format_bytes(result.size_bytes)} in {result.dtype}"
    blocks = map(_block, result.blocks)
    return report(result, headline, [_components(result), *blocks, *_beside(result)])


def _components(result: CountResult) -> Table:
    shapes = {tensor.role: shape_of(tensor) for tensor in result.outside_blocks}
    if result.tie_embeddings:
        shapes["head"] = "tied"
    rows = [
        (name.replace("_", " "), shapes.get(name, ""), *_share_cells(parameters, result.total))
        for name, parameters in result.components.items()
        if parameters or name == "head"
    ]
    rows.append(("total", "", f"{result.total:,}", "", ""))
    if result.active != result.total:
        rows.append(("active", "", *_share_cells(result.active, result.total)))
    if result.active_without_embedding < result.active < result.total:
        without = _share_cells(result.active_without_embedding, result.total)
        rows.append(("", "without embedding", *without))
    return Table(("Component", "Shape", "Parameters", "Share", ""), rows, "llrrl")


def matrix_groups(tensors: Sequence[TensorCount]) -> Iterator[tuple[str, str, int]]:
    """Names, shape and parameters of the matrices, by shape. Norms and biases come last."""
    matrices = [tensor for tensor in tensors if len(tensor.shape) > 1]
    for (component, shape), group in groupby(matrices, lambda t: (t.component, shape_of(t))):
        alike = list(group)
        roles = _COMPONENT_PREFIXES.get(component, "") + ", ".join(one.role for one in alike)
        yield roles, shape, sum(tensor.parameters for tensor in alike)
    if rest := sum(tensor.parameters for tensor in tensors if len(tensor.shape) == 1):
        has_norms = any(tensor.component == "norm" for tensor in tensors)
        yield "norms, vectors" if has_norms else "biases, vectors", "", rest


def _block(block: BlockCount) -> Table:
    rows = [
        (roles, shape, *_share_cells(parameters, block.parameters, 12))
        for roles, shape, parameters in matrix_groups(block.tensors)
    ]
    title = (
        f"Block '{block.name}': {plural(len(block.layers), 'layer')} of "
        f"{format_count(block.parameters)}, {block.feed_forward_share:.0%} feed-forward"
    )
    return Table(("Weights", "Shape", "Parameters", "Share", ""), rows, "llrrl", title)


def _beside(result: CountResult) -> Iterator[Section]:
    if result.extras:
        listed = ", ".join(f"{name} {format_count(size)}" for name, size in result.extras.items())
        yield f"Beside it, and not in the total: {listed} parameters."
    if result.omitted:
        yield f"Declared, and not counted: {', '.join(result.omitted)}."


def shape_of(tensor: TensorCount) -> str:
    return " x ".join(
        map(str, (tensor.copies, *tensor.shape) if tensor.copies > 1 else tensor.shape)
    )


def _share_cells(parameters: int, whole: int, width: int = 16) -> tuple[str, str, str]:
    return f"{parameters:,}", format_share(parameters / whole), bar(parameters / whole, width)


SWEEP_COLUMNS = (
    Column("Parameters", "total", format_count),
    Column("Active", "active", format_count),
    Column("Size", "size_bytes", format_bytes),
)
