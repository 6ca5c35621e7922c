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
from llmsize.sources.documents import STDIN, Document, DocumentFile, file_in
from llmsize.sources.presets import find_preset
from llmsize.sources.recognize import (
    MODEL_FILES,
    NO_SUCH_FILE,
    from_document,
    from_preset,
    refuse_as,
)
from llmsize.sources.sidecar import Sidecar
from llmsize.sources.yaml_text import parse_yaml
from llmsize.specs.model import Model
from llmsize.specs.origin import GgufFacts, Origin, Vocabulary
from llmsize.specs.problems import shape_problems
from llmsize.units import round_up

Source = Model | str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, object] | Iterable[str]

DEFAULT_MODEL = "llama3-8b"
CHANGED = "Changed: "
_SHAPE_FILES = ("params.json", "model_config.yaml")

# After any other change, the checkpoint that the model came from is no longer its own.
_SAME_CHECKPOINT = {"name", "source", "family", "context"}


def load(
    source: Source | None = None, *, overrides: Overrides | None = None, as_type: str | None = None
) -> Model:
    """Read a preset, spec, config.json, folder, Hub id, GGUF file, `-`, mapping or model.

    A GGUF may also be on the Hub (`org/name:Q4_K_M`) or in Ollama's store (`ollama:NAME`).

    `overrides` is `--set`, as a mapping or as "PATH=VALUE" strings; `as_type` is `--as`. With no
    source, the model is $LLMSIZE_MODEL, else llama3-8b.
    """
    if isinstance(source, Model) and not (overrides or as_type):
        return source  # It was judged when it was loaded.
    return finished(read_model(source, as_type), assignments(overrides or ()))


def finished(model: Model, overrides: Mapping[str, object]) -> Model:
    """With the overrides applied. Raises unless its shapes are then possible."""
    if overrides:
        model = _changed(model, overrides)
    else:
        for problem in shape_problems(model):
            raise model.origin.error(problem)
    if model.origin.vocabulary.is_missing:
        message = "is left to the tokenizer, so the file has no size for it; add --set vocab_size=N"
        raise model.origin.error(Problem("bad-value", message, ("vocab_size",)))
    return model


def assignments(overrides: Overrides) -> Mapping[str, object]:
    """The value for each path."""
    if isinstance(overrides, Mapping):
        return overrides
    return dict(map(_assignment, [overrides] if isinstance(overrides, str) else overrides))


def _changed(model: Model, values: Mapping[str, object]) -> Model:
    from llmsize.specs.overrides import with_overrides

    if any(path.startswith(("quantization", "kv_dtype")) for path in values):
        model = model.as_shipped()
    changed = with_overrides(model, values)
    as_typed = [f"{path}={_as_typed(value)}" for path, value in values.items()]
    told = ", ".join(as_typed)
    for problem in shape_problems(changed):
        raise LlmsizeError(f"with {told}: {problem.message}", model.origin.label)
    # A note that advises one of these changes has done its work.
    advice = [f"--set {path}=" for path in values]
    notes = [note for note in model.origin.notes if not any(one in note for one in advice)]
    earlier = [one for one in model.origin.overrides if one.partition("=")[0] not in values]
    origin = replace(
        model.origin,
        overrides=(*earlier, *as_typed),
        notes=(*notes, f"{CHANGED}{told}."),
        config=None,
    )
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


def read_model(source: Source | None, as_type: str | None = None) -> Model:
    """The model as its source describes it, whether or not its shapes are possible."""
    if source is None:
        source = os.environ.get("LLMSIZE_MODEL") or DEFAULT_MODEL
    if isinstance(source, Model):
        refuse_as(as_type, "a model")
        return source
    if isinstance(source, Mapping):
        return from_document(Document(dict(source)), "model", Origin(), as_type)
    if not isinstance(source, str | os.PathLike):
        raise LlmsizeError(f"expected a model, or its name or path, not {quoted(source)}")
    file = DocumentFile(os.fspath(source))
    if isinstance(source, str) or _exists(file):
        return read_named(file, as_type)
    raise LlmsizeError(Problem("unreadable", NO_SUCH_FILE), file.label)


