"""Finding the report of any result. Each is imported on first use, to keep start-up short."""

from importlib import import_module
from types import ModuleType

from llmsize.render.report import Report
from llmsize.result import Result


def command_of(result: Result) -> str:
    """A result's class is named for its command: `KvCacheResult` is that of `kvcache`."""
    ours = next(kind for kind in type(result).__mro__ if kind.__module__.startswith("llmsize."))
    return ours.__name__.removesuffix("Result").lower()


def renderer_of(result: Result) -> ModuleType:
    return import_module(f"llmsize.render.{command_of(result)}")


def report_of(result: Result) -> Report:
    report: Report = getattr(renderer_of(result), f"{command_of(result)}_report")(result)
    return report
