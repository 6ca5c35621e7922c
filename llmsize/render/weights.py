"""The report of `weights`."""

from collections.abc import Iterator

from llmsize.analysis.weights import CheckpointBytes, WeightsResult
from llmsize.render.report import Column, Report, Section, Table, bar, figure, report, subject
from llmsize.units import format_bytes, format_share, plural


def weights_report(result: WeightsResult) -> Report:
    whole = result.total_bytes or 1
    rows = [
        (
            name.replace("_", " "),
            ", ".join(component.formats),
            format_bytes(component.size_bytes),
            f"{8 * component.size_bytes / component.parameters:.2f}"
            if component.parameters
            else "",
            format_share(component.size_bytes / whole),
            bar(component.size_bytes / whole, 14),
        )
        for name, component in result.components.items()
        if component.size_bytes
    ]
    table = Table(("Component", "Format", "Size", "Bits", "Share", ""), rows, "llrrrl")
    headline = (
        f"{subject(result)}: {figure(result, 'total_bytes', format_bytes)} "
        f"({result.total_bytes / 1e9:,.2f} GB) in {result.weight_format}, "
        f"{result.bits_per_weight:.2f} bits a weight"
    )
    has_estimates = not all(other.exact for other in result.other_formats)
    return report(result, headline, [table, *_beside(result)], has_estimates=has_estimates)


def _beside(result: WeightsResult) -> Iterator[Section]:
    if result.mtp_bytes:
        yield f"MTP layers, for speculative decoding, add {format_bytes(result.mtp_bytes)}."
    if result.omitted:
        yield f"Declared, and not counted: {', '.join(result.omitted)}."
    if result.checkpoint:
        yield _against(result.checkpoint, result.total_bytes + result.mtp_bytes)
    if result.other_formats:
        rows = [
            (
                one.weight_format,
                ("" if one.exact else "~") + format_bytes(one.total_bytes),
                f"{one.bits_per_weight:.2f}",
            )
            for one in result.other_formats
        ]
        yield Table(("Format", "Size", "Bits"), rows, "lrr", "In other formats")


def _against(checkpoint: CheckpointBytes, predicted: int) -> Table:
    difference = checkpoint.total_bytes - predicted
    rows = [
        ("in its headers", f"{checkpoint.total_bytes:,}", format_bytes(checkpoint.total_bytes)),
        ("predicted, with any MTP", f"{predicted:,}", format_bytes(predicted)),
        ("difference", f"{difference:+,}", f"{difference / predicted:+.2%}"),
    ]
    files = plural(checkpoint.files, "file")
    title = f"The checkpoint: {plural(checkpoint.tensors, 'tensor')} in {files}"
    return Table(("", "Bytes", ""), rows, "lrr", title)


SWEEP_COLUMNS = (
    Column("Size", "total_bytes", format_bytes),
    Column("Bits a weight", "bits_per_weight", "{:.2f}".format),
    Column("Format", "weight_format"),
)
