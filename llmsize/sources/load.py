"""From whatever the user names to a model."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from llmsize.errors import (
    LlmsizeError,
    Problem,
    blamed_on,
    quoted,
    shortened,
    unreadable,
)
from llmsize.sources.documents import STDIN, Document, DocumentFile, file_in, read_document
from llmsize.sources.hub_ids import HubId, is_hub_address, parse_hub_id
from llmsize.sources.presets import find_preset, preset_advice, preset_of
from llmsize.sources.sidecar import Sidecar
from llmsize.sources.yaml_text import parse_yaml
from llmsize.specs.expand import expand, path_in
from llmsize.specs.model import Model
from llmsize.specs.origin import GgufFacts, Origin, Vocabulary
from llmsize.specs.problems import shape_problems
from llmsize.units import round_up

Source = Model | str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, object] | Iterable[str]

DEFAULT_MODEL = "llama3-8b"
MODEL_FILES = ("config.json", "adapter_config.json")
_SHAPE_FILES = ("params.json", "model_config.yaml")

# After any other change, the checkpoint that the model came from is no longer its own.
_SAME_CHECKPOINT = {"name", "source", "family", "context"}
_FILE_SUFFIXES = (".json", ".yaml", ".yml", ".gguf", ".safetensors")
_NO_SUCH_FILE = "there is no such file; check the path"


def load(
    source: Source | None = None, *, overrides: Overrides | None = None, as_type: str | None = None
) -> Model:
    """Read a preset, spec, config.json, folder, Hub id, GGUF file, `-`, mapping or model.

    `overrides` is `--set`, as a mapping or as "PATH=VALUE" strings; `as_type` is `--as`. With no
    source, the model is $LLMSIZE_MODEL, else llama3-8b.
    """
    if source is None:
        source = os.environ.get("LLMSIZE_MODEL") or DEFAULT_MODEL
    model = read_model(source, as_type)
    if overrides:
        model = change(model, overrides)
    elif model is not source:  # That one was judged when it was loaded.
        for problem in shape_problems(model):
            raise model.origin.error(problem)
    if model.origin.vocabulary.is_missing:
        message = "is left to the tokenizer, so the file has no size for it; add --set vocab_size=N"
        raise model.origin.error(Problem("bad-value", message, ("vocab_size",)))
    return model


def change(model: Model, overrides: Overrides) -> Model:
    from llmsize.specs.overrides import with_overrides

    if isinstance(overrides, str):
        overrides = [overrides]
    values = overrides if isinstance(overrides, Mapping) else dict(map(_assignment, overrides))
    if any(path.startswith(("quantization", "kv_dtype")) for path in values):
        model = model.as_shipped()
    changed = with_overrides(model, values)
    told = ", ".join(f"{path}={_as_typed(value)}" for path, value in values.items())
    for problem in shape_problems(changed):
        raise LlmsizeError(f"with {told}: {problem.message}", model.origin.label)
    # A note that advises one of these changes has done its work.
    advice = [f"--set {path}=" for path in values]
    notes = [note for note in model.origin.notes if not any(one in note for one in advice)]
    origin = replace(model.origin, notes=(*notes, f"Changed: {told}."), config=None)
    if "vocab_size" in values:
        changed, origin = _with_vocabulary_given(changed, origin)
    if any("rope" in path for path in values):
        origin = replace(origin, rope_notes=())
    if values.keys() <= _SAME_CHECKPOINT:
        return replace(changed, origin=origin)
    if origin.file_bytes:
        lost = Problem("unsupported", "a changed model has no GGUF file; give its mix with --quant")
        origin = replace(
            origin, problems=(*origin.problems, lost), file_bytes=None, gguf=GgufFacts()
        )
    source = changed.settings.source if "source" in values else None
    return replace(changed.with_settings(source=source), origin=replace(origin, checkpoint=None))


def _with_vocabulary_given(model: Model, origin: Origin) -> tuple[Model, Origin]:
    """A trainer pads the size that it is given."""
    from llmsize.specs.overrides import with_overrides

    multiple, notes = origin.vocabulary.multiple, list(origin.notes)
    if (rows := round_up(model.vocab_size, multiple)) != model.vocab_size:
        notes.append(f"Its trainer pads the vocabulary to {rows:,}, a multiple of {multiple:,}.")
        model = with_overrides(model, {"vocab_size": rows})
    return model, replace(origin, notes=tuple(notes), vocabulary=Vocabulary(multiple))


def read_model(source: Source, as_type: str | None = None) -> Model:
    """The model as its source describes it, whether or not its shapes are possible."""
    if isinstance(source, Model):
        _refuse_as(as_type, "a model")
        return source
    if isinstance(source, Mapping):
        return from_document(Document(dict(source)), "model", Origin(), as_type)
    if not isinstance(source, str | os.PathLike):
        raise LlmsizeError(f"expected a model, or its name or path, not {quoted(source)}")
    file = DocumentFile(os.fspath(source))
    if isinstance(source, str) or _exists(file):
        return read_named(file, as_type)
    raise LlmsizeError(Problem("unreadable", _NO_SUCH_FILE), file.label)


def read_named(file: DocumentFile, as_type: str | None = None) -> Model:
    """The file if there is one, else the preset or the Hub repository of that name."""
    label = file.label
    with blamed_on(label):
        if _exists(file):
            return _from_file(file, as_type)
        if label.lower().endswith(_FILE_SUFFIXES) and not is_hub_address(label):
            raise unreadable(_NO_SUCH_FILE)
        if preset := find_preset(label):
            return _from_preset(preset, Origin(label, notices=_respelling(label, preset)), as_type)
        if hub_id := parse_hub_id(label):
            return _from_hub(hub_id, as_type)
        if is_hub_address(label):
            raise unreadable("is not the address of a model's repository; give it as org/name")
        advice = preset_advice(label, "`llmsize presets` lists those built in")
        raise unreadable(f"is not a file, a preset or a Hub id (org/name); {advice}")


def _exists(file: DocumentFile) -> bool:
    # Unlike Path.exists, this never raises.
    return file.label == STDIN or (bool(file.label) and os.path.exists(file.path))  # noqa: PTH110


def from_document(document: Document, name: str, origin: Origin, as_type: str | None) -> Model:
    """Tell a spec, a Hugging Face config and a trainer's shape file apart, and read it."""
    data = document.data
    origin = replace(origin, locate=document.locate, problems=origin.problems + document.problems)
    try:
        is_spec = "layers" in data and "model_type" not in data
        if not is_spec and (model := _from_other_format(data, name, origin, as_type)):
            return model
        _refuse_as(as_type, "a spec")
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
        _refuse_as(as_type, f"a {kind.name}")
        return import_shape(kind, data, name, origin)
    if problem := what_it_is(data):
        raise LlmsizeError(problem)
    if is_config(data):
        return import_config(data, name, origin, as_type)
    if problem := unknown_shape(data):
        raise LlmsizeError(problem)
    return None


