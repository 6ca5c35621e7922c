"""A GGUF file on disk, with its other shards."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from llmsize.errors import blamed_on, printable, shortened, unreadable
from llmsize.sources.gguf.header import Shard, read_header
from llmsize.sources.gguf.names import model_name
from llmsize.sources.gguf.on_disk import shard_paths
from llmsize.sources.gguf.reader import gguf_model
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin


def read_gguf(path: Path, origin: Origin, name: str | None = None) -> Model:
    """`path` is any one of the shards."""
    paths, shards = shard_paths(path), []
    for one in paths:
        if not os.path.isfile(one):  # noqa: PTH113 (never raises)
            raise unreadable(f"its shard {one.name} is missing; download it")
        with nullcontext() if one == path else blamed_on(one):
            shards.append(local_shard(one, one.name))
    name = name or _name_of(path, shards[0])
    return gguf_model(shards, name, replace(origin, checkpoint=paths[0]))


def local_shard(path: Path, name: str) -> Shard:
    return Shard(name, read_header(path), path.stat().st_size, partial(_read, path))


def _name_of(path: Path, first: Shard) -> str:
    """A blob's file name says nothing."""
    if path.suffix.lower() == ".gguf":
        return model_name(path.name)
    own = first.header.metadata.get("general.name")
    return shortened(printable(own.strip())) if isinstance(own, str) and own.strip() else path.name


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
