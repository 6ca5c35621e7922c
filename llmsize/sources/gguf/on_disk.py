"""Finding GGUF files on disk, without reading their headers."""

import os
from collections.abc import Sequence
from pathlib import Path

from llmsize.errors import listed, unreadable
from llmsize.sources.gguf.names import first_shard, is_sidecar, shard_names

# What the Hub's client, llama.cpp, LM Studio, Ollama and browsers call a download in progress.
_UNFINISHED = (".incomplete", ".downloadInProgress", ".part", "-partial", ".crdownload")


def starts_as_gguf(start: bytes) -> bool:
    """The magic and then a small version number, which no text that begins with GGUF has."""
    return start.startswith(b"GGUF") and b"\0" in start[4:8]


def shard_paths(path: Path) -> list[Path]:
    return [path.with_name(name) for name in shard_names(path.name)]


def entries(folder: Path) -> list[Path]:
    """What a folder holds that is not hidden, in order. It is empty if it cannot be read."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except (OSError, ValueError):
        return []


def whole_models_below(folder: Path) -> dict[str, Path]:
    """The first shards of a repository's finished downloads, by their paths in it."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            is_model = name.lower().endswith(".gguf") and not (name[0] == "." or is_sidecar(name))
            if (
                is_model
                and name == first_shard(name)
                and all(map(os.path.isfile, shard_paths(path)))
            ):
                found[path.relative_to(folder).as_posix()] = path
    return found


def only_gguf_in(folder: Path) -> Path:
    """A shard of the folder's one model."""
    models = _models_in(folder)
    if len(models) == 1:
        return models[0]
    if models:
        names = _listed(models, folder)
        raise unreadable(f"this folder has {len(models):,} GGUF models; give one of {names}")
    if below := [path for inner in entries(folder) for path in _models_in(inner, by_name=True)]:
        raise unreadable(f"this folder has no model of its own; give {_listed(below, folder)}")
    raise unreadable("this folder has no config.json and no GGUF model; give the model's file")


def _models_in(folder: Path, *, by_name: bool = False) -> list[Path]:
    """One file for each model, even where its first shard is missing."""
    models: dict[str, Path] = {}
    for path in filter(os.path.isfile, entries(folder)):
        if is_sidecar(path.name) or path.name.endswith(_UNFINISHED):
            continue
        if path.suffix.lower() == ".gguf" or (not by_name and has_magic(path)):
            models.setdefault(first_shard(path.name), path)
    return list(models.values())


def has_magic(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return starts_as_gguf(file.read(8))
    except OSError:
        return False


def _listed(paths: Sequence[Path], folder: Path) -> str:
    return listed([str(path.relative_to(folder)) for path in paths])
