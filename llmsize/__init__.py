"""Parameters, FLOPs, cache, memory and speed of language models.

`load` reads a model, and each command has a function of the same name. The names in `__all__` are
the public API; all else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from llmsize.analysis.compare import CompareResult, compare
    from llmsize.analysis.count import CountResult, count
    from llmsize.analysis.flops import FlopsResult, flops
    from llmsize.analysis.kvcache import KvCacheResult, kvcache
    from llmsize.analysis.presets import presets
    from llmsize.analysis.rope import RopeResult, rope
    from llmsize.analysis.weights import WeightsResult, weights
    from llmsize.checks.check import CheckResult, check
    from llmsize.designer.design import DesignResult, design
    from llmsize.errors import LlmsizeError
    from llmsize.hardware.gpus import gpus
    from llmsize.serving.fit import FitResult, fit
    from llmsize.serving.speed import SpeedResult, speed
    from llmsize.sources.load import load
    from llmsize.specs.model import Model
    from llmsize.specs.spec import spec
    from llmsize.training.train import TrainResult, train
    from llmsize.validation.validate import ValidateResult, validate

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
    "analysis.kvcache": ("KvCacheResult", "kvcache"),
    "analysis.presets": ("presets",),
    "analysis.compare": ("CompareResult", "compare"),
    "analysis.flops": ("FlopsResult", "flops"),
    "analysis.count": ("CountResult", "count"),
    "analysis.rope": ("RopeResult", "rope"),
    "analysis.weights": ("WeightsResult", "weights"),
    "checks.check": ("CheckResult", "check"),
    "designer.design": ("DesignResult", "design"),
    "hardware.gpus": ("gpus",),
    "serving.fit": ("FitResult", "fit"),
    "serving.speed": ("SpeedResult", "speed"),
    "training.train": ("TrainResult", "train"),
    "validation.validate": ("ValidateResult", "validate"),
    "errors": ("LlmsizeError",),
    "sources.load": ("load",),
    "specs.model": ("Model",),
    "specs.spec": ("spec",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
