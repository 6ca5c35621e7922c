"""Ollama's store, read from its files alone. The layout is that of Ollama's manifest/paths.go."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from llmsize.errors import LlmsizeError, blamed_on, listed, quoted, suggestion, unreadable
from llmsize.sources.documents import read_document
from llmsize.sources.gguf.on_disk import entries
from llmsize.specs.model import Model
from llmsize.specs.origin import GgufFacts, Origin

PREFIX = "ollama:"
SERVICE_ROOT = Path("/usr/share/ollama/.ollama/models")

_DEFAULT_HOST, _DEFAULT_NAMESPACE, _DEFAULT_TAG = "registry.ollama.ai", "library", "latest"
_MEDIA_TYPE = "application/vnd.ollama.image."
_DIGEST = re.compile(r"sha256[:-]([0-9a-fA-F]{64})")
_UNCOUNTED = {"adapter": "LoRA adapter", "draft": "draft model"}
_DAMAGED = "is not a manifest that llmsize can read; pull the model again"


class Manifest(NamedTuple):
    name: str
    """As `ollama list` shows it."""
    path: Path
    root: Path

    def blobs(self) -> dict[str, list[Path]]:
        """The files of its layers, by kind: model, projector, template and so on."""
        blobs: dict[str, list[Path]] = {}
        with blamed_on(self.path):
            for layer in self._layers():
                if not (digest := _DIGEST.fullmatch(str(layer.get("digest")))):
                    found = quoted(layer.get("digest"))
                    raise unreadable(f"{found} is no SHA-256 digest; pull the model again")
                kind = str(layer.get("mediaType")).removeprefix(_MEDIA_TYPE)
                blobs.setdefault(kind, []).append(self.root / "blobs" / f"sha256-{digest[1]}")
        return blobs

    def _layers(self) -> list[dict[str, object]]:
        if not os.access(self.path, os.R_OK):
            raise unreadable("cannot be read; join the group that owns Ollama's store")
        try:
            layers = read_document(self.path).data.get("layers") or []
        except LlmsizeError:
            raise unreadable(_DAMAGED) from None
        if not (isinstance(layers, list) and all(isinstance(layer, dict) for layer in layers)):
            raise unreadable(_DAMAGED)
        return layers


def store_roots() -> list[Path]:
    if root := os.getenv("OLLAMA_MODELS"):
        return [Path(os.path.expanduser(root))]  # noqa: PTH111 (never raises)
    return [Path(os.path.expanduser("~/.ollama/models")), SERVICE_ROOT]  # noqa: PTH111


def manifests() -> Iterator[Manifest]:
    for root in store_roots():
        paths = [root / "manifests"]
        for _ in ("host", "namespace", "model", "tag"):
            paths = [path for folder in paths for path in entries(folder)]
        for path in filter(os.path.isfile, paths):
            yield Manifest(_short_name("/".join(path.parts[-4:-1]) + f":{path.name}"), path, root)


def read_ollama(label: str) -> Model:
    """`label` is `ollama:[HOST/][NAMESPACE/]NAME[:TAG]`."""
    from llmsize.sources.gguf.files import read_gguf

    manifest = _find(label[len(PREFIX) :])
    blobs = manifest.blobs()
    if "tensor" in blobs and "model" not in blobs:
        raise unreadable("is stored as `tensor` layers, with no GGUF; give its Hub id or a preset")
    if "model" not in blobs:
        raise unreadable("has no weights here, as with a cloud model; give its Hub id or a preset")
    if len(blobs["model"]) > 1:
        raise unreadable("has several `model` layers; give the GGUF files that it was made from")
    weights, projectors = blobs["model"][0], blobs.get("projector", [])
    for blob in (weights, *projectors):
        if not os.path.isfile(blob):  # noqa: PTH113 (never raises)
            raise unreadable(f"{blob} is missing; run `ollama pull {manifest.name}`")
    notices = tuple(
        f"{label}: its {what} (the `{kind}` layer) is not counted"
        for kind, what in _UNCOUNTED.items()
        if kind in blobs
    )
    tower_bytes = sum(blob.stat().st_size for blob in projectors)
    facts = GgufFacts(ollama_name=manifest.name, tower_bytes=tower_bytes)
    return read_gguf(weights, Origin(label, notices=notices, gguf=facts), manifest.name)


def _find(typed: str) -> Manifest:
    """Ollama ignores letter case. The typed name is only compared, and never made a path."""
    stored = {one.name.lower(): one for one in reversed(list(manifests()))}
    wanted = _short_name(typed.strip().lower().rpartition("://")[2])
    if wanted in stored:
        return stored[wanted]
    if not stored:
        raise unreadable(_no_store_advice())
    names = sorted(one.name for one in stored.values())
    model = wanted.rpartition(":")[0]
    if other_tags := [name for name in names if name.lower().rpartition(":")[0] == model]:
        advice = f"it has {listed(other_tags)}"
    else:
        advice = suggestion(typed, names, f"it has {listed(names)}")
    raise unreadable(f"is not in Ollama's store; {advice}")


def _no_store_advice() -> str:
    for root in store_roots():
        try:
            next((root / "manifests").iterdir(), None)
        except PermissionError:
            return f"{root} cannot be read; join the group that owns it, or set OLLAMA_MODELS"
        except OSError:
            continue
    where = " or ".join(map(str, store_roots()))
    return f"Ollama has no models in {where}; run `ollama pull`, or set OLLAMA_MODELS"


def _short_name(name: str) -> str:
    """With its tag, and without the default host and namespace (types/model/name.go)."""
    if ":" not in name.rpartition("/")[2]:
        name = f"{name}:{_DEFAULT_TAG}"
    return name.removeprefix(f"{_DEFAULT_HOST}/").removeprefix(f"{_DEFAULT_NAMESPACE}/")
