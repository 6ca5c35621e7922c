"""A GGUF header reader that skips the vocabulary, which is nearly all of a header."""

import mmap
import struct
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from llmsize.errors import LlmsizeError, Problem, unreadable
from llmsize.sources.gguf.tensor_types import TYPES
from llmsize.units import round_up

MAX_ENTRIES = 100_000
MAX_ARRAY_LENGTH = 2_000_000

# By the number of each `gguf_type`, its format in `struct`.
_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_LONGEST_KEPT = 10_000
_LENGTH = struct.Struct("<Q")
_LFS_POINTER = b"version https://git-lfs"


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    """Row length first, as ggml has it."""
    type_name: str
    size_bytes: int
    offset: int
    """From the start of the file."""


class Header(NamedTuple):
    metadata: dict[str, Any]
    """An array of strings, or a very long one, is given as a `range` of its length."""
    tensors: dict[str, Tensor]

    def metadata_of(self, architecture: str) -> dict[str, Any]:
        """The keys under that name, without it: `block_count` for `llama.block_count`."""
        prefix = f"{architecture}."
        return {
            key.removeprefix(prefix): value
            for key, value in self.metadata.items()
            if key.startswith(prefix)
        }


class Shard(NamedTuple):
    """One file of a model, on disk or on the Hub."""

    name: str
    header: Header
    size_bytes: int
    read: Callable[[int, int], bytes]
    """Given an offset and a size."""


class CutShortError(LlmsizeError):
    """The header goes on past the bytes that were given."""

    def __init__(self, needed_bytes: int) -> None:
        super().__init__(Problem("unreadable", "its GGUF header is cut short; download it again"))
        self.needed_bytes = needed_bytes
        """The header is at least this long."""


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            _check_magic(file.read(len(_LFS_POINTER)))
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _Reader(data).header()
    except OSError as error:
        raise unreadable(f"cannot be read ({error.strerror}); check the path") from None


def parse_header(start: bytes) -> tuple[Header, int]:
    """From the start of a file: the header, and its length in bytes."""
    _check_magic(start)
    reader = _Reader(start)
    return reader.header(), reader.offset


def _check_magic(start: bytes) -> None:
    if start.startswith(_LFS_POINTER):
        raise unreadable("is not a GGUF file but a Git LFS pointer; run `git lfs pull`")
    if not start.startswith(b"GGUF"):
        raise unreadable("is not a GGUF file; download it again")


class _Reader:
    def __init__(self, data: mmap.mmap | bytes) -> None:
        self.data, self.offset = data, 4

    def header(self) -> Header:
        if (version := self.scalar("I")) not in (2, 3):
            raise unreadable(f"is GGUF version {version}; only little-endian 2 and 3 are read")
        tensor_count, entry_count = self.count(MAX_ENTRIES), self.count(MAX_ENTRIES)
        metadata = {self.string(): self.value(self.scalar("I")) for _ in range(entry_count)}
        tensors = {self.string(): self.tensor() for _ in range(tensor_count)}
        alignment = metadata.get("general.alignment", 32)
        if type(alignment) is not int or alignment < 1:
            raise _absurd("its alignment is not a size")
        start = round_up(self.offset, alignment)
        placed = {name: one._replace(offset=start + one.offset) for name, one in tensors.items()}
        return Header(metadata, placed)

    def tensor(self) -> Tensor:
        if not 1 <= (rank := self.scalar("I")) <= 4:
            raise _absurd(f"a tensor has {rank} dimensions")
        shape = tuple(self.count(2**40) for _ in range(rank))
        if (kind := TYPES.get(number := self.scalar("I"))) is None:
            raise unreadable(f"has tensors of ggml type {number}, which llmsize does not know")
        if shape[0] % kind.block_size:
            raise _absurd(f"a row of {shape[0]} is no whole number of {kind.name} blocks")
        return Tensor(
            shape, kind.name, prod(shape) // kind.block_size * kind.block_bytes, self.scalar("Q")
        )

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY:
            return self.scalar(_code(kind))
        kind, length = self.scalar("I"), self.count(MAX_ARRAY_LENGTH)
        if kind == _STRING:
            data, offset, unpack = self.data, self.offset, _LENGTH.unpack_from
            try:
                for _ in range(length):
                    offset += 8 + unpack(data, offset)[0]
            except (struct.error, OverflowError):
                raise CutShortError(offset + 8) from None
            self.take(offset - self.offset)
            return range(length)
        layout = struct.Struct(f"<{length}{_code(kind)}")
        start = self.take(layout.size)
        return (
            list(layout.unpack_from(self.data, start)) if length <= _LONGEST_KEPT else range(length)
        )

    def string(self) -> str:
        start = self.take(self.scalar("Q"))
        return self.data[start : min(self.offset, start + _LONGEST_KEPT)].decode(errors="replace")

    def count(self, limit: int) -> int:
        if (count := int(self.scalar("Q"))) > limit:
            raise _absurd(f"it claims a count of {count:,}")
        return count

    def scalar(self, code: str) -> Any:
        return struct.unpack_from(f"<{code}", self.data, self.take(struct.calcsize(f"<{code}")))[0]

    def take(self, size: int) -> int:
        """Step over `size` bytes, and return where they start."""
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self.data):
            raise CutShortError(self.offset)
        return start


def _code(kind: int) -> str:
    if kind not in _SCALARS:
        raise _absurd(f"a value has type {kind}")
    return _SCALARS[kind]


def _absurd(what: str) -> LlmsizeError:
    return unreadable(f"its GGUF header is damaged ({what}); download it again")