def _refuse_as(as_type: str | None, what: str) -> None:
    if as_type:
        raise LlmsizeError(f"--as is for a Hugging Face config, and this is {what}; leave it out")


def is_config(data: Mapping[str, Any]) -> bool:
    marks = ("model_type", "architectures", "num_hidden_layers", "n_layer", "text_config")
    return "model_type" in data or ("layers" not in data and any(key in data for key in marks))


def _from_file(file: DocumentFile, as_type: str | None) -> Model:
    path, label = file.path, file.label
    if label == STDIN:
        return from_document(file.document, "stdin", Origin("stdin"), as_type)
    if path.is_dir():
        names = (*MODEL_FILES, *_SHAPE_FILES)
        found = next((path / name for name in names if (path / name).is_file()), None)
        if not found:
            raise unreadable("this folder has no config.json; give the model's file")
        return read_model(found, as_type)
    if (suffix := path.suffix.lower()) == ".gguf":
        from llmsize.sources.gguf.files import read_gguf

        if as_type:
            raise unreadable("--as is for a Hugging Face config; leave it out")
        return read_gguf(path, label)
    if suffix == ".safetensors":
        raise unreadable("holds weights, and no architecture; give the folder with config.json")
    if path.name.lower() not in ("config.json", *_SHAPE_FILES):
        return from_document(file.document, path.stem, Origin(label), as_type)
    folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (links keep the names that users see)
    if path.name.lower() != "config.json":
        return from_document(file.document, folder.name or "model", Origin(label), as_type)
    origin = Origin(label, checkpoint=folder, shipped_format=Sidecar(partial(file_in, folder)))
    return from_document(file.document, folder.name or "model", origin, as_type)


def _from_preset(path: Path, origin: Origin, as_type: str | None) -> Model:
    return from_document(read_document(path), path.stem, origin, as_type)


def _respelling(label: str, preset: Path) -> tuple[str, ...]:
    """Punctuation is ignored in a preset's name, so llama-3-1-8b could be taken two ways."""
    if re.findall(r"\d+", label) == re.findall(r"\d+", preset.stem):
        return ()
    return (f"{label}: is read as the preset {preset.stem}",)


def _from_hub(hub_id: HubId, as_type: str | None) -> Model:
    from llmsize.sources.hub import Repository

    repository, label = Repository(hub_id), str(hub_id)
    try:
        path = next(filter(None, map(repository.find, MODEL_FILES)), None)
    except LlmsizeError as error:
        preset = preset_of(hub_id.repository) if hub_id.revision in (None, "main") else None
        if not preset or as_type:
            raise
        reason = error.problem.message.partition(";")[0]
        notice = f"{label}: {reason}; its preset, {preset.stem}, is used instead"
        return _from_preset(preset, Origin(preset.stem, notices=(notice,)), as_type)
    if not path:
        raise unreadable("has no config.json; for a GGUF repository, give the original model")
    origin = Origin(label, checkpoint=label, shipped_format=Sidecar(repository.find))
    return from_document(read_document(path), label, origin, as_type)


def _assignment(text: str) -> tuple[str, object]:
    path, equals, value = text.partition("=")
    if not (equals and path.strip() and value.strip()):
        raise LlmsizeError(
            f"--set takes PATH=VALUE, as in attention.kv_heads=8, not {quoted(text)}"
        )
    return path.strip(), parse_value(path, value)


def parse_value(path: str, text: str) -> object:
    """A value as it would be written in a spec file."""
    try:
        return parse_yaml(text)
    except LlmsizeError as error:
        raise LlmsizeError(f"--set {shortened(path)}: {error.problem.message}") from None


def _as_typed(value: object) -> str:
    return shortened(value) if isinstance(value, str) else quoted(value)
