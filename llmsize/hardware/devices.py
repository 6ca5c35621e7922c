"""The GPUs that llmsize knows, any other that the user describes, and the host."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ValidationInfo, field_validator

from llmsize.errors import LlmsizeError, blamed_on, either, quoted, suggestion
from llmsize.hardware.rates import parse_gb_s, parse_tflops
from llmsize.hardware.table import entries, entries_called
from llmsize.request import Option
from llmsize.result import Estimate
from llmsize.sources.documents import read_document
from llmsize.specs.expand import validated
from llmsize.specs.fields import AnyCase, Size, Spec
from llmsize.units import GIB, MIB, format_bytes, parse_bytes, parse_positive

Kind = Literal["nvidia", "amd", "intel", "apple", "tpu"]
Precision = Literal["fp32", "bf16", "fp16", "fp8", "int8", "fp4"]
Bytes = Annotated[int, BeforeValidator(parse_bytes)]
_GbPerSecond = Annotated[float, BeforeValidator(parse_gb_s)]
_Tflops = Annotated[float, BeforeValidator(parse_tflops)]

GPU_FILE_SUFFIXES = (".yaml", ".yml", ".json")
USUAL_NODE_GPUS = 8

# Usable over nameplate memory, across the 14 devices whose usable memory is known from logs.
_USABLE_SHARE = Estimate(0.985, 0.91, 1.0)
# Where the GPU shares the host's memory: macOS lets it wire 3/4 by default, or 2/3 up to 32 GiB,
# and elsewhere the system keeps some. These are conventions, not measurements.
_APPLE_SHARE = Estimate(0.75, 2 / 3, 0.8)
_SMALL_APPLE_SHARE, _SMALL_APPLE_BYTES = Estimate(2 / 3, 2 / 3, 0.8), 32 * GIB
_UNIFIED_SHARE = Estimate(0.92, 0.88, 0.95)
# What the operating system and a desktop keep of the RAM. A convention too.
_SYSTEM_GIB = Estimate(2, 1, 4)

# Two channels of DDR5-4800: 4,800 MT/s x 8 bytes x 2.
DEFAULT_RAM_BANDWIDTH_GB_S = 76.8


class Gpu(Spec):
    """One entry of gpus.yaml, or a user's file. What is not known is left out, never guessed."""

    id: str
    aliases: tuple[str, ...] = ()
    driver_names: tuple[str, ...] = ()
    """As nvidia-smi, amd-smi or macOS prints it. Devices of different sizes may share one."""
    kind: Annotated[Kind, AnyCase] = "nvidia"
    compute_capability: str | None = None
    gfx_target: str | None = None
    gpu_cores: Size | None = None
    """It tells apart Apple's chips of one name."""
    memory: Bytes
    memory_options_gib: tuple[Size, ...] = ()
    """Where it is sold in several sizes, of which `memory` is one."""
    usable: Bytes | None = None
    """What the driver reports to an engine, or what was free when it was detected."""
    unified: bool = False
    bandwidth_gb_s: _GbPerSecond | None = None
    tflops: dict[Precision, _Tflops] = {}  # noqa: RUF012
    derived: tuple[Precision, ...] = ()
    """The rates that are arithmetic from cores and clocks, and not published."""
    measured: tuple[Precision, ...] = ()
    """The rates that are a matmul benchmark's, since no peak is known."""
    interconnect_gb_s: _GbPerSecond | None = None
    """To other GPUs. Like each link, in one direction."""
    host_link_gb_s: _GbPerSecond | None = None
    """To system memory."""
    gpus_per_node: Size | None = None
    network_gb_s: _GbPerSecond | None = None
    """Between nodes, for each GPU."""
    linked_gpus: Size | None = None
    """How many share `interconnect_gb_s`, where that reaches across the nodes of a rack."""
    common: bool = False
    """Listed by `fit` when it is given no GPU."""
    sources: tuple[str, ...] = ()

    @field_validator("compute_capability", mode="before")
    @classmethod
    def _as_major_and_minor(cls, value: object) -> str | None:
        """Such as 8.9, 9 or sm_89. It decides which formats an engine runs."""
        text = str(value).strip().lower()
        if match := re.fullmatch(r"(\d{1,2})(?:\.(\d))?|sm_?(\d{1,2})(\d)[af]?", text):
            return f"{match[1] or match[3]}.{match[2] or match[4] or 0}"
        return None if value is None else text

    @field_validator("usable")
    @classmethod
    def _is_within_memory(cls, usable: int | None, fields: ValidationInfo) -> int | None:
        memory = fields.data.get("memory")
        if not (usable and memory):
            return usable
        # Memory that is sold as 24 GB is 24 GiB, and people write what is on the box.
        most = memory // 10**9 * GIB if memory % 10**9 == 0 else memory
        if usable > most:
            sizes = f"{format_bytes(usable)} is more than memory, {format_bytes(memory)}"
            raise ValueError(f"{sizes}; correct one of them")
        return usable

    @property
    def usable_bytes(self) -> Estimate:
        if self.usable:
            return Estimate.exactly(self.usable)
        if not self.unified:
            return _USABLE_SHARE * self.memory
        if self.kind != "apple":
            return _UNIFIED_SHARE * self.memory
        if self.memory <= _SMALL_APPLE_BYTES:
            return _SMALL_APPLE_SHARE * self.memory
        return _APPLE_SHARE * self.memory

    @property
    def capability(self) -> tuple[int, int] | None:
        """None for another make's, or where a GPU file does not give it as a number."""
        match = re.fullmatch(r"(\d+)\.(\d)", self.compute_capability or "")
        return (int(match[1]), int(match[2])) if match and self.kind == "nvidia" else None

    def is_below(self, capability: tuple[int, ...]) -> bool:
        """False where its own is not known."""
        return self.capability is not None and self.capability < capability

    @property
    def node_gpus(self) -> int:
        return self.gpus_per_node or (1 if self.unified else USUAL_NODE_GPUS)

    @property
    def near_gpus(self) -> int:
        """How many reach each other without the network."""
        return self.linked_gpus or self.node_gpus

    def with_memory(self, memory: int, usable: int | None = None) -> Self:
        """The same chip, now that its size is known."""
        return self.replace(memory=memory, usable=usable, memory_options_gib=())

    def peak_flops(self, *narrower: str) -> float | None:
        """Dense FLOPs a second in the first of those formats that it has, else in 16 bits."""
        for name in (*narrower, "bf16", "fp16"):
            if name in self.tflops:
                return self.tflops[name] * 1e12
        return None

    def notes(self) -> Iterator[str]:
        usable, memory = format_bytes(self.usable_bytes.value), format_bytes(self.memory)
        yield from _decimal_size_notes(self.memory)
        if others := [str(gib) for gib in self.memory_options_gib if gib * GIB != self.memory]:
            yield f"{self.id} is taken with {memory}. For {either(others)} GiB, give --gpu-memory."
        if not self.usable:
            advice = "--gpu auto asks the system" if self.unified else "see --gpu-memory"
            yield f"Usable memory is estimated as {usable} of {memory}; {advice}."


