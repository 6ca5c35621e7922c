"""A model as a call names it, before it is read."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Self

from llmsize.request import Request
from llmsize.sources.load import Source, assignments, finished, read_model
from llmsize.specs.model import Model


class ModelChoice:
    """MODEL, `--set` and `--as`. Each source is read once, however often it is changed."""

    def __init__(
        self, source: Source | None, overrides: Sequence[str] = (), as_type: str | None = None
    ) -> None:
        self.source = source
        self.overrides = assignments(overrides)
        self._as_type = as_type
        self._read: dict[str | None, Model] = {}

    def of(self, source: Any) -> Self:
        """Another model, with the same `--set` and `--as`."""
        other = copy(self)
        other.source = source
        return other

    def without(self, is_dropped: Callable[[str], bool]) -> Self:
        """Without the overrides of those paths."""
        other = copy(self)
        other.overrides = {
            path: one for path, one in self.overrides.items() if not is_dropped(path)
        }
        return other

    def load(
        self, request: Request | None = None, more: Mapping[str, object] | None = None
    ) -> Model:
        """With no source, the request may name a model, as a recipe does.

        `more` is applied together with `--set`, since either alone may give an impossible shape.
        """

        def read(source: Source | None) -> Model:
            return finished(self._unchanged(source), {**self.overrides, **(more or {})})

        return request.default_model(read) if request and self.source is None else read(self.source)

    def _unchanged(self, source: Source | None) -> Model:
        if not isinstance(source, str | None):
            return read_model(source, self._as_type)
        if source not in self._read:
            self._read[source] = read_model(source, self._as_type)
        return self._read[source]
