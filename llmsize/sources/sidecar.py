"""The quantization that some checkpoints declare only in a file beside their config."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from llmsize.errors import LlmsizeError, Problem, blamed_on
from llmsize.sources.documents import read_document

QUANTIZATION_FILES = ("hf_quant_config.json", "quantize_config.json", "quant_config.json")


class Sidecar:
    """It is looked for when weights are first priced, and then not again."""

    def __init__(self, find: Callable[[str], Path | None]) -> None:
        self._find = find

    def __call__(self, layers: int) -> Mapping[str, Any] | Problem:
        """The settings that it gives a model of that many layers."""
        from llmsize.sources.hf.quantization import read_sidecar

        if isinstance(self._found, Problem):
            return self._found
        path, data = self._found
        with blamed_on(path):
            return read_sidecar(data, layers) if path else {}

    @cached_property
    def _found(self) -> tuple[Path | None, Mapping[str, Any]] | Problem:
        try:
            path = next(filter(None, map(self._find, QUANTIZATION_FILES)), None)
        except LlmsizeError:
            asked = f"the Hub could not be asked for {QUANTIZATION_FILES[0]}"
            return Problem("unreadable", f"{asked}; if quantized, give --quant")
        with blamed_on(path):
            return path, read_document(path).data if path else {}