def read_named(file: DocumentFile, as_type: str | None = None) -> Model:
    """The file if there is one, else the preset, or the model of that name kept elsewhere."""
    label = file.label
    with blamed_on(label):
        if _exists(file):
            return _from_file(file, as_type)
        if preset := find_preset(label):
            return from_preset(preset, Origin(label, notices=_respelling(label, preset)), as_type)
        from llmsize.sources.elsewhere import read_elsewhere

        return read_elsewhere(label, as_type)


def _exists(file: DocumentFile) -> bool:
    # Unlike Path.exists, this never raises.
    return file.label == STDIN or (bool(file.label) and os.path.exists(file.path))  # noqa: PTH110


def _from_file(file: DocumentFile, as_type: str | None) -> Model:
    from llmsize.sources.gguf.on_disk import starts_as_gguf

    path, label = file.path, file.label
    if label != STDIN and path.is_dir():
        return _from_folder(path, label, as_type)
    if path.suffix.lower() == ".gguf" or starts_as_gguf(file.raw):
        return _from_gguf(path, label, as_type)
    if path.suffix.lower() == ".safetensors":
        raise unreadable("holds weights, and no architecture; give the folder with config.json")
    try:
        return _from_text(file, as_type)
    except LlmsizeError as error:
        from llmsize.sources.other_files import looks_like_launch

        if error.problem.kind == "unsupported" or not looks_like_launch(file.raw):
            raise
    message = "is about a server's launch, and describes no model; give it after --from"
    raise LlmsizeError(Problem("unsupported", f"{message}, to fit or speed"))


def _from_text(file: DocumentFile, as_type: str | None) -> Model:
    path, label = file.path, file.label
    if label == STDIN:
        return from_document(file.document, "stdin", Origin("stdin"), as_type)
    if path.name.lower() not in ("config.json", *_SHAPE_FILES):
        return from_document(file.document, path.stem, Origin(label), as_type)
    folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (links keep the names that users see)
    if path.name.lower() != "config.json":
        return from_document(file.document, folder.name or "model", Origin(label), as_type)
    origin = Origin(label, checkpoint=folder, shipped_format=Sidecar(partial(file_in, folder)))
    return from_document(file.document, folder.name or "model", origin, as_type)


def _from_folder(folder: Path, label: str, as_type: str | None) -> Model:
    from llmsize.sources.gguf.on_disk import only_gguf_in

    for name in (*MODEL_FILES, *_SHAPE_FILES):
        if os.path.isfile(folder / name):  # noqa: PTH113 (never raises)
            return read_model(folder / name, as_type)
    path = only_gguf_in(folder)
    with blamed_on(named := Path(label, path.name)):
        return _from_gguf(path, str(named), as_type)


def _from_gguf(path: Path, label: str, as_type: str | None) -> Model:
    from llmsize.sources.gguf.files import read_gguf

    refuse_as(as_type, "a GGUF file")
    if label == STDIN or not path.is_file():
        raise unreadable("a GGUF cannot be read from a pipe; give the file's path")
    return read_gguf(path, Origin(label))


def _respelling(label: str, preset: Path) -> tuple[str, ...]:
    """Punctuation is ignored in a preset's name, so llama-3-1-8b could be taken two ways."""
    notice = f"{label}: is read as the preset {preset.stem}"
    if ":" in label:
        return (f"{notice}; for Ollama's copy, which is usually Q4_K_M, give ollama:{label}",)
    return () if re.findall(r"\d+", label) == re.findall(r"\d+", preset.stem) else (notice,)


def _assignment(text: str) -> tuple[str, object]:
    path, equals, value = text.partition("=")
    if not (equals and path.strip() and value.strip()):
        raise LlmsizeError(
            f"--set takes PATH=VALUE, as in attention.kv_heads=8, not {quoted(text)}"
        )
    return path.strip(), parse_value(path, value)


def parse_value(path: str, text: str, flag: str = "--set") -> object:
    """A value as it would be written in a spec file."""
    try:
        return parse_yaml(text)
    except LlmsizeError as error:
        raise LlmsizeError(f"{flag} {shortened(path)}: {error.problem.message}") from None


def _as_typed(value: object) -> str:
    return shortened(value) if isinstance(value, str) else quoted(value)
