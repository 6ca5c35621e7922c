"""The keys of one file, or of a section within it, with their places."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from llmsize.errors import FieldPath, LlmsizeError, Position, Problem, ProblemKind, dotted, quoted
from llmsize.sources.documents import STDIN, Document, DocumentFile

_REFERENCE = re.compile(r"\$\{([\w.]+)\}")
_VARIABLE = re.compile(r"\$[{(\w]|\{\{")
_MOST_REFERENCES = 20
_ADVICE_FOR_MODELS = re.compile(
    r"give (?:a spec or a config\.json|the model's config\.json or spec)"
)


class FileKey(NamedTuple):
    """A key, whether or not the file has it."""

    label: str
    document: Document
    path: FieldPath

    @property
    def name(self) -> str:
        return dotted(self.path)

    @property
    def position(self) -> Position | None:
        return self.document.locate(self.path) if self.document.locate else None

    @property
    def written(self) -> Any:
        """The value as it is in the file, or None."""
        found: Any = self.document.data
        for name in self.path:
            found = found.get(name) if isinstance(found, Mapping) else None
        return found

    def problem(self, message: str, kind: ProblemKind = "bad-value") -> Problem:
        return Problem(kind, message, self.path, self.position)

    def error(self, message: str, kind: ProblemKind = "bad-value") -> LlmsizeError:
        return LlmsizeError(self.problem(message, kind), self.label)


@dataclass(frozen=True)
class KeySection:
    label: str
    document: Document
    root: FieldPath = ()

    @property
    def whole(self) -> FileKey:
        """The key that holds the section. A whole file's has an empty path."""
        return FileKey(self.label, self.document, self.root)

    def key(self, name: str) -> FileKey:
        return FileKey(self.label, self.document, (*self.root, *name.split(".")))

    def within(self, name: str) -> "KeySection":
        return replace(self, root=self.key(name).path)

    def has(self, name: str) -> bool:
        """Also where it is null."""
        *outer, last = self.key(name).path
        return last in self._mapping_at(tuple(outer))

    def raw(self, name: str) -> Any:
        """The value as it is written, or None."""
        *outer, last = self.key(name).path
        return self._mapping_at(tuple(outer)).get(last)

    def value(self, name: str, advice: str = "write the value out") -> Any:
        """With `${key}` followed within the file, as OmegaConf does. Empty text is None."""
        value = self.raw(name)
        for _ in range(_MOST_REFERENCES):
            reference = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
            if not (reference and (top := replace(self, root=())).has(reference[1])):
                break
            value = top.raw(reference[1])
        if isinstance(value, str) and _VARIABLE.search(value):
            message = f"{quoted(value)} is only known when the file runs; {advice}"
            raise self.key(name).error(message, "unsupported")
        return None if value == "" else value

    def _mapping_at(self, path: FieldPath) -> Mapping[Any, Any]:
        found: Mapping[Any, Any] = self.document.data
        for depth, key in enumerate(path, 1):
            found = found.get(str(key)) or {}
            if not isinstance(found, Mapping):
                place = FileKey(self.label, self.document, path[:depth])
                raise place.error(f"expected keys and values under it, not {quoted(found)}")
        return found


def open_section(file: DocumentFile) -> KeySection:
    label = "stdin" if file.label == STDIN else file.label
    try:
        return KeySection(label, file.document_allowing_repeats)
    except LlmsizeError as error:
        message = _ADVICE_FOR_MODELS.sub("give a recipe", error.problem.message)
        raise LlmsizeError(replace(error.problem, message=message), label) from None
