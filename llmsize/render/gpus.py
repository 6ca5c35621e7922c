"""The report of `gpus`."""

from collections.abc import Callable, Iterator, Sequence

from llmsize.hardware.gpus import GpuListing
from llmsize.render.report import Report, Table
from llmsize.units import GIB, format_number, plural

_TITLES = {"nvidia": "NVIDIA", "amd": "AMD", "intel": "Intel", "apple": "Apple", "tpu": "TPU"}
_COLUMNS = ("Id", "Also", "Memory", "Usable", "GB/s", "16-bit", "fp8")
_ALIGN = "llrrrrr"


def gpus_report(gpus: Sequence[GpuListing]) -> Report:
    tables = [
        _table(title, rows)
        for kind, title in _TITLES.items()
        if (rows := [_row(gpu) for gpu in gpus if gpu.kind == kind])
    ]
    return Report(plural(len(gpus), "device"), tables, tuple(_notes(gpus)))


def _table(title: str, rows: Sequence[Sequence[str]]) -> Table:
    """Without the columns that are blank throughout."""
    kept = [index for index in range(len(_COLUMNS)) if any(row[index] for row in rows)]
    return Table(
        [_COLUMNS[index] for index in kept],
        [[row[index] for index in kept] for row in rows],
        "".join(_ALIGN[index] for index in kept),
        title,
    )


def _row(gpu: GpuListing) -> tuple[str, ...]:
    return (
        f"{gpu.id}*" if gpu.unified else gpu.id,
        gpu.aliases[0] if gpu.aliases else "",
        _cell(gpu.memory_bytes, GIB),
        _cell(gpu.usable_bytes, GIB, "{:.1f}".format),
        _cell(gpu.bandwidth_bytes_per_s, 1e9),
        _rate(gpu, "bf16") or _rate(gpu, "fp16"),
        _rate(gpu, "fp8"),
    )


def _rate(gpu: GpuListing, precision: str) -> str:
    mark = "~" if precision in (*gpu.derived, *gpu.measured) else ""
    return mark + _cell(gpu.flops_per_s.get(precision), 1e12)


def _cell(value: float | None, unit: float, show: Callable[[float], str] = format_number) -> str:
    return show(value / unit) if value else ""


def _notes(gpus: Sequence[GpuListing]) -> Iterator[str]:
    yield "Memory is in GiB. Rates are dense peaks, in GB/s and TFLOP/s. A blank is not known."
    if any(gpu.usable_bytes for gpu in gpus):
        yield "Usable is what the driver reports in public logs."
    if any(gpu.derived or gpu.measured for gpu in gpus):
        yield "~ is derived from cores and clocks, or measured, and is no published peak."
    if any(gpu.unified for gpu in gpus):
        yield "* is unified memory, in its largest option; give yours with --gpu-memory."
    yield "Describe any other device with --gpu-memory, or give --gpu a YAML file."
