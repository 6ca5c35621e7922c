"""This machine's GPUs and RAM, and the notes that say what was found."""

from collections import Counter
from collections.abc import Iterator

from llmsize.errors import either
from llmsize.hardware.detection.amd import find_amd
from llmsize.hardware.detection.apple import find_apple
from llmsize.hardware.detection.identify import identified
from llmsize.hardware.detection.nvidia import find_nvidia
from llmsize.hardware.detection.ram import Ram, find_ram
from llmsize.hardware.detection.system import ReportedGpu, ToolError
from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.table import entries_reported_as
from llmsize.units import format_bytes

Found = tuple[ReportedGpu, Gpu]


def detect(*, look_for_gpus: bool) -> tuple[tuple[Gpu, ...], Host, tuple[str, ...]]:
    ram = find_ram()
    notes: list[str] = []
    found = _used_together(_reported_gpus(ram, notes), notes) if look_for_gpus else []
    gpus = tuple(gpu for _, gpu in found)
    if look_for_gpus and not gpus:
        notes.append("No NVIDIA, AMD or Apple GPU was found to use, so this is for the CPU.")
    host = _host(ram, gpus)
    return gpus, host, (*_gpu_notes(found), *notes, host.finding)


def _reported_gpus(ram: Ram, notes: list[str]) -> list[ReportedGpu]:
    if chips := find_apple():
        return chips
    try:
        cards = find_nvidia(ram, notes)
    except ToolError as error:
        notes.append(str(error))
        cards = []
    return cards + find_amd(ram, notes)


def _used_together(cards: list[ReportedGpu], notes: list[str]) -> list[Found]:
    """An engine is built for one make, so that with the most memory is used."""
    found = [(card, identified(card)) for card in cards]
    if discrete := [(card, gpu) for card, gpu in found if not card.unified]:
        by_make = Counter[str]()
        for card, _ in discrete:
            by_make[card.kind] += card.total
        make = max(by_make, key=by_make.__getitem__)
        used = [(card, gpu) for card, gpu in discrete if card.kind == make]
    else:
        # Most of AMD's integrated GPUs are small, and read memory no faster than the CPU.
        used = [(card, gpu) for card, gpu in found if card.kind != "amd" or gpu.bandwidth_gb_s][:1]
    for card, gpu in found:
        if (card, gpu) not in used:
            reason = "is integrated" if card.unified else "is of another make"
            notes.append(f"{gpu.id} {reason}, and is left out.")
    return used


def _host(ram: Ram, gpus: tuple[Gpu, ...]) -> Host:
    if not (gpus and gpus[0].unified):
        sizes = f"{format_bytes(ram.free)} free of {format_bytes(ram.total)}"
        return Host(memory=ram.total, usable=ram.free, finding=f"RAM in {ram.place}: {sizes}.")
    gpu = gpus[0]
    total = format_bytes(gpu.memory)
    if gpu.kind == "apple":
        share = "iogpu.wired_limit_mb" if gpu.usable else "default"
        allowed = f"{'' if gpu.usable else 'about '}{format_bytes(gpu.usable_bytes.value)}"
        finding = f"Unified memory: {total}, with {allowed} for the GPU by {share}."
        return Host(memory=gpu.memory, finding=finding)
    # The GPU's total also holds the firmware's share, if it has one.
    free = max(ram.free, gpu.usable or 0)
    finding = f"Unified memory: {format_bytes(gpu.usable or 0)} free to the GPU, of {total}."
    return Host(memory=gpu.memory, usable=free, finding=finding)


def _gpu_notes(found: list[Found]) -> Iterator[str]:
    for line, count in Counter(_description(*one) for one in found).items():
        yield f"Found {count} x {line}." if count > 1 else f"Found {line}."
    unknown = dict.fromkeys(gpu.id for _, gpu in found if not gpu.bandwidth_gb_s)
    for name in unknown:
        yield f"{name} of this size is not in `llmsize gpus`."
    if unknown:
        yield "Only memory is known. For speed, give --gpu a YAML file, as in docs/devices.md."
    for card, gpu in found:
        if not card.unified or card.gpu_cores == gpu.gpu_cores:
            continue
        namesakes = [entry["id"] for entry in entries_reported_as(card.name)]
        if len(namesakes) > 1:
            yield f"It could be {either(namesakes)}, and the slower is assumed."


def _description(card: ReportedGpu, gpu: Gpu) -> str:
    if card.unified:
        return gpu.id
    if card.free is None:
        return f"{gpu.id}: {format_bytes(card.total)}, of which the free part is not known"
    return f"{gpu.id}: {format_bytes(max(card.free, 0))} free of {format_bytes(card.total)}"
