"""The GPUs and the RAM that a question is about, and the options that describe them."""

import re
from collections.abc import Sequence
from os import PathLike
from typing import Annotated, NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Host, parse_gpu, parse_gpu_memory
from llmsize.request import Option, Request
from llmsize.units import format_bytes, parse_positive


class Machine(NamedTuple):
    gpus: tuple[Gpu, ...]
    """Each card that was named or found, in order. There are none for `--gpu cpu`."""
    host: Host = Host()
    notes: tuple[str, ...] = ()
    """What detection found."""

    @property
    def has_unlike_gpus(self) -> bool:
        return len({gpu.id for gpu in self.gpus}) > 1


def parse_machine(value: object) -> Machine:
    """Cards as in `4090`, `2x3090` or `4090,3060`, a list of those, or `cpu`."""
    entries = value if isinstance(value, list | tuple) else [value]
    names = [name.strip() for entry in entries for name in str(entry).split(",")]
    if names == ["cpu"]:
        return Machine(())
    gpus: list[Gpu] = []
    for name in names:
        counted = re.fullmatch(r"(\d)x(.+)", name)
        gpus += [parse_gpu(counted[2])] * int(counted[1]) if counted else [parse_gpu(name)]
    return Machine(tuple(gpus))


class GpuOptions(Request):
    gpu: Annotated[
        Machine | None,
        Option(
            parse_machine,
            "ID",
            "From `llmsize gpus`, or a YAML file. Also 2x3090, 4090,3060, auto or cpu.",
            panel="GPUs",
            repeats=True,
            accepts=str | PathLike[str] | Sequence[str],
        ),
    ] = None
    gpu_memory: Annotated[
        int | None,
        Option(parse_gpu_memory, "SIZE", "Each GPU's memory, such as 24GiB.", panel="GPUs"),
    ] = None

    @property
    def machine(self) -> Machine | None:
        """`--gpu`, with each card's memory replaced by `--gpu-memory`. None with neither."""
        machine, memory = self.gpu, self.gpu_memory
        if not memory:
            return machine
        if not machine:
            return Machine((Gpu(id=f"{format_bytes(memory)} GPU", memory=memory, usable=memory),))
        resized = (
            gpu.replace(memory=memory, usable=None if gpu.unified else memory)
            for gpu in machine.gpus
        )
        return machine._replace(gpus=tuple(resized))

    @property
    def chosen_gpu(self) -> Gpu | None:
        """For a command that takes one kind of GPU."""
        if not (machine := self.machine):
            return None
        if len(machine.gpus) != 1:
            raise LlmsizeError("--gpu: name one GPU")
        return machine.gpus[0]


class MachineOptions(GpuOptions):
    ram: Annotated[
        int | None, Option(parse_gpu_memory, "SIZE", "System memory, such as 64GiB.", panel="GPUs")
    ] = None
    ram_bandwidth: Annotated[
        float | None,
        Option(parse_positive, "GB/S", "Its bandwidth. Default: 76.8, as DDR5-4800.", panel="GPUs"),
    ] = None

    @property
    def machine(self) -> Machine | None:
        if not (machine := super().machine):
            return None
        host = machine.host
        if self.ram:
            host = host._replace(memory=self.ram, usable=None)
        if self.ram_bandwidth:
            host = host._replace(given_bandwidth_gb_s=self.ram_bandwidth)
        return machine._replace(host=host)
