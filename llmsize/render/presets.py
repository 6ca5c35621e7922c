"""The report of `presets`."""

from collections.abc import Sequence

from llmsize.analysis.presets import Preset
from llmsize.render.report import Report, Table
from llmsize.units import format_count, plural


def presets_report(presets: Sequence[Preset]) -> Report:
    rows = [
        (
            preset.name,
            format_count(preset.total),
            format_count(preset.active) if preset.active != preset.total else "",
            preset.source or "",
        )
        for preset in presets
    ]
    table = Table(("Name", "Total", "Active", "Source on the Hub"), rows, "lrrl")
    return Report(
        plural(len(presets), "preset"), [table], ["`llmsize spec NAME` shows one in full."]
    )
