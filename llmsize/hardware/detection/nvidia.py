"""NVIDIA's GPUs, from nvidia-smi."""

import os
import re

from llmsize.hardware.detection.identify import identified
from llmsize.hardware.detection.ram import Ram
from llmsize.hardware.detection.system import (
    ReportedGpu,
    ToolError,
    ask,
    number,
    unreadable_answer,
    visible,
)
from llmsize.hardware.table import entries_reported_as
from llmsize.units import MIB

_PROGRAM = "nvidia-smi"
_FIELDS = ("name", "memory.total", "memory.free", "uuid")


def find_nvidia(ram: Ram, notes: list[str]) -> list[ReportedGpu]:
    cards = [_reported_gpu(row, ram) for row in _rows()]
    are_unlike = len({card.name for card in cards}) > 1
    if are_unlike and os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        # nvidia-smi lists by bus. CUDA counts the fastest first, by a rule that is not published.
        cards.sort(key=lambda card: -(identified(card).peak_flops() or 0))
        notes.append("CUDA's order is taken as fastest first; see CUDA_DEVICE_ORDER.")
    return visible(cards, "CUDA_VISIBLE_DEVICES", notes)


def _rows() -> list[dict[str, str]]:
    try:
        return _query((*_FIELDS, "compute_cap"))
    except ToolError as error:
        if "compute_cap" not in str(error):  # Old drivers refuse that field by name.
            raise
        return _query(_FIELDS)


def _query(fields: tuple[str, ...]) -> list[dict[str, str]]:
    answer = ask(_PROGRAM, f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
    if answer is None:
        return []
    # Warnings may come between the rows.
    lines = [line.rsplit(",", len(fields) - 1) for line in answer.splitlines()]
    rows = [line for line in lines if len(line) == len(fields)]
    if not rows:
        raise unreadable_answer(_PROGRAM, answer)
    return [dict(zip(fields, map(str.strip, row), strict=True)) for row in rows]


def _reported_gpu(row: dict[str, str], ram: Ram) -> ReportedGpu:
    capability = re.fullmatch(r"\d+\.\d+", row.get("compute_cap", ""))
    card = ReportedGpu(
        "nvidia", row["name"], 0, compute_capability=capability and capability[0], uuid=row["uuid"]
    )
    # GB10 and Jetson have no memory of their own to report.
    is_card = any(not entry.get("unified") for entry in entries_reported_as(card.name))
    if row["memory.total"] in ("[N/A]", "N/A", "[Not Supported]") and not is_card:
        return card._replace(total=ram.total, free=ram.free, unified=True)
    if not (total := number(row["memory.total"])):
        raise unreadable_answer(_PROGRAM, ", ".join(row.values()))
    free = number(row["memory.free"])
    return card._replace(total=total * MIB, free=None if free is None else free * MIB)
