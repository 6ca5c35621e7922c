"""A GGUF on the Hub, picked as llama.cpp's `-hf` picks it."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from llmsize.errors import LlmsizeError, listed, quoted, unreadable
from llmsize.sources import hub_cache
from llmsize.sources.gguf import names
from llmsize.sources.gguf.files import local_shard, read_gguf
from llmsize.sources.gguf.header import Shard
from llmsize.sources.gguf.on_disk import whole_models_below
from llmsize.sources.gguf.ranges import Progress, RemoteFiles
from llmsize.sources.gguf.reader import gguf_model
from llmsize.sources.hub import PARALLEL_REQUESTS, Listing, Repository
from llmsize.sources.hub_ids import GgufId, HubId
from llmsize.specs.model import Model
from llmsize.specs.origin import GgufFacts, Origin


def read_hub_gguf(repository: Repository, wanted: GgufId, label: str) -> Model:
    """When the Hub fails, what was saved serves, and after that what has been downloaded."""
    try:
        with Progress(label) as progress:
            return _from_listing(RemoteFiles(repository, progress), wanted, label)
    except LlmsizeError as error:
        if error is not repository.failure:
            raise
        if not (path := _downloaded(wanted)):
            raise LlmsizeError(error.problem, label) from error
    return read_gguf(path, Origin(label, notes=(f"Read from {path}.",)))


def _from_listing(remote: RemoteFiles, wanted: GgufId, label: str) -> Model:
    listing = remote.listing
    paths = list(listing.files)
    path = _chosen(wanted, paths)
    shard_names = names.shard_names(path)
    if missing := [name for name in shard_names if name not in listing.files]:
        raise unreadable(f"its shard {missing[0]} is not in the repository; give another tag")

    def shard(name: str) -> Shard:
        copy = _copy_of(name, wanted.hub_id, listing)
        return local_shard(copy, name) if copy else remote.shard(name)

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        shards = list(pool.map(shard, shard_names))
    return gguf_model(shards, names.model_name(path), _origin(wanted, label, path, listing))


def _chosen(wanted: GgufId, paths: list[str]) -> str:
    """The first shard."""
    if wanted.path and wanted.path in paths:
        return names.first_shard(wanted.path)
    if not wanted.path and (path := names.picked(paths, wanted.tag)):
        return path
    if not (models := names.candidates(paths)):
        advice = "leave out the tag" if wanted.tag else "give the original model"
        raise unreadable(f"has no GGUF model; {advice}")
    what = f"file {quoted(wanted.path)}" if wanted.path else f"GGUF tagged {wanted.tag}"
    tags = [names.short_tag(model, models) for model in models]
    raise unreadable(f"has no {what}; choose from {listed(tags)}")


def _origin(wanted: GgufId, label: str, path: str, listing: Listing) -> Origin:
    hub_id, paths = wanted.hub_id, list(listing.files)
    origin = Origin(label)
    if not (wanted.tag or wanted.path):
        tag = names.short_tag(path, names.candidates(paths))
        notice = f"{label}: is read as {label}:{tag}, llama.cpp's default; add :TAG for another"
        origin = replace(origin, notices=(notice,))
    # `-hf` fetches only the main branch.
    if hub_id.revision in (None, "main") and (portable := names.portable_tag(path, paths)):
        origin = replace(origin, checkpoint=f"{hub_id.repository}:{portable}")
        if projector := names.projector_for(path, paths):
            return replace(origin, gguf=GgufFacts(tower_bytes=listing.files[projector].size_bytes))
        return origin
    note = f"llama-server -hf cannot name this file, so download {path} to run it."
    return replace(origin, checkpoint=Path(path), notes=(note,))


def _copy_of(path: str, hub_id: HubId, listing: Listing) -> Path | None:
    """A cache holds a file under its hash, or in the snapshot where it cannot make links."""
    file = listing.files[path]
    for folder in hub_cache.folders_of(hub_id):
        for copy in (folder / "blobs" / file.blob, folder / "snapshots" / listing.commit / path):
            with suppress(OSError, ValueError):
                is_inside = os.pardir not in copy.relative_to(folder).parts
                if is_inside and copy.is_file() and copy.stat().st_size == file.size_bytes:
                    return copy
    return None


def _downloaded(wanted: GgufId) -> Path | None:
    found: dict[str, Path] = {}
    for folder in hub_cache.folders_of(wanted.hub_id):
        for snapshot in hub_cache.snapshots(folder, wanted.hub_id.revision):
            found = whole_models_below(snapshot) | found
    if wanted.path:
        return found.get(names.first_shard(wanted.path))
    return found.get(names.picked(sorted(found), wanted.tag) or "")
