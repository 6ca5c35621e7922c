"""The GPUs and the RAM that a question is about, and the options that describe them."""

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Annotated, NamedTuple

from llmsize.errors import LlmsizeError, either
from llmsize.hardware.cards import card_counts, is_counted
from llmsize.hardware.devices import Gpu, Host, parse_gpu, parse_gpu_memory
from llmsize.hardware.rates import parse_ram_bandwidth
from llmsize.hardware.table import entries_reported_as
from llmsize.request import Option, Request
from llmsize.units import GIB, format_bytes

GpuNames = str | PathLike[str] | Sequence[str | PathLike[str]]


class Machine(NamedTuple):
    gpus: tuple[Gpu, ...]
    """Each card that was named or found, in order. There are none for `--gpu cpu`."""
    host: Host = Host()
    notes: tuple[str, ...] = ()
    """What detection found, and what a name was taken to mean."""
    has_count: bool = False
    """The user said how many cards there are."""

    @property
    def is_one_kind(self) -> bool:
        """One card with no count stands for as many as a layout needs."""
        return len(self.gpus) == 1 and not self.has_count

    @property
    def cards(self) -> int | None:
        """How many there are, unless only their kind was given."""
        return None if self.is_one_kind else len(self.gpus) or None

    def as_kind(self, card: Gpu) -> "Machine":
        return self._replace(gpus=(card,), has_count=False)

    @property
    def has_unlike_gpus(self) -> bool:
        """Cards of one kind may still differ in how much of their memory is free."""
        kinds = {(gpu.id, round(gpu.memory / GIB), gpu.bandwidth_gb_s) for gpu in self.gpus}
        return len(kinds) > 1

    @property
    def is_unified(self) -> bool:
        """Then it has one GPU, whose memory is the host's."""
        return any(gpu.unified for gpu in self.gpus)

    @property
    def is_mac(self) -> bool:
        return any(gpu.kind == "apple" for gpu in self.gpus)

    def with_ram(self, memory: int) -> "Machine":
        """In place of what was assumed or found."""
        gpus = (self.gpus[0].with_memory(memory),) if self.is_unified else self.gpus
        notes = tuple(note for note in self.notes if note != self.host.finding)
        host = self.host._replace(memory=memory, usable=None, finding="")
        return self._replace(gpus=gpus, host=host, notes=notes)


def parse_machine(value: object) -> Machine:
    """Cards as in `4090`, `2x3090` or `4090,3060`, a list of those, `auto` or `cpu`."""
    counts = card_counts(value)
    for name, count in counts:
        if (word := name.lower()) in ("auto", "cpu"):
            if count > 1 or len(counts) > 1:
                raise ValueError(f"{word} is the whole machine; give it alone, or name each GPU")
            return _this_machine(has_gpus=word == "auto")
    by_name = {name: parse_gpu(name) for name in dict(counts)}
    gpus = tuple(by_name[name] for name, count in counts for _ in range(count))
    notes = (note for name, gpu in by_name.items() for note in _namesake_notes(name, gpu))
    return Machine(gpus, _host_of(gpus), tuple(dict.fromkeys(notes)), is_counted(value))


def _this_machine(*, has_gpus: bool) -> Machine:
    from llmsize.hardware.detection.detect import detect

    return Machine(*detect(look_for_gpus=has_gpus))


def _host_of(gpus: tuple[Gpu, ...]) -> Host:
    if not (unified := next((gpu for gpu in gpus if gpu.unified), None)):
        return Host()
    if len(gpus) == 1:
        return Host(memory=unified.memory)
    if all(gpu.unified for gpu in gpus):
        raise ValueError(
            f"these are {len(gpus)} separate computers, and not cards in one; name one"
        )
    raise ValueError(
        f"{unified.id} shares its computer's memory, and is not sized beside a card; name one or "
        "the other"
    )


def _namesake_notes(name: str, gpu: Gpu) -> Iterator[str]:
    """For a name that says neither gigabytes nor GPU cores, where those tell devices apart."""
    if not gpu.driver_names or re.search(r"\d(gb|c)$", name.lower()):
        return
    namesakes = [entry["id"] for entry in entries_reported_as(gpu.driver_names[0])]
    if gpu.id in namesakes and (others := [other for other in namesakes if other != gpu.id]):
        size = f"{gpu.gpu_cores} GPU cores" if gpu.gpu_cores else format_bytes(gpu.memory)
        yield f"{name} is taken as the one with {size}. There is also {either(others)}."


class GpuOptions(Request):
    gpu: Annotated[
        Machine | None,
        Option(
            parse_machine,
            "ID",
            "A GPU from `llmsize gpus`, or a YAML file that describes one. Several are 2x3090 "
            "or 4090,3060. auto is this machine, and cpu is no GPU.",
            panel="GPUs",
            repeats=True,
            accepts=GpuNames,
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
        if not machine.gpus:
            raise LlmsizeError("--gpu-memory: there is no GPU; for system memory, use --ram")
        if machine.is_unified:
            return machine.with_ram(memory)
        return machine._replace(gpus=tuple(gpu.with_memory(memory, memory) for gpu in machine.gpus))

    @property
    def chosen_gpu(self) -> Gpu | None:
        """For a command that takes one kind of GPU: the card with the least memory to give."""
        if self.gpu and not self.gpu.gpus:
            raise LlmsizeError("--gpu: this needs a GPU, and there is none; see `llmsize gpus`")
        if not (machine := self.machine):
            return None
        if machine.has_unlike_gpus:
            kinds = " and ".join(
                dict.fromkeys(f"{gpu.id} ({format_bytes(gpu.memory)})" for gpu in machine.gpus)
            )
            raise LlmsizeError(f"--gpu: this needs GPUs that are alike, not {kinds}; name one kind")
        return min(machine.gpus, key=lambda gpu: gpu.usable_bytes.value)


class MachineOptions(GpuOptions):
    ram: Annotated[
        int | None, Option(parse_gpu_memory, "SIZE", "System memory, such as 64GiB.", panel="GPUs")
    ] = None
    ram_bandwidth: Annotated[
        float | None,
        Option(
            parse_ram_bandwidth,
            "GB/S",
            "How fast system memory is, such as 96, ddr5-6000 or ddr4-3200-8ch. Default: 76.8, "
            "which is ddr5-4800.",
            panel="GPUs",
        ),
    ] = None

    @property
    def machine(self) -> Machine | None:
        if not (machine := super().machine):
            return None
        if self.ram:
            if machine.is_unified and self.gpu_memory not in (None, self.ram):
                raise LlmsizeError(
                    f"--ram differs from --gpu-memory, and on {machine.gpus[0].id} they are the "
                    "same memory; give one"
                )
            machine = machine.with_ram(self.ram)
        return machine._replace(host=machine.host._replace(given_bandwidth_gb_s=self.ram_bandwidth))
