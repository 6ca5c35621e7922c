"""What llmsize knows about one `model_type`. Each record sits beside its importer, in families/."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Aliases, Config
from llmsize.sources.hf.towers import Tower
from llmsize.sources.hf.writers import Keys
from llmsize.specs.model import Model


@dataclass(frozen=True, kw_only=True)
class Family:
    """A kind of language model."""

    types: tuple[str, ...]
    """Each `model_type` that means it. A config is written with the first."""
    read: Callable[[Config], Architecture]
    defaults: Mapping[str, Any]
    """What transformers means by a key that a config leaves out. A key that is not here is null,
    or false, and RoPE's base is 10,000."""
    aliases: Aliases = field(default_factory=dict)
    """Its own names for keys that importers ask for. A config is written with the first."""
    gguf: tuple[str, ...] = ()
    """Each `general.architecture` of a GGUF file that means it."""
    write: Callable[[Model], Keys] | None = None
    """The keys that describe a model's layers. It need not check that the model is of this family,
    since what it writes is read back."""


@dataclass(frozen=True, kw_only=True)
class Wrapper:
    """A multimodal model: a language model in `text_config`, and a vision tower beside it."""

    types: tuple[str, ...]
    text: Family
    """Unless `text_config` names another."""
    tower: Tower
    defaults: Mapping[str, Any]
    text_decides_tying: bool = False
    """Where the wrapper and `text_config` disagree on a tied head, checkpoints follow the text."""
