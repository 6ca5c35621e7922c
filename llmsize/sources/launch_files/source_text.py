"""Text that remembers where each character was written, and which parts cannot be known.

A word may pass through YAML, Compose's variables and two shells. `shlex` and plain strings would
lose its line on the way, and an inner shell would expand what an outer one left unknown.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from llmsize.errors import LlmsizeError, Position, unreadable
from llmsize.sources.launch_files.words import Word

# Fills the place of an unknown part. It has no meaning in any syntax that reads the text later.
_HIDDEN = "\0"


class SourceMark(NamedTuple):
    line: int = 0
    column: int = 0
    unknown: str = ""
    """As typed, on the first character of an unknown part."""
    defaulted: str = ""
    """The variable that the character is the default of."""


@dataclass(frozen=True, slots=True)
class SourceText:
    chars: str = ""
    marks: tuple[SourceMark, ...] = field(default=(), compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.chars)

    def __getitem__(self, span: slice) -> "SourceText":
        return SourceText(self.chars[span], self.marks[span])

    def __str__(self) -> str:
        """With the unknown parts as they were typed."""
        if _HIDDEN not in self.chars:
            return self.chars
        pairs = zip(self.marks, self.chars, strict=True)
        return "".join(mark.unknown or char for mark, char in pairs).replace(_HIDDEN, "")

    @property
    def start(self) -> SourceMark:
        return self.marks[0] if self.marks else SourceMark()

    @property
    def is_unknown(self) -> bool:
        """Whether all of it is one unknown part."""
        return len(self.start.unknown) == len(self) > 0

    def replaced_by(self, chars: str) -> "SourceText":
        """Other characters, at the place where this text starts."""
        return SourceText(chars, (SourceMark(self.start.line, self.start.column),) * len(chars))

    def as_unknown(self, prefix: str = "") -> "SourceText":
        typed = prefix + str(self)
        hidden = self.replaced_by(_HIDDEN * len(typed))
        return SourceText(hidden.chars, (self.start._replace(unknown=typed), *hidden.marks[1:]))

    def as_default_of(self, variable: str) -> "SourceText":
        return SourceText(self.chars, tuple(one._replace(defaulted=variable) for one in self.marks))

    def as_variable(self) -> "SourceText":
        """The unknown value of the variable that this text names."""
        return self.as_unknown(prefix="$")

    def partition(self, separator: str) -> tuple["SourceText", bool, "SourceText"]:
        before, found, _ = self.chars.partition(separator)
        return self[: len(before)], bool(found), self[len(before + found) :]

    def traced(self, chars: str) -> "SourceText":
        """Place `chars`, which a library made from this text by removing quotes and the like."""
        marks, mark, cursor = [], self.start, 0
        for char in chars:
            if not char.isspace():
                found = self.chars.find(char, cursor)
                if found >= 0:
                    mark, cursor = self.marks[found], found + 1
                else:  # An escape made it, and the trail ends here.
                    cursor = len(self)
            marks.append(mark if char == _HIDDEN or not mark.unknown else mark._replace(unknown=""))
        return SourceText(chars, tuple(marks))

    def word(self, line_if_empty: int = 0) -> Word:
        unknown = next((mark.unknown for mark in self.marks if mark.unknown), "")
        defaulted = tuple(dict.fromkeys(mark.defaulted for mark in self.marks if mark.defaulted))
        return Word(str(self), self.start.line or line_if_empty, unknown, defaulted)

    def error(self, message: str) -> LlmsizeError:
        line, column, *_ = self.start
        return unreadable(message, Position(line, column) if line else None)


def from_file(text: str) -> SourceText:
    marks = [
        SourceMark(number, column)
        for number, line in enumerate(text.split("\n"), 1)
        for column in range(1, len(line) + 2)
    ]
    return SourceText(text, tuple(marks[:-1]))


def from_argv(text: str) -> SourceText:
    return SourceText().replaced_by(text)


def concatenated(texts: Iterable[SourceText]) -> SourceText:
    parts = list(texts)
    marks = chain.from_iterable(part.marks for part in parts)
    return SourceText("".join(part.chars for part in parts), tuple(marks))


def spaced(texts: Iterable[SourceText]) -> SourceText:
    return concatenated(part for text in texts for part in (text.replaced_by(" "), text))[1:]
