"""What llmsize knows about one `model_type`. Each record sits beside its importer, in families/."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Aliases, Config
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.towers import Tower
from llmsize.sources.hf.writers import Keys
from llmsize.specs.model import Model


class Writer(NamedTuple):
    """How a model is written as a config of a family."""

    keys: Callable[[Model], Keys]
    """Those that describe its layers. It need not check that the model is of the family, since
    what it writes is read back."""
    lm_class: str
    """For `architectures`."""
    needs_whole_heads: bool = False
    """transformers refuses heads that do not divide the hidden size, even with a `head_dim`."""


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
    gguf: Gguf | None = None
    """None where llama.cpp has no such model, or writes it as another family's."""
    ignores: tuple[str, ...] = ()
    """Keys in its published configs that shape other families, and say nothing new in this one."""
    remote_code: bool = False
    """Its class comes with each checkpoint. The importer follows vLLM 0.35.0's class for it."""
    writer: Writer | None = None


@dataclass(frozen=True, kw_only=True)
class Wrapper:
    """A multimodal model. One needs a record only where the rule in wrappers.py is not enough."""

    types: tuple[str, ...]
    text: Family
    """Its language model, unless the config names another."""
    tower: Tower | None = None
    """With none, the vision tower is listed as omitted."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    usual_vision_config: Mapping[str, Any] | None = None
    """The tower that every checkpoint without a `vision_config` has."""
    text_decides_tying: bool = False
    """Where the wrapper and `text_config` disagree on a tied head, checkpoints follow the text."""
