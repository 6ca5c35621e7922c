"""Choosing a device, and asking what it has free and what it has allocated."""

import gc
from collections.abc import Iterable

import psutil
import torch

from llmsize.errors import LlmsizeError
from llmsize.units import GIB, MIB, format_bytes
from llmsize.validation.checks import Check, Site

# Kernels, cuBLAS's workspace and the allocator's unused pages.
CUDA_RESERVE_BYTES = GIB

# CUDA's caching allocator rounds a tensor up to 512 bytes. To one over 1 MiB it may also hand
# the rest of the block, if that is 1 MiB or less.
_ROUNDING_BYTES, _SMALL_BYTES = 512, MIB

ALLOCATOR_NOTE = (
    "memory rows are torch.cuda.memory_allocated, which may exceed the prediction by the "
    "allocator's rounding of each tensor, and by no more."
)


def choose(device: str) -> str:
    if device in ("cpu", "meta"):
        return device
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise LlmsizeError(
            f"--device cuda: torch {torch.__version__} finds no CUDA device; use --device cpu"
        )
    return "cpu"


def free_bytes(device: str) -> int:
    if device != "cuda":
        return int(psutil.virtual_memory().available)
    gc.collect()
    torch.cuda.empty_cache()
    return max(0, torch.cuda.mem_get_info()[0] - CUDA_RESERVE_BYTES)


def too_large(need: int, free: int) -> str:
    return f"The full model needs {format_bytes(need)}, and the GPU has {format_bytes(free)} free."


def allocated_bytes(device: str) -> int | None:
    """None where torch keeps no such count."""
    if device != "cuda":
        return None
    gc.collect()
    return torch.cuda.memory_allocated()


def rounding_bytes(tensors: Iterable[torch.Tensor]) -> int:
    """The most that the allocator can add to these tensors."""
    sizes = (tensor.untyped_storage().nbytes() for tensor in tensors)
    return sum(-size % _ROUNDING_BYTES + _SMALL_BYTES * (size > _SMALL_BYTES) for size in sizes)


def allocation_check(name: str, predicted: int, measured: int, slack: int, site: Site) -> Check:
    is_within = predicted <= measured <= predicted + slack
    return Check(name, predicted, measured, "ok" if is_within else "mismatch", *site)


def weights_checks(
    predicted: int, before: int | None, model: torch.nn.Module, site: Site
) -> list[Check]:
    """What building `model` took since `before`, where the device keeps count."""
    if before is None:
        return []
    buffers = list(model.buffers())
    taken = (allocated_bytes(site.device) or 0) - before - sum(one.nbytes for one in buffers)
    slack = rounding_bytes([*model.parameters(), *buffers])
    return [allocation_check("memory.weights_bytes", predicted, taken, slack, site)]
