"""The report of `compare`."""

from collections.abc import Callable, Sequence

from llmsize.analysis.compare import CompareResult, ModelFigures
from llmsize.render.report import Report, Table, changed_name, report
from llmsize.units import format_bytes, format_count, format_flops_short, format_number, plural

_CELL_WIDTH, _WIDTH_FOR_MODELS = 21, 66
_ROWS: Sequence[tuple[str, str, Callable[[float], str]]] = (
    ("total", "parameters", format_count),
    ("active", "active", format_count),
    ("size_bytes", "size", format_bytes),
    ("forward_per_token", "forward FLOPs", format_flops_short),
    ("decode_per_token", "decode FLOPs", format_flops_short),
    ("kv_bytes_per_token", "cache a token", format_bytes),
    ("kv_total_bytes", "cache in all", format_bytes),
    ("longest_wavelength", "RoPE reach", format_count),
    ("context", "context", format_number),
)


def compare_report(result: CompareResult) -> Report:
    tables = []
    widest = max(_CELL_WIDTH, *(len(model.model) + 2 for model in result.models))
    abreast = max(1, _WIDTH_FOR_MODELS // widest)
    for start in range(0, len(result.models), abreast):
        models = result.models[start : start + abreast]
        rows = [
            (label, *(_cell(model, field, show) for model in models))
            for field, label, show in _ROWS
        ]
        tables.append(
            Table(("", *(model.model for model in models)), rows, "l" + "r" * len(models))
        )
    names, colon, axes = (result.varied or "").rpartition(": ")
    subject = names or plural(len(result.models), "model")
    headline = changed_name(subject, result.overrides, in_full=bool(axes)) + colon + axes
    if len({(model.batch, model.ctx) for model in result.models}) == 1:
        headline += f", at {plural(result.batch, 'sequence')} of {result.ctx:,} tokens"
    elif len({model.ctx for model in result.models}) == 1:
        headline += f", at {result.ctx:,} tokens"
    legend = f"FLOPs are for one token. Ratios other than 1 are to {result.models[0].model}."
    return report(result, headline, [*tables, legend])


def _cell(model: ModelFigures, field: str, show: Callable[[float], str]) -> str:
    if (value := getattr(model, field)) is None:
        return "none"
    ratio = model.ratios[field]
    return show(value) if ratio in (None, 1) else f"{show(value)} ({format_number(ratio or 0)}x)"
