"""Telling a spec, a Hugging Face config and a trainer's shape file apart, and reading it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.sources.documents import Document, read_document
from llmsize.specs.expand import expand, path_in
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin

MODEL_FILES = ("config.json", "adapter_config.json")
NO_SUCH_FILE = "there is no such file; check the path"


def from_preset(path: Path, origin: Origin, as_type: str | None) -> Model:
    return from_document(read_document(path), path.stem, origin, as_type)


def from_document(document: Document, name: str, origin: Origin, as_type: str | None) -> Model:
    data = document.data
    origin = replace(origin, locate=document.locate, problems=origin.problems + document.problems)
    try:
        is_spec = "layers" in data and "model_type" not in data
        if not is_spec and (model := _from_other_format(data, name, origin, as_type)):
            return model
        refuse_as(as_type, "a spec")
        model = expand({"name": name} | data)
    except LlmsizeError as error:
        raise LlmsizeError(origin.placed(error.problem), origin.label) from None
    return replace(model, origin=replace(origin, spelling=partial(path_in, data), checkpoint=None))


def _from_other_format(
    data: Mapping[str, Any], name: str, origin: Origin, as_type: str | None
) -> Model | None:
    """None for what can only be a faulty spec. A preset never waits for these imports."""
    from llmsize.sources.hf.importer import import_config
    from llmsize.sources.other_files import unknown_shape, what_it_is
    from llmsize.sources.trainers.formats import shape_format_of
    from llmsize.sources.trainers.shape import import_shape

    if as_type and is_config(data) and "peft_type" not in data:
        return import_config(data, name, origin, as_type)
    if kind := shape_format_of(data):
        refuse_as(as_type, f"a {kind.name}")
        return import_shape(kind, data, name, origin)
    if problem := what_it_is(data):
        raise LlmsizeError(problem)
    if is_config(data):
        return import_config(data, name, origin, as_type)
    if problem := unknown_shape(data):
        raise LlmsizeError(problem)
    return None


def refuse_as(as_type: str | None, what: str) -> None:
    if as_type:
        raise LlmsizeError(f"--as is for a Hugging Face config, and this is {what}; leave it out")


def is_config(data: Mapping[str, Any]) -> bool:
    marks = ("model_type", "architectures", "num_hidden_layers", "n_layer", "text_config")
    return "model_type" in data or ("layers" not in data and any(key in data for key in marks))
