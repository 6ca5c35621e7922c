"""The report of `gpus`."""

from collections.abc import Callable, Sequence

from llmsize.hardware.gpus import GpuListing
from llmsize.render.report import Report, Table
from llmsize.units import GIB, format_number, plural

_NOTES = (
    "Memory is in GiB. Usable is what the driver reports in public logs. Rates are dense peaks, "
    "in GB/s and TFLOP/s. A blank is not known.",
    "* is unified memory, in its largest option. Describe any other device with --gpu-memory, or "
    "give --gpu a YAML file.",
)


def gpus_report(gpus: Sequence[GpuListing]) -> Report:
    def cell(value: float | None, unit: float, show: Callable[[float], str] = format_number) -> str:
        return show(value / unit) if value else ""

    rows = [
        (
            f"{gpu.id}*" if gpu.unified else gpu.id,
            ", ".join(gpu.aliases),
            cell(gpu.memory_bytes, GIB),
            cell(gpu.usable_bytes, GIB, "{:.1f}".format),
            cell(gpu.bandwidth_bytes_per_s, 1e9),
            cell(gpu.flops_per_s.get("bf16") or gpu.flops_per_s.get("fp16"), 1e12),
            cell(gpu.flops_per_s.get("fp8"), 1e12),
        )
        for gpu in gpus
    ]
    columns = ("Id", "Also", "Memory", "Usable", "GB/s", "16-bit", "fp8")
    return Report(plural(len(gpus), "device"), [Table(columns, rows, "llrrrrr")], _NOTES)
