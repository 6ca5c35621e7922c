"""One start of a server, as a file describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from llmsize.errors import LlmsizeError, Position, Problem, ProblemKind
from llmsize.sources.launch_files.words import Word


class Argument(NamedTuple):
    name: str
    """As the file spells it."""
    value: object
    """Text, True for a switch, or what a config or a log holds."""
    line: int = 0
    unknown: str = ""
    """A variable or substitution in the value, which only running the file would tell."""
    defaulted: tuple[str, ...] = ()
    """The variables whose defaults are in the value."""

    @classmethod
    def of_word(cls, name: str, word: Word) -> "Argument":
        return cls(name, word.text, word.line, word.unknown, word.defaulted)


class Failure(NamedTuple):
    cause: str
    fix: Mapping[str, object] = {}
    """Options that get past it, where the log itself says which."""


class StartLog(NamedTuple):
    figures: Mapping[str, float]
    failure: Failure | None = None
    lists_defaults: bool = False
    """Whether its arguments are all of the engine's, and not only those that were given."""

    @property
    def has_started(self) -> bool:
        """Each engine logs one of these figures once its cache is in place."""
        return not self.failure and bool(
            self.figures.keys() & {"max_concurrency", "max_total_tokens"}
        )


@dataclass(frozen=True)
class Launch:
    program: str
    """The key of its dialect."""
    arguments: Mapping[str, Argument]
    """By each flag's canonical name, with no dashes before it."""
    strays: tuple[Argument, ...] = ()
    """Flags that the engine is not known to have, and variables that stand alone."""
    environment: Mapping[str, Argument] = field(default_factory=dict)
    release: str = ""
    label: str = ""
    line: int = 0
    name: str = ""
    """Of its service or container."""
    gpus: int | None = None
    """How many its container is given."""
    replicas: int = 1
    log: StartLog | None = None
    cut_off_line: int = 0
    """Where flags follow it that the shell takes for another command."""

    def error(
        self, message: str, argument: Argument | None = None, kind: ProblemKind = "bad-value"
    ) -> LlmsizeError:
        """`unsupported` is for a launch that may be sound, and needs more than its file says."""
        line = argument.line if argument else self.line
        names = (argument.name,) if argument else ()
        position = Position(line, 1) if line else None
        return LlmsizeError(Problem(kind, message, names, position), self.label)
