"""Parameters, FLOPs, cache, memory and speed of language models.

`load` reads a model, and each command has a function of the same name. The names in `__all__` are
the public API; all else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from llmsize.analysis.cache import KvCacheResult, kvcache
    from llmsize.analysis.catalogue import presets
    from llmsize.analysis.comparison import CompareResult, compare
    from llmsize.analysis.compute import FlopsResult, flops
    from llmsize.analysis.params import CountResult, count
    from llmsize.analysis.wavelengths import RopeResult, rope
    from llmsize.analysis.weights import WeightsResult, weights
    from llmsize.checks.run import CheckResult, check
    from llmsize.designer.search import DesignResult, design
    from llmsize.errors import LlmsizeError
    from llmsize.hardware.gpus import gpus
    from llmsize.serving.capacity import FitResult, fit
    from llmsize.serving.latency import SpeedResult, speed
    from llmsize.sources.load import load
    from llmsize.specs.model import Model
    from llmsize.specs.writing import spec
    from llmsize.training.plan import TrainResult, train
    from llmsize.validation.run import ValidateResult, validate

__version__ = "0.1.0"

__all__ = [
    "CheckResult",
    "CompareResult",
    "CountResult",
    "DesignResult",
    "FitResult",
    "FlopsResult",
    "KvCacheResult",
    "LlmsizeError",
    "Model",
    "RopeResult",
    "SpeedResult",
    "TrainResult",
    "ValidateResult",
    "WeightsResult",
    "check",
    "compare",
    "count",
    "design",
    "fit",
    "flops",
    "gpus",
    "kvcache",
    "load",
    "presets",
    "rope",
    "spec",
    "speed",
    "train",
    "validate",
    "weights",
]

# Imported on first use, so that no command pays for the others.
_HOMES = {
    "analysis.cache": ("KvCacheResult", "kvcache"),
    "analysis.catalogue": ("presets",),
    "analysis.comparison": ("CompareResult", "compare"),
    "analysis.compute": ("FlopsResult", "flops"),
    "analysis.params": ("CountResult", "count"),
    "analysis.wavelengths": ("RopeResult", "rope"),
    "analysis.weights": ("WeightsResult", "weights"),
    "checks.run": ("CheckResult", "check"),
    "designer.search": ("DesignResult", "design"),
    "hardware.gpus": ("gpus",),
    "serving.capacity": ("FitResult", "fit"),
    "serving.latency": ("SpeedResult", "speed"),
    "training.plan": ("TrainResult", "train"),
    "validation.run": ("ValidateResult", "validate"),
    "errors": ("LlmsizeError",),
    "sources.load": ("load",),
    "specs.model": ("Model",),
    "specs.writing": ("spec",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
