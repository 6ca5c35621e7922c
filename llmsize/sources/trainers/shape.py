"""What every trainer's reader gives, and how that becomes a model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import lcm
from typing import Any, NamedTuple

from pydantic import ValidationError

from llmsize.dtypes import WEIGHT_DTYPE_BYTES, canonical_dtype
from llmsize.errors import LlmsizeError, Problem
from llmsize.sources.hf.builders import Architecture
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.importer import TOO_LARGE, config_key, model_of
from llmsize.sources.hf.near_misses import near_misses
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin, Vocabulary
from llmsize.units import round_up

# Where the vocabulary is unknown, this many rows stand in, so that the rest can still be checked.
_FEWEST_ROWS = 8


class StatedShape(NamedTuple):
    config: Config
    """The section with the sizes."""
    architecture: Architecture
    vocab_size: int | None
    """Before padding. None where the file leaves it to a tokenizer."""
    vocab_multiple: int = 1
    settings: Mapping[str, Any] = {}
    dtype: object = None
    problems: tuple[Problem, ...] = ()
    """With none, the section is searched for misspelt keys."""


class ShapeFormat(NamedTuple):
    name: str
    """As in "this is a ..."."""
    marks: frozenset[str]
    """Keys, at any depth, by which a file that does not parse is known."""
    recognises: Callable[[Mapping[str, Any]], bool]
    read: Callable[[Mapping[str, Any]], StatedShape]


def import_shape(kind: ShapeFormat, data: Mapping[str, Any], name: str, origin: Origin) -> Model:
    try:
        shape = kind.read(data)
    except ValidationError:
        raise LlmsizeError(TOO_LARGE) from None
    config, multiple = shape.config, shape.vocab_multiple
    notes = [f"Read as a {kind.name}.", *shape.architecture.notes]
    rows = round_up(shape.vocab_size, multiple) if shape.vocab_size else lcm(_FEWEST_ROWS, multiple)
    if (dtype := canonical_dtype(shape.dtype)) not in WEIGHT_DTYPE_BYTES:
        notes.append("The file names no 16- or 32-bit dtype, so sizes in bytes assume bf16.")
        dtype = "bf16"
    settings = {"name": name, "vocab_size": rows, "dtype": dtype, **shape.settings}
    model = model_of(config, shape.architecture, settings)
    if defaulted := config.defaulted_sizes:
        listed = ", ".join(f"{key}={size}" for key, size in defaulted.items())
        notes.append(f"Not in the file, so its trainer's defaults: {listed}.")
    origin = replace(
        origin,
        notes=tuple(notes),
        rope_notes=tuple(
            f"The file has no {config.aliases.get(key, (key,))[0]}, so the base is {base:,.0f}."
            for key, base in config.defaulted_bases.items()
        ),
        problems=origin.problems + (shape.problems or tuple(near_misses(config))),
        vocabulary=Vocabulary(multiple, is_missing=not shape.vocab_size),
        checkpoint=None,
        shipped_format=None,
        spelling=partial(config_key, config),
    )
    return replace(model, origin=origin)


def stated_vocabulary(config: Config) -> int | None:
    """-1 leaves it to the tokenizer."""
    return None if config.raw("vocab_size") == -1 else config.optional_size("vocab_size")


def unreadable_form(config: Config, key: str, what: str) -> LlmsizeError:
    message = f"makes this {what}, which llmsize does not read; give its config.json, or a spec"
    return config.error(key, message, "unsupported")
