"""The report of `kvcache`."""

from llmsize.analysis.kvcache import KvCacheResult
from llmsize.render.report import Column, Report, Section, Table, report, subject
from llmsize.units import format_bytes, format_number, plural


def kvcache_report(result: KvCacheResult) -> Report:
    def sizes(per_token: float, per_sequence: int) -> tuple[str, ...]:
        return tuple(map(format_bytes, (per_token, per_sequence, per_sequence * result.batch)))

    rows = [
        (kind.label, str(kind.layers), *sizes(kind.bytes_per_token, kind.bytes_per_sequence))
        for kind in result.kinds
    ]
    if len(rows) > 1:
        rows.append(("total", "", *sizes(result.bytes_per_token, result.bytes_per_sequence)))
    columns = ("Cache", "Layers", "Per token", "Per sequence", f"Batch of {result.batch:,}")
    sections: list[Section] = [Table(columns, rows, "lrrrr")]
    if (mha := result.mha) and mha.total_bytes != result.total_bytes:
        rows.append(
            ("with full multi-head", "", *sizes(mha.bytes_per_token, mha.bytes_per_sequence))
        )
        ratio = format_number(mha.total_bytes / result.total_bytes)
        sections.append(f"Keys and values for every head and token would take {ratio}x as much.")

    formats = (
        (f"{result.kv_dtype} KV", result.mha),
        (f"{result.state_dtype} state", result.state_bytes),
    )
    used = ", ".join(name for name, is_used in formats if is_used)
    headline = (
        f"{subject(result)}: {format_bytes(result.total_bytes)} of cache for "
        f"{plural(result.batch, 'sequence')} of {plural(result.ctx, 'token')}"
    )
    return report(result, f"{headline} ({used})" if used else headline, sections)


SWEEP_COLUMNS = (
    Column("Cache", "total_bytes", format_bytes),
    Column("Per sequence", "bytes_per_sequence", format_bytes),
    Column("Per token", "bytes_per_token", format_bytes),
    Column("Format", "kv_dtype"),
)
