"""Choosing a device, and asking what it has free and what has been asked of it."""

import gc
import re
from contextlib import AbstractContextManager
from typing import Literal

import psutil
import torch

from llmsize.errors import LlmsizeError
from llmsize.units import GIB, format_bytes
from llmsize.validation.checks import Check, Site, compare

# Kernels, cuBLAS's workspace and the allocator's unused pages.
CUDA_RESERVE_BYTES = GIB

ALLOCATOR_NOTE = "memory rows are the bytes requested of CUDA's allocator, before it rounds them."

# Only CUDA's caching allocator raises OutOfMemoryError. The CPU's, the driver and cuBLAS don't.
_OUT_OF_MEMORY = re.compile("out of memory|allocate memory|not enough memory|ALLOC_FAILED")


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


def own_generators(device: str) -> AbstractContextManager[None]:
    """Random weights and tokens are drawn within this, so the caller's generators stay put."""
    gpus = range(torch.cuda.device_count()) if device == "cuda" else []
    return torch.random.fork_rng(gpus, device_type="cuda")


def free_bytes(device: str) -> int:
    if device != "cuda":
        return int(psutil.virtual_memory().available)
    gc.collect()
    torch.cuda.empty_cache()
    return max(0, torch.cuda.mem_get_info()[0] - CUDA_RESERVE_BYTES)


def too_large(need: int, free: int) -> str:
    return f"The full model needs {format_bytes(need)}, and the GPU has {format_bytes(free)} free."


def is_out_of_memory(error: BaseException | None) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))


def ran_out(device: str) -> str:
    return (
        f"It was predicted to fit on {device}, and ran out of memory. If another program took "
        "some meanwhile, run it again."
    )


def requested_bytes(when: Literal["current", "peak"] = "current") -> int:
    """The sizes of the CUDA tensors that are alive, or the most since the peak was reset."""
    if when == "current":
        gc.collect()
    stats = torch.cuda.memory_stats()
    requested = int(stats.get(f"requested_bytes.all.{when}", 0))
    if stats.get(f"allocated_bytes.all.{when}") and not requested:
        raise LlmsizeError(
            "this CUDA allocator does not count requested bytes; "
            "take its backend out of PYTORCH_CUDA_ALLOC_CONF"
        )
    return requested


def memory_check(name: str, predicted: int, measured: int, site: Site) -> Check:
    return next(compare({name: predicted}, {name: measured}, site))


def weights_check(predicted: int, before: int, model: torch.nn.Module, site: Site) -> Check:
    """What building `model` took since `before`, less its buffers."""
    storages = (buffer.untyped_storage() for buffer in model.buffers())
    buffer_bytes = sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())
    taken = requested_bytes() - before - buffer_bytes
    return memory_check("memory.weights_bytes", predicted, taken, site)
