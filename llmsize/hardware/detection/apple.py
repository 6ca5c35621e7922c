"""Apple's chips, from sysctl and system_profiler."""

import re

from llmsize.hardware.detection.system import ReportedGpu, ToolError, ask, number
from llmsize.hardware.table import entries_reported_as
from llmsize.units import MIB


def find_apple() -> list[ReportedGpu]:
    answer = _answer("sysctl", "-n", "machdep.cpu.brand_string", "hw.memsize")
    chip, _, size = answer.partition("\n")
    if not (chip.startswith("Apple") and (total := number(size))):
        return []
    # macOS makes room by paging others out, so Metal's limit counts and not what is free. It is 0
    # until the user sets it.
    limit_mib = number(_answer("sysctl", "-n", "iogpu.wired_limit_mb"))
    free = limit_mib * MIB if limit_mib else None
    # system_profiler takes a second, so it is asked only where the name is not enough.
    cores = _gpu_cores() if len(entries_reported_as(chip)) > 1 else None
    return [ReportedGpu("apple", chip, total, free, unified=True, gpu_cores=cores)]


def _gpu_cores() -> int | None:
    displays = _answer("system_profiler", "SPDisplaysDataType")
    cores = re.search(r"Total Number of Cores: (\d+)", displays)
    return number(cores[1]) if cores else None


def _answer(program: str, *arguments: str) -> str:
    """Failing is no news: Linux has a sysctl without these keys, and old macOS lacks the limit."""
    try:
        return ask(program, *arguments) or ""
    except ToolError:
        return ""
