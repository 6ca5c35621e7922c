"""The bytes of a real checkpoint, from its safetensors headers alone."""

import json
from pathlib import Path
from typing import NamedTuple

from llmsize.errors import LlmsizeError, blamed_on, unreadable
from llmsize.sources.documents import read_document
from llmsize.units import MIB

INDEX_FILE = "model.safetensors.index.json"
MAX_HEADER_BYTES = 100 * MIB  # The format's own limit.


class Checkpoint(NamedTuple):
    files: int
    tensors: int
    size_bytes: int
    complete: bool


def measure_checkpoint(where: Path | str) -> Checkpoint:
    """A folder or a Hub id. Sizes come from byte offsets, so no dtype has to be known."""
    complete = True
    if isinstance(where, Path):
        with blamed_on(where):
            files = _shard_files(where)
        shards = []
        for file in files:
            with blamed_on(file):
                shards.append(_tensor_sizes(file))
        complete = all(
            sum(sizes) < file.stat().st_size for sizes, file in zip(shards, files, strict=True)
        )
    else:
        from llmsize.sources.hub import tensor_sizes

        shards = tensor_sizes(where)
    return Checkpoint(len(shards), sum(map(len, shards)), sum(map(sum, shards)), complete)


def _shard_files(folder: Path) -> list[Path]:
    """The index decides, since a folder may hold the same weights in a second layout."""
    if (index := folder / INDEX_FILE).is_file():
        with blamed_on(index):
            files = read_document(index).data.get("weight_map")
            if not (isinstance(files, dict) and files):
                raise unreadable("has no weight_map; download it again")
        return [folder / name for name in sorted(set(map(str, files.values())))]
    if shards := sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("*.safetensors")):
        return shards
    raise unreadable("has no .safetensors files; leave out --from-checkpoint")


def _tensor_sizes(path: Path) -> list[int]:
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            data_bytes = path.stat().st_size - 8 - length
            if length > MAX_HEADER_BYTES or data_bytes < 0:
                raise unreadable("its header is cut short or not safetensors; download it again")
            header = json.loads(file.read(length))
        spans = [entry["data_offsets"] for name, entry in header.items() if name != "__metadata__"]
        if not all(type(start) is type(end) is int and 0 <= start <= end for start, end in spans):
            raise ValueError
    except LlmsizeError:
        raise
    except OSError as error:
        raise unreadable(f"cannot be read ({error.strerror}); download it") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise unreadable("its safetensors header is damaged; download it again") from None
    return [end - start for start, end in spans]
