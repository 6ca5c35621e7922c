"""The bytes of a real checkpoint, from its safetensors headers alone."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from llmsize.errors import LlmsizeError, blamed_on, unreadable
from llmsize.sources.documents import file_in, read_document
from llmsize.sources.hub_ids import HubId
from llmsize.units import MIB, plural

MAX_HEADER_BYTES = 100 * MIB  # The format's own limit.
MAX_OFFSET = 2**64  # The format's offsets are 64-bit.

# transformers' name for the weights, then Mistral's. A repository may hold them under both.
_STEMS = ("model", "consolidated")
_SHARD = re.compile(r"-(\d+)-of-(\d+)")
_NO_WEIGHTS = "has no .safetensors files; leave out --from-checkpoint"
_DAMAGED = "its safetensors header is damaged; download it again"

Offsets = Sequence[tuple[int, int]]
"""Where each tensor of one file starts and ends, in bytes past the header."""


class Checkpoint(NamedTuple):
    files: int
    tensors: int
    size_bytes: int
    gaps: tuple[str, ...] = ()
    """Each thing that is missing from it, as a warning."""
    passed_over: tuple[str, ...] = ()
    """The names of other safetensors files beside it."""


def measure_checkpoint(where: Path | HubId) -> Checkpoint:
    """Sizes come from byte offsets, so no dtype has to be known."""
    with blamed_on(where):
        return _in_folder(where) if isinstance(where, Path) else _on_hub(where)


def _on_hub(hub_id: HubId) -> Checkpoint:
    from llmsize.sources.hub import Repository

    repository = Repository(hub_id)
    for stem in _STEMS:
        if repository.has(single := f"{stem}.safetensors"):
            return _summed(repository.tensor_offsets([single]))
        if names := _indexed(repository.find, stem):
            return _summed(repository.tensor_offsets(names))
    raise unreadable(_NO_WEIGHTS)


def _in_folder(folder: Path) -> Checkpoint:
    present = sorted(file.name for file in folder.glob("*.safetensors"))
    names = _one_copy(folder, present)
    files, gaps = [], _missing_shards(names)
    for name in names:
        with blamed_on(folder / name):
            offsets, data_bytes = _read_header(folder / name)
        files.append(offsets)
        if any(end > data_bytes for _, end in offsets):
            gaps.append(f"{name} ends before its tensors do; sizes are its header's")
    passed_over = tuple(name for name in present if name not in names)
    return _summed(files)._replace(gaps=tuple(gaps), passed_over=passed_over)


def _summed(files: Sequence[Offsets]) -> Checkpoint:
    offsets = [span for file in files for span in _checked(file)]
    return Checkpoint(len(files), len(offsets), sum(end - start for start, end in offsets))


def _checked(offsets: Offsets) -> Offsets:
    for start, end in offsets:
        if not (type(start) is type(end) is int and 0 <= start <= end < MAX_OFFSET):
            raise unreadable(_DAMAGED)
    return offsets


def _indexed(find: Callable[[str], Path | None], stem: str) -> list[str]:
    """The files that an index names, or none if there is no index."""
    if not (index := find(f"{stem}.safetensors.index.json")):
        return []
    with blamed_on(index):
        weight_map = read_document(index).data.get("weight_map")
        if not (isinstance(weight_map, dict) and weight_map):
            raise unreadable("has no weight_map; download it again")
    return sorted(set(map(str, weight_map.values())))


def _one_copy(folder: Path, present: Sequence[str]) -> list[str]:
    """A folder may hold the same weights again: under another stem, as a variant, or resharded."""
    for stem in (*_STEMS, ""):
        if stem and (names := _indexed(partial(file_in, folder), stem)):
            return names
        if f"{stem}.safetensors" in present:
            return [f"{stem}.safetensors"]
        copies: dict[tuple[str, int], list[str]] = {}
        for name in present:
            if name.startswith(stem):
                copies.setdefault((_variant(name), -_shard_count(name)), []).append(name)
        if copies:
            return copies[min(copies)]
    raise unreadable(_NO_WEIGHTS)


def _variant(name: str) -> str:
    """transformers' word for the `fp16` in model.fp16.safetensors. Empty for the main copy."""
    words = _SHARD.sub("", name).split(".")[1:]
    return ".".join(word for word in words if word != "safetensors" and not word[:1].isdigit())


def _shard_count(name: str) -> int:
    shard = _SHARD.search(name)
    return int(shard[2]) if shard else 0


def _missing_shards(names: Sequence[str]) -> list[str]:
    numbers = {int(shard[1]) for name in names if (shard := _SHARD.search(name))}
    expected = max(map(_shard_count, names))
    # Shards count from 1, or in gpt-oss's from 0, up to the number in their names.
    if missing := expected - sum(1 <= number <= expected for number in numbers):
        return [f"it lacks {plural(missing, 'shard')} of {expected:,}; download the rest"]
    return []


def _read_header(path: Path) -> tuple[Offsets, int]:
    """With the bytes that the file has after it."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            data_bytes = path.stat().st_size - 8 - length
            if length > MAX_HEADER_BYTES or data_bytes < 0:
                raise unreadable("its header is cut short or not safetensors; download it again")
            header = json.loads(file.read(length))
        spans = [entry["data_offsets"] for name, entry in header.items() if name != "__metadata__"]
        return _checked(spans), data_bytes
    except LlmsizeError:
        raise
    except OSError as error:
        raise unreadable(f"cannot be read ({error.strerror}); download it") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise unreadable(_DAMAGED) from None