class Host(NamedTuple):
    """System memory, where an engine keeps what it does not put on a GPU."""

    id: str = "host"
    memory: int | None = None
    """None where it is not known, and then no verdict covers it."""
    usable: int | None = None
    """What was free when it was detected."""
    given_bandwidth_gb_s: float | None = None
    finding: str = ""
    """The note of its machine that says what was detected."""

    @property
    def bandwidth_gb_s(self) -> float:
        return self.given_bandwidth_gb_s or DEFAULT_RAM_BANDWIDTH_GB_S

    @property
    def usable_bytes(self) -> Estimate | None:
        if self.usable is not None:
            return Estimate.exactly(self.usable)
        if not self.memory:
            return None
        return (Estimate.exactly(self.memory) - _SYSTEM_GIB * GIB).at_least(Estimate.exactly(0))

    def notes(self) -> Iterator[str]:
        if self.memory and not self.finding:
            yield from _decimal_size_notes(self.memory)


Device = Gpu | Host


def _decimal_size_notes(memory: int) -> Iterator[str]:
    if memory % 10**9 == 0:
        sold_as, size = memory // 10**9, format_bytes(memory)
        yield f"{sold_as}GB is read as {size}. Memory sold as {sold_as} GB is {sold_as}GiB."


@cache
def known_gpus() -> tuple[Gpu, ...]:
    return tuple(map(Gpu.model_validate, entries()))


def is_as_listed(gpu: Gpu) -> bool:
    """Whether its id alone gives this device. It does not for a detected one, or a user's file."""
    return any(Gpu.model_validate(entry) == gpu for entry in entries_called(gpu.id))


def parse_gpu_memory(value: object) -> int:
    if (size := parse_bytes(value)) < MIB:
        raise ValueError(f"{quoted(value)} is only {format_bytes(size)}; give a size such as 24GiB")
    return size


def parse_gpu(value: object) -> Gpu:
    """One device, by its id, an alias, its driver's name or a file."""
    if (name := str(value)).lower().endswith(GPU_FILE_SUFFIXES):
        return _from_file(Path(name))
    if not (found := entries_called(name)):
        labels = [label for gpu in known_gpus() for label in (gpu.id, *gpu.aliases)]
        describe = "use --gpu-memory, or a YAML file as in docs/devices.md"
        if (advice := suggestion(name, labels, describe)) != describe:
            advice += f" If not, {describe}"
        raise ValueError(f"{quoted(name)} is not in `llmsize gpus`; {advice}")
    if len(found) > 1:
        choices = either([entry["id"] for entry in found])
        raise ValueError(f"{quoted(name)} could be {choices}; say which")
    gpu = Gpu.model_validate(found[0])
    # A driver's name may end in the size, as Tesla V100-SXM2-16GB does.
    size = re.search(r"(\d+)gb$", name.strip().lower())
    if size and int(size[1]) in gpu.memory_options_gib:
        return gpu.with_memory(int(size[1]) * GIB)
    return gpu


def _from_file(path: Path) -> Gpu:
    with blamed_on(path):
        return validated(Gpu, {"id": path.stem} | _fields_in(path), ())


def _fields_in(path: Path) -> dict[str, Any]:
    """The file reader takes every file for a model's, so its advice is replaced."""
    try:
        return read_document(path).data
    except LlmsizeError as error:
        fault, _, advice = error.problem.message.partition("; ")
        if "config.json" not in advice:
            raise
        message = f"{fault}; describe the GPU as in docs/devices.md, starting with its memory"
        raise LlmsizeError(replace(error.problem, message=message)) from None


Price = Annotated[
    float | None, Option(parse_positive, "COST", "What one GPU costs for an hour.", "Time and cost")
]
