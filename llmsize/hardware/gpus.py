"""Listing the built-in devices."""

from dataclasses import dataclass

from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import known_gpus
from llmsize.sources.presets import bare


@dataclass(frozen=True)
class GpuListing:
    id: str
    aliases: tuple[str, ...]
    kind: str
    memory_bytes: int
    usable_bytes: int | None
    unified: bool
    bandwidth_bytes_per_s: float | None
    flops_per_s: dict[str, float]


def gpus(word: str = "") -> tuple[GpuListing, ...]:
    """The built-in devices whose id holds `word`."""
    if not (found := [gpu for gpu in known_gpus() if bare(word) in bare(gpu.id)]):
        raise LlmsizeError(f"no GPU matches {quoted(word)}; `llmsize gpus` lists them all")
    return tuple(
        GpuListing(
            gpu.id,
            gpu.aliases,
            gpu.kind,
            gpu.memory,
            gpu.usable,
            gpu.unified,
            gpu.bandwidth_gb_s and gpu.bandwidth_gb_s * 1e9,
            {name: tflops * 1e12 for name, tflops in gpu.tflops.items()},
        )
        for gpu in found
    )
