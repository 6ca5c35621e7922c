"""Listing the built-in devices."""

import re
from dataclasses import dataclass

from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import Gpu, known_gpus
from llmsize.sources.presets import bare
from llmsize.units import GIB


@dataclass(frozen=True)
class GpuListing:
    id: str
    aliases: tuple[str, ...]
    """Those that name this device alone."""
    kind: str
    memory_bytes: int
    usable_bytes: int | None
    unified: bool
    bandwidth_bytes_per_s: float | None
    flops_per_s: dict[str, float]
    derived: tuple[str, ...]
    """The keys of `flops_per_s` that are arithmetic from cores and clocks."""
    measured: tuple[str, ...]
    """Those that are a matmul benchmark's, since no peak is known."""
    driver_names: tuple[str, ...]
    compute_capability: str | None
    gfx_target: str | None
    gpu_cores: int | None
    memory_options_bytes: tuple[int, ...]
    interconnect_bytes_per_s: float | None
    host_link_bytes_per_s: float | None
    gpus_per_node: int | None
    network_bytes_per_s: float | None


def gpus(word: str = "") -> tuple[GpuListing, ...]:
    """The built-in devices with `word` in their id, an alias, their driver's name or their kind."""
    if not (found := [gpu for gpu in known_gpus() if _matches(gpu, bare(word))]):
        raise LlmsizeError(f"no GPU matches {quoted(word)}; `llmsize gpus` lists them all")
    return tuple(map(_listing, found))


def _matches(gpu: Gpu, word: str) -> bool:
    if word == gpu.kind or any(word in bare(label) for label in (gpu.id, *gpu.aliases)):
        return True
    # Only from the start of a word, or m2 would find the V100-SXM2.
    return any(
        bare(name[start.start() :]).startswith(word)
        for name in gpu.driver_names
        for start in re.finditer(r"\w+", name)
    )


def _listing(gpu: Gpu) -> GpuListing:
    def in_bytes(gb_s: float | None) -> float | None:
        return gb_s and gb_s * 1e9

    taken = {alias for other in known_gpus() if other is not gpu for alias in other.aliases}
    return GpuListing(
        id=gpu.id,
        aliases=tuple(alias for alias in gpu.aliases if alias not in taken),
        kind=gpu.kind,
        memory_bytes=gpu.memory,
        usable_bytes=gpu.usable,
        unified=gpu.unified,
        bandwidth_bytes_per_s=in_bytes(gpu.bandwidth_gb_s),
        flops_per_s={name: tflops * 1e12 for name, tflops in gpu.tflops.items()},
        derived=gpu.derived,
        measured=gpu.measured,
        driver_names=gpu.driver_names,
        compute_capability=gpu.compute_capability,
        gfx_target=gpu.gfx_target,
        gpu_cores=gpu.gpu_cores,
        memory_options_bytes=tuple(gib * GIB for gib in gpu.memory_options_gib),
        interconnect_bytes_per_s=in_bytes(gpu.interconnect_gb_s),
        host_link_bytes_per_s=in_bytes(gpu.host_link_gb_s),
        gpus_per_node=gpu.gpus_per_node,
        network_bytes_per_s=in_bytes(gpu.network_gb_s),
    )
