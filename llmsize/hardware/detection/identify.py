"""From what a driver says of a GPU to its entry in the table."""

import re

from llmsize.hardware.detection.system import ReportedGpu, first_line
from llmsize.hardware.devices import Gpu
from llmsize.hardware.table import entries, entries_reported_as
from llmsize.units import GIB, MIB

# What a driver reports, over the size on the box. Error correction takes a sixteenth.
_LEAST_SHARE, _MOST_SHARE = 0.88, 1.03
_VAGUE_NAME = re.compile(r"|N/A|0x[0-9a-f]+|(AMD )?Radeon( ?\(TM\))? Graphics", re.IGNORECASE)


def identified(card: ReportedGpu) -> Gpu:
    """With its free memory as what is usable. One that is not in the table has no rates."""
    memory = max(card.total, MIB)
    gpu = _in_table(card) or Gpu(
        id=_label(card),
        kind=card.kind,
        memory=memory,
        unified=card.unified,
        compute_capability=card.compute_capability,
        gfx_target=card.gfx_target,
    )
    if card.free is None:
        # The table's figure for what is usable holds only for the table's size.
        is_as_listed = not card.unified and _is_sold_as(card, gpu.memory)
        return gpu.with_memory(
            memory, min(gpu.usable, memory) if gpu.usable and is_as_listed else None
        )
    # A full card keeps a token size, since none at all would mean that it is not known.
    return gpu.with_memory(memory, min(max(card.free, MIB), memory))


def _in_table(card: ReportedGpu) -> Gpu | None:
    if card.gfx_target and _VAGUE_NAME.fullmatch(card.name):
        alike = [
            gpu
            for gpu in map(Gpu.model_validate, entries(card.gfx_target))
            if gpu.gfx_target == card.gfx_target
        ]
        sized = [gpu for gpu in alike if gpu.unified or _has_its_size(card, gpu)]
        return sized[0] if len(sized) == 1 else None
    named = [
        gpu
        for gpu in map(Gpu.model_validate, entries_reported_as(card.name))
        if gpu.unified == card.unified
    ]
    if card.unified:
        # Where the cores are not known, the slower chip promises less.
        cored = [gpu for gpu in named if gpu.gpu_cores == card.gpu_cores]
        return min(cored or named, key=lambda gpu: gpu.bandwidth_gb_s or 0, default=None)
    # A card that was given more memory keeps its bus. One with less is a part, or another card.
    sized = [gpu for gpu in named if _has_its_size(card, gpu)]
    enlarged = [gpu for gpu in named if gpu.memory < card.total]
    return max(sized or enlarged, key=lambda gpu: gpu.memory, default=None)


def _has_its_size(card: ReportedGpu, gpu: Gpu) -> bool:
    sizes = (gpu.memory, *(gib * GIB for gib in gpu.memory_options_gib))
    return any(_is_sold_as(card, size) for size in sizes)


def _is_sold_as(card: ReportedGpu, size: int) -> bool:
    return _LEAST_SHARE <= card.total / size <= _MOST_SHARE


def _label(card: ReportedGpu) -> str:
    if _VAGUE_NAME.fullmatch(card.name):
        return f"{card.kind.upper()} {card.gfx_target or 'GPU'}"
    return first_line(card.name)
