"""A GGUF file on disk, with its other shards."""

import re
from functools import partial
from pathlib import Path

from llmsize.errors import unreadable
from llmsize.sources.gguf.header import Shard, read_header
from llmsize.sources.gguf.reader import gguf_model
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin

_SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.gguf)", re.IGNORECASE)


def read_gguf(path: Path, label: str) -> Model:
    paths = _shards(path)
    shards = [
        Shard(one.name, read_header(one), one.stat().st_size, partial(_read, one)) for one in paths
    ]
    name = _SHARD.sub(r"\1\4", path.name)[: -len(".gguf")]
    return gguf_model(shards, name, Origin(label, checkpoint=paths[0]))


def _shards(path: Path) -> list[Path]:
    if not (match := _SHARD.fullmatch(path.name)):
        return [path]
    stem, _, count, suffix = match.groups()
    shards = [path.with_name(f"{stem}-{n:05}-of-{count}{suffix}") for n in range(1, int(count) + 1)]
    for shard in shards:
        if not shard.is_file():
            raise unreadable(f"its shard {shard.name} is missing; download it")
    return shards or [path]


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
