"""Parameters, FLOPs, cache, memory and speed of language models.

`load` reads a model, and each command has a function of the same name. The names in `__all__` are
the public API; all else is internal.
"""

from importlib import import_module

__version__ = "0.2.0"

# Each command's package, and its result. The function is in the module of its own name there.
_COMMANDS = {
    "check": ("checks", "CheckResult"),
    "compare": ("analysis", "CompareResult"),
    "count": ("analysis", "CountResult"),
    "design": ("designer", "DesignResult"),
    "fit": ("serving", "FitResult"),
    "flops": ("analysis", "FlopsResult"),
    "gpus": ("hardware", None),
    "hf_config": ("sources.hf", None),
    "kvcache": ("analysis", "KvCacheResult"),
    "pick": ("serving", "PickResult"),
    "plan": ("serving", "PlanResult"),
    "presets": ("analysis", None),
    "rope": ("analysis", "RopeResult"),
    "show": ("analysis", "ShowResult"),
    "spec": ("specs", None),
    "speed": ("serving", "SpeedResult"),
    "train": ("training", "TrainResult"),
    "validate": ("validation", "ValidateResult"),
    "weights": ("analysis", "WeightsResult"),
}
_OTHERS = {
    "LlmsizeError": "errors",
    "Model": "specs.model",
    "SweepResult": "sweeps.sweep",
    "load": "sources.load",
}
_MODULES = _OTHERS | {
    name: f"{package}.{command}"
    for command, (package, result) in _COMMANDS.items()
    for name in (command, result)
    if name
}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    """Each name is imported on first use, so that no command pays for the others."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    if name in _COMMANDS:
        from llmsize.api import with_keywords

        value = with_keywords(value)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return list(__all__)
