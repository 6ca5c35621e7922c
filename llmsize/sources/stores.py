"""The models that are already on this machine, listed without reading any of their headers."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.sources import hub_cache, ollama
from llmsize.sources.gguf.names import short_tag
from llmsize.sources.gguf.on_disk import entries, whole_models_below

Store = Literal["ollama", "lm-studio", "hub"]

_WEIGHTS = re.compile(r"(?!adapter_).*\.safetensors|pytorch_model.*\.bin")
_SHARD = re.compile(r"-(\d+)-of-(\d+)", re.ASCII)


class LocalModel(NamedTuple):
    name: str
    store: Store
    source: str | Path
    """What `load` takes. It needs no network."""


class _Download(NamedTuple):
    model: LocalModel
    weights: Path
    """Its first file of weights, by which the same model is known under another name."""


def local_models() -> list[LocalModel]:
    """One entry for each model and quant. `load` may yet refuse one, such as an encoder."""
    models: dict[str, LocalModel] = {}
    seen_files = set()
    for model, weights in chain(_in_ollama(), _in_hub_caches(), _in_lm_studio()):
        with suppress(OSError):
            status = weights.stat()
            if (file := (status.st_dev, status.st_ino)) not in seen_files:
                seen_files.add(file)
                models.setdefault(model.name.lower(), model)
    return list(models.values())


def _in_ollama() -> Iterator[_Download]:
    # Of two names for one file, qwen3:8b says more than qwen3:latest.
    for manifest in sorted(ollama.manifests(), key=lambda one: one.name.endswith(":latest")):
        with suppress(LlmsizeError):
            if len(weights := manifest.blobs().get("model", [])) == 1:
                source = ollama.PREFIX + manifest.name
                yield _Download(LocalModel(manifest.name, "ollama", source), weights[0])


def _in_hub_caches() -> Iterator[_Download]:
    for repository, folder in hub_cache.cached_repositories():
        yield from _in_repository(repository, "hub", hub_cache.snapshots(folder))


def _in_lm_studio() -> Iterator[_Download]:
    for root in _lm_studio_roots():
        for publisher in entries(root):
            for folder in entries(publisher):
                yield from _in_repository(f"{publisher.name}/{folder.name}", "lm-studio", [folder])


def _in_repository(repository: str, store: Store, folders: list[Path]) -> Iterator[_Download]:
    """Each folder is a version of the repository, and the first that has a model gives it."""
    ggufs: dict[str, Path] = {}
    for folder in folders:
        ggufs = whole_models_below(folder) | ggufs
        if weights := _checkpoint_weights(folder):
            yield _Download(LocalModel(repository, store, folder), weights)
    names = sorted(ggufs)
    for name in names:
        model = LocalModel(f"{repository}:{short_tag(name, names)}", store, ggufs[name])
        yield _Download(model, ggufs[name])


def _checkpoint_weights(folder: Path) -> Path | None:
    """The first file of weights, if the folder has a config.json and all of their shards."""
    files = {path.name: path for path in entries(folder) if os.path.isfile(path)}  # noqa: PTH113 (never raises)
    if "config.json" not in files:
        return None
    for name in filter(_WEIGHTS.fullmatch, files):
        shard = _SHARD.search(name)
        fellows = [other for other in files if _SHARD.sub("", other) == _SHARD.sub("", name)]
        if not shard or len(fellows) >= int(shard[2]):
            return files[name]
    return None


def _lm_studio_roots() -> Iterator[Path]:
    """LM Studio documents ~/.lmstudio/models. Its home and its downloads can both be moved."""
    user = Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    homes = [user / ".lmstudio", user / ".cache" / "lm-studio"]
    if moved := _text_of(user / ".lmstudio-home-pointer").strip():
        homes.insert(0, Path(moved))
    for home in homes:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if downloads := json.loads(_text_of(home / "settings.json"))["downloadsFolder"]:
                yield Path(downloads)
        yield home / "models"


def _text_of(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_text("utf-8")
    return ""
