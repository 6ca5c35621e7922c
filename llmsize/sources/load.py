"""From whatever the user names to a model."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from llmsize.errors import (
    LlmsizeError,
    Problem,
    blamed_on,
    quoted,
    shortened,
    suggestion,
    unreadable,
)
from llmsize.sources.documents import Document, read_document, read_stream
from llmsize.sources.presets import find_preset, preset_files
from llmsize.sources.yaml_text import parse_yaml
from llmsize.specs.expand import expand, path_in
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin
from llmsize.specs.problems import shape_problems

Source = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, object] | Iterable[str]

DEFAULT_MODEL = "llama3-8b"
MODEL_FILES = ("config.json", "adapter_config.json")
QUANTIZATION_FILES = ("hf_quant_config.json", "quantize_config.json", "quant_config.json")

# After any other change, the checkpoint that the model came from is no longer its own.
_SAME_CHECKPOINT = {"name", "source", "context"}
_FILE_SUFFIXES = (".json", ".yaml", ".yml", ".gguf", ".safetensors")
_HUB_ID = re.compile(r"(?:https://huggingface\.co/)?(\w[\w.-]*/\w[\w.-]*(?:@[\w./-]+)?)/?")


def load(
    source: Source | None = None, *, overrides: Overrides = (), as_type: str | None = None
) -> Model:
    """Read a preset, spec, config.json, folder, Hub id, GGUF file, `-`, or a mapping.

    `overrides` is `--set`, as a mapping or as "PATH=VALUE" strings; `as_type` is `--as`. With no
    source, the model is $LLMSIZE_MODEL, else llama3-8b.
    """
    if source is None:
        source = os.environ.get("LLMSIZE_MODEL") or DEFAULT_MODEL
    model = read_model(source, as_type)
    if overrides:
        return change(model, overrides)
    for problem in shape_problems(model):
        raise model.origin.error(problem)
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
    origin = replace(model.origin, notes=(*model.origin.notes, f"Changed: {told}."), config=None)
    if values.keys() <= _SAME_CHECKPOINT:
        return replace(changed, origin=origin)
    if origin.file_bytes:
        lost = Problem("unsupported", "a changed model has no GGUF file; give its mix with --quant")
        origin = replace(origin, problems=(*origin.problems, lost), file_bytes=None)
    source = changed.settings.source if "source" in values else None
    return replace(changed.with_settings(source=source), origin=replace(origin, checkpoint=None))


def read_model(source: Source, as_type: str | None = None) -> Model:
    """The model as its source describes it, whether or not its shapes are possible."""
    if isinstance(source, Mapping):
        return from_document(Document(dict(source), lambda path: None), "model", Origin(), as_type)
    label = os.fspath(source)
    with blamed_on(label):
        if label == "-":
            if not sys.stdin:
                raise unreadable("standard input is closed; give a file")
            document = read_stream(sys.stdin.buffer)
            return from_document(document, "stdin", Origin("stdin"), as_type)
        if os.path.exists(path := os.path.expanduser(label)):  # noqa: PTH110, PTH111 (never raise)
            return _from_path(Path(path), label, as_type)
        if label.lower().endswith(_FILE_SUFFIXES) or not isinstance(source, str):
            raise unreadable("there is no such file; check the path")
        if "/" not in label and (preset := find_preset(label)):
            return _from_preset(preset, label, as_type)
        if hub_id := _HUB_ID.fullmatch(label):
            return _from_hub(hub_id[1], as_type)
        advice = suggestion(label, preset_files(), "`llmsize presets` lists those built in")
        raise unreadable(f"is not a file, a preset or a Hub id (org/name); {advice}")


def from_document(document: Document, name: str, origin: Origin, as_type: str | None) -> Model:
    """Tell a spec from a Hugging Face config, and read it."""
    data = document.data
    origin = replace(origin, locate=document.locate, problems=origin.problems + document.problems)
    try:
        if "peft_type" in data:
            base = quoted(data.get("base_model_name_or_path"))
            message = f"is an adapter's config; give its base model, {base}"
            raise LlmsizeError(Problem("unsupported", message))
        if is_config(data):
            from llmsize.sources.hf.importer import import_config

            return import_config(data, name, origin, as_type)
        if as_type:
            raise LlmsizeError(
                "--as is for a Hugging Face config, and this is a spec; leave it out"
            )
        model = expand({"name": name} | data)
    except LlmsizeError as error:
        raise LlmsizeError(origin.placed(error.problem), origin.label) from None
    return replace(model, origin=replace(origin, spelling=partial(path_in, data), checkpoint=None))


def is_config(data: Mapping[str, Any]) -> bool:
    marks = ("model_type", "architectures", "num_hidden_layers", "n_layer", "text_config")
    return "model_type" in data or ("layers" not in data and any(key in data for key in marks))


def _from_path(path: Path, label: str, as_type: str | None) -> Model:
    if path.is_dir():
        found = next((path / name for name in MODEL_FILES if (path / name).is_file()), None)
        if not found:
            raise unreadable("this folder has no config.json; give the model's file")
        return read_model(found, as_type)
    if (suffix := path.suffix.lower()) == ".gguf":
        from llmsize.sources.gguf.reader import read_gguf

        if as_type:
            raise unreadable("--as is for a Hugging Face config; leave it out")
        return read_gguf(path, label)
    if suffix == ".safetensors":
        raise unreadable("holds weights, and no architecture; give the folder with config.json")
    if path.name.lower() != "config.json":
        return from_document(read_document(path), path.stem, Origin(label), as_type)
    folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (links keep the names that users see)
    shipped = partial(_shipped_format, lambda name: next(folder.glob(name), None))
    origin = Origin(label, checkpoint=folder, shipped_format=shipped)
    return from_document(read_document(path), folder.name or "model", origin, as_type)


def _from_preset(path: Path, label: str, as_type: str | None) -> Model:
    problems: tuple[Problem, ...] = ()
    if re.findall(r"\d+", label) != re.findall(r"\d+", path.stem):
        problems = (Problem("misspelt-key", f"is read as the preset {path.stem}"),)
    return from_document(read_document(path), path.stem, Origin(label, problems=problems), as_type)


def _from_hub(hub_id: str, as_type: str | None) -> Model:
    from llmsize.sources.hub import download

    path = next(filter(None, (download(hub_id, name) for name in MODEL_FILES)), None)
    if not path:
        raise unreadable("has no config.json; for a GGUF repository, give the original model")
    shipped = cache(partial(_shipped_format, partial(download, hub_id)))
    origin = Origin(hub_id, checkpoint=hub_id, shipped_format=shipped)
    return from_document(read_document(path), hub_id, origin, as_type)


def _shipped_format(find: Callable[[str], Path | None], layers: int) -> Mapping[str, Any] | Problem:
    from llmsize.sources.hf.quantization import read_sidecar

    try:
        path = next(filter(None, map(find, QUANTIZATION_FILES)), None)
    except LlmsizeError:
        message = (
            f"the Hub could not be asked for {QUANTIZATION_FILES[0]}; if quantized, give --quant"
        )
        return Problem("unreadable", message)
    with blamed_on(path):
        return read_sidecar(read_document(path).data, layers) if path else {}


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
