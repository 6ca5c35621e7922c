"""System memory, within the limits of a container."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import psutil

from llmsize.hardware.detection.system import number, read, read_table


class Ram(NamedTuple):
    total: int
    free: int
    """With the file cache, which the system gives up on demand."""
    place: str


class _CgroupFiles(NamedTuple):
    mount: str
    limit: str
    usage: str
    stat_prefix: str


# By the controllers that /proc/self/cgroup lists: none in version 2.
_CGROUPS = {
    "": _CgroupFiles("sys/fs/cgroup", "memory.max", "memory.current", ""),
    "memory": _CgroupFiles(
        "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
    ),
}


def find_ram() -> Ram:
    memory = psutil.virtual_memory()
    is_wsl = "microsoft" in read("proc/version").lower()
    ram = Ram(memory.total, memory.available, "WSL's virtual machine" if is_wsl else "this machine")
    for limit, used in _cgroup_limits():
        if limit < memory.total:
            free = min(ram.free, max(limit - used, 0))
            ram = Ram(min(ram.total, limit), free, "this container")
    return ram


def _cgroup_limits() -> Iterator[tuple[int, int]]:
    """Each limit on this process's group and those above it, with what is in use under it."""
    for line in read("proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if not (files := _CGROUPS.get(controllers)):
            continue
        group = PurePosixPath(path.lstrip("/"))
        for level in (group, *group.parents):
            folder = f"{files.mount}/{level}"
            if limit := number(read(f"{folder}/{files.limit}")):
                stat = read_table(f"{folder}/memory.stat")
                cached = sum(
                    stat.get(files.stat_prefix + name, 0)
                    for name in ("active_file", "inactive_file")
                )
                yield limit, (number(read(f"{folder}/{files.usage}")) or 0) - cached
