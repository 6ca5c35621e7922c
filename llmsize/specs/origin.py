"""Where a model came from. It travels with the model, and is no part of its value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from llmsize.errors import FieldPath, LlmsizeError, Position, Problem

FileBytes = Mapping[tuple[int | None, str], int]


class Vocabulary(NamedTuple):
    """What a trainer's file says of a vocabulary, which the trainer pads."""

    multiple: int = 1
    is_missing: bool = False
    """The file leaves it to a tokenizer, and the model has a few rows that only stand in."""


class GgufFacts(NamedTuple):
    """What an engine needs to know of a GGUF file, beyond the model and its bytes."""

    mix: str | None = None
    """As the file names it, such as Q4_K_M."""
    mtp_layers: int = 0
    """Blocks that it holds after the model's own."""
    has_old_mla_layout: bool = False
    """Its latent attention is stored so that whole keys and values are cached."""
    is_ollama_dialect: bool = False
    """Ollama loads it, and llama.cpp's own programs do not."""
    ollama_name: str | None = None
    """What `ollama run` calls it, where it is from Ollama's store."""
    tower_bytes: int = 0
    """Vision and audio tensors, in the file or in a projector that comes with it."""

    @property
    def is_for_ollama(self) -> bool:
        return self.is_ollama_dialect or bool(self.ollama_name)


@dataclass(frozen=True)
class Origin:
    label: str | None = None
    """The file, preset or Hub id, as the user named it."""
    overrides: tuple[str, ...] = ()
    """What `--set` changed, each as PATH=VALUE."""
    notes: tuple[str, ...] = ()
    """What the reading assumed, to be shown with every answer."""
    rope_notes: tuple[str, ...] = ()
    """What it assumed about RoPE alone, which changes no size."""
    problems: tuple[Problem, ...] = ()
    """Those that did not stop the reading."""
    notices: tuple[str, ...] = ()
    """Warnings about which model was read, where its file is not at fault."""
    vocabulary: Vocabulary = Vocabulary()  # noqa: RUF009 (immutable)
    config: Mapping[str, Any] | None = field(default=None, repr=False)
    """The Hugging Face config, unless `--set` has made the model differ from it."""
    checkpoint: Path | str | None = None
    """The folder, GGUF file or Hub id where the weights would be."""
    file_bytes: FileBytes | None = None
    """A GGUF file's tensors, by layer and name."""
    gguf: GgufFacts = GgufFacts()  # noqa: RUF009 (immutable)
    shipped_format: Callable[[int], Mapping[str, Any] | Problem] | None = None
    """Given the number of layers, reads the settings in a quantization file beside the config."""
    spelling: Callable[[FieldPath], FieldPath] | None = None
    """From a spec field to the key that set it in the file."""
    locate: Callable[[FieldPath], Position | None] | None = None
    """From a key in the file to its place there."""

    def in_file(self, problem: Problem) -> Problem:
        """A problem with a spec field, restated for the file that the user has open."""
        return self.placed(self.respelt(problem))

    def respelt(self, problem: Problem) -> Problem:
        return replace(problem, field=self.spelling(problem.field)) if self.spelling else problem

    def placed(self, problem: Problem) -> Problem:
        if problem.position or not (problem.field and self.locate):
            return problem
        return replace(problem, position=self.locate(problem.field))

    def error(self, problem: Problem) -> LlmsizeError:
        return LlmsizeError(self.in_file(problem), self.label)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The problems that may mean a figure is not the one that the user wanted."""
        return self.notices + tuple(
            self.placed(problem).describe(self.label)
            for problem in self.problems
            if problem.kind != "unused-window"
        )
