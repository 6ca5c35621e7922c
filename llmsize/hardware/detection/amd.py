"""AMD's GPUs, from amd-smi, rocm-smi or the kernel, whichever answers first."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from llmsize.hardware.detection.ram import Ram
from llmsize.hardware.detection.system import (
    ReportedGpu,
    ToolError,
    ask,
    number,
    paths,
    read,
    read_table,
    unreadable_answer,
    visible,
)
from llmsize.hardware.table import entries_reported_as
from llmsize.units import GIB, MIB

# The processors that LLVM's AMDGPUUsage lists as APUs, from Raven on.
_INTEGRATED_TARGETS = re.compile(r"gfx(902|909|90c|1013|103[3567]|1103|115\d)")
# Where the target is not known, less than this is taken as a firmware's share of the RAM.
_LEAST_CARD_BYTES = 3 * GIB


class _Pool(NamedTuple):
    total: int | None = None
    used: int | None = None

    @property
    def free(self) -> int | None:
        return None if self.total is None or self.used is None else self.total - self.used


def find_amd(ram: Ram, notes: list[str]) -> list[ReportedGpu]:
    cards: list[ReportedGpu] = []
    for source in (_from_amd_smi, _from_rocm_smi, _from_sysfs):
        try:
            if cards := source(ram):
                break
        except ToolError as error:
            notes.append(str(error))
    # HIP chooses among those that ROCr leaves, and reads CUDA's variable in place of its own.
    hip = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA_VISIBLE_DEVICES"
    return visible(visible(cards, "ROCR_VISIBLE_DEVICES", notes), hip, notes)


def _reported_gpu(name: object, target: object, vram: _Pool, gtt: _Pool, ram: Ram) -> ReportedGpu:
    if not vram.total:
        raise ValueError("no memory size")
    gfx = re.match(r"gfx[0-9a-f]+", str(target))
    card = ReportedGpu("amd", str(name or ""), vram.total, vram.free, gfx_target=gfx and gfx[0])
    if not _is_integrated(card):
        return card
    # The firmware's share is no part of the RAM that the system counts. GTT is a part of it, and
    # half by the driver's default.
    reach = next(size for size in (gtt.free, gtt.total, ram.total // 2) if size is not None)
    free = vram.total - (vram.used or 0) + min(reach, ram.free)
    return card._replace(total=vram.total + ram.total, free=free, unified=True)


def _is_integrated(card: ReportedGpu) -> bool:
    """Never by a vague name, since an MI50 may also call itself AMD Radeon Graphics."""
    if known := entries_reported_as(card.name):
        return bool(known[0].get("unified"))
    if card.gfx_target:
        return bool(_INTEGRATED_TARGETS.fullmatch(card.gfx_target))
    return card.total < _LEAST_CARD_BYTES


def _from_amd_smi(ram: Ram) -> list[ReportedGpu]:
    if (answer := ask("amd-smi", "static", "--asic", "--vram", "--json")) is None:
        return []
    usage = _amd_smi_usage()
    cards = []
    with _reading("amd-smi", answer):
        for index, gpu in enumerate(_amd_smi_gpus(answer)):
            asic = gpu["asic"]
            vram, gtt = usage.get(gpu.get("gpu", index), (_Pool(), _Pool()))
            vram = vram._replace(total=_mib_as_bytes(gpu["vram"].get("size")) or vram.total)
            target = asic.get("target_graphics_version")
            cards.append(_reported_gpu(asic.get("market_name"), target, vram, gtt, ram))
    return cards


def _amd_smi_usage() -> dict[int, tuple[_Pool, _Pool]]:
    """VRAM and GTT by GPU. Without them, a card is still sized by its total."""

    def pool(gpu: Any, name: str) -> _Pool:
        sizes = (gpu["mem_usage"].get(f"{part}_{name}") for part in ("total", "used"))
        return _Pool(*map(_mib_as_bytes, sizes))

    with suppress(ToolError):
        answer = ask("amd-smi", "metric", "--mem-usage", "--json") or ""
        with _reading("amd-smi", answer):
            return {
                gpu["gpu"]: (pool(gpu, "vram"), pool(gpu, "gtt")) for gpu in _amd_smi_gpus(answer)
            }
    return {}


def _amd_smi_gpus(answer: str) -> Any:
    data = _json_in(answer)
    return data["gpu_data"] if isinstance(data, dict) else data


def _mib_as_bytes(size: object) -> int | None:
    """amd-smi writes `{"value": 49136, "unit": "MB"}`, `"49136 MB"` or `49136`, and means MiB."""
    mib = number(size.get("value") if isinstance(size, dict) else str(size).removesuffix("MB"))
    return None if mib is None else mib * MIB


def _from_rocm_smi(ram: Ram) -> list[ReportedGpu]:
    def pool(fields: dict[str, object], name: str) -> _Pool:
        sizes = (fields.get(f"{name} {part} memory (b)") for part in ("total", "total used"))
        return _Pool(*map(number, sizes))

    answer = ask("rocm-smi", "--showproductname", "--showmeminfo", "vram", "gtt", "--json")
    if answer is None:
        return []
    cards = []
    with _reading("rocm-smi", answer):
        for key, card in _json_in(answer).items():
            if key.startswith("card"):
                # The keys' letter case differs between versions.
                fields = {name.lower(): value for name, value in card.items()}
                name, target = fields.get("card series"), fields.get("gfx version")
                cards.append(
                    _reported_gpu(name, target, pool(fields, "vram"), pool(fields, "gtt"), ram)
                )
    return cards


def _json_in(answer: str) -> Any:
    """Warnings may come before and after it."""
    start = re.search(r"^\s*(?=[{[])", answer, re.MULTILINE)
    return json.JSONDecoder().raw_decode(answer, start.end() if start else 0)[0]


@contextmanager
def _reading(program: str, answer: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise unreadable_answer(program, answer) from None


def _from_sysfs(ram: Ram) -> list[ReportedGpu]:
    def pool(device: Path, name: str) -> _Pool:
        return _Pool(
            *(number(read(device / f"mem_info_{name}_{part}")) for part in ("total", "used"))
        )

    # A card's connectors, such as card0-DP-1, are listed beside it.
    cards = {
        index: card / "device"
        for card in paths("sys/class/drm/card*")
        if (index := number(card.name.removeprefix("card"))) is not None
    }
    return [
        _reported_gpu(
            read(device / "product_name"), _kfd_target(device), vram, pool(device, "gtt"), ram
        )
        for _, device in sorted(cards.items())
        if (vram := pool(device, "vram")).total
    ]


def _kfd_target(device: Path) -> str | None:
    """The kernel writes gfx1151 as 110501, and gfx90a as 90010."""
    for node in map(read_table, paths("sys/class/kfd/kfd/topology/nodes/*/properties")):
        version = node.get("gfx_target_version")
        if version and any(device.glob(f"drm/renderD{node.get('drm_render_minor')}")):
            return f"gfx{version // 10_000}{version // 100 % 100:x}{version % 100:x}"
    return None
