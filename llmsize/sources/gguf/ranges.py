"""The headers of GGUF files on the Hub, fetched by range requests and saved for the next time."""

import hashlib
import json
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from huggingface_hub import constants
from huggingface_hub.utils.tqdm import are_progress_bars_disabled

from llmsize.errors import LlmsizeError, printable, shortened, unreadable
from llmsize.sources.gguf.header import CutShortError, Header, Shard, parse_header
from llmsize.sources.hub import HubFile, Listing, Repository
from llmsize.units import MIB, format_bytes

MAX_HEADER_BYTES = 64 * MIB
# A header does not state its length. A later shard's is small, and the first holds a vocabulary.
_FIRST_RANGE_BYTES = MIB // 4
_LATER_RANGE_BYTES = 2 * MIB
_QUIET_S = 2


class Progress:
    """On a terminal, a count that is erased at the end. Elsewhere, one line if it takes long."""

    def __init__(self, label: str) -> None:
        self._subject = f"Fetching the header of {shortened(printable(label), 40)}"
        self._started_s = time.monotonic()
        self._fetched_bytes = 0
        self._shown = ""
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown and sys.stderr.isatty():
            self._write(f"\r{' ' * len(self._shown)}\r")

    def add(self, size_bytes: int) -> None:
        if not sys.stderr or are_progress_bars_disabled():
            return
        with self._lock:
            self._fetched_bytes += size_bytes
            if sys.stderr.isatty():
                line = f"{self._subject}: {format_bytes(self._fetched_bytes)}"
                self._shown = line.ljust(len(self._shown))
                self._write(f"\r{self._shown}")
            elif not self._shown and time.monotonic() - self._started_s > _QUIET_S:
                self._shown = f"{self._subject}...\n"
                self._write(self._shown)

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


class RemoteFiles:
    """What is fetched is saved under the file's hash, so it is never out of date."""

    def __init__(self, repository: Repository, progress: Progress) -> None:
        self._repository, self._progress = repository, progress

    @cached_property
    def listing(self) -> Listing:
        """The Hub's, or the last one that it gave."""
        repository, revision = self._repository.hub_id
        saved = _saved_as("listing", constants.ENDPOINT, repository.lower(), revision or "main")
        try:
            listing = self._repository.listing()
        except LlmsizeError:
            with suppress(OSError, ValueError, TypeError, AttributeError):
                commit, files = json.loads(saved.read_bytes())
                return Listing(commit, {path: HubFile(*file) for path, file in files.items()})
            raise
        _save(saved, json.dumps(listing).encode())
        return listing

    def shard(self, path: str) -> Shard:
        size_bytes = self.listing.files[path].size_bytes
        return Shard(path, self._header(path), size_bytes, partial(self._tensor, path))

    def _header(self, path: str) -> Header:
        file = self.listing.files[path]
        saved = _saved_as("header", file.blob)
        with suppress(OSError, LlmsizeError):
            return parse_header(saved.read_bytes())[0]
        start, wanted_bytes = b"", _FIRST_RANGE_BYTES
        while True:
            start += self._fetch(path, len(start), min(wanted_bytes, file.size_bytes) - len(start))
            try:
                header, header_bytes = parse_header(start)
            except CutShortError as error:
                if error.needed_bytes > file.size_bytes:
                    raise unreadable(f"{path} ends inside its header; give another tag") from None
                if error.needed_bytes > MAX_HEADER_BYTES:
                    limit = format_bytes(MAX_HEADER_BYTES)
                    message = f"its header is over the limit of {limit}; download the file"
                    raise unreadable(message) from None
                step_bytes = max(_LATER_RANGE_BYTES, len(start) // 4)
                wanted_bytes = min(error.needed_bytes + step_bytes, MAX_HEADER_BYTES)
            else:
                _save(saved, start[:header_bytes])
                return header

    def _tensor(self, path: str, offset: int, size_bytes: int) -> bytes:
        """A few settings, such as RoPE's factors, are stored as small tensors."""
        saved = _saved_as("tensor", self.listing.files[path].blob, offset, size_bytes)
        with suppress(OSError):
            if len(data := saved.read_bytes()) == size_bytes:
                return data
        data = self._fetch(path, offset, size_bytes)
        _save(saved, data)
        return data

    def _fetch(self, path: str, offset: int, size_bytes: int) -> bytes:
        if not size_bytes:
            return b""
        data = bytearray()
        for piece in self._repository.read(path, self.listing.commit, offset, size_bytes):
            data += piece
            self._progress.add(len(piece))
        return bytes(data)


def _saved_as(kind: str, *key: object) -> Path:
    """The key is hashed, so that nothing from a server is ever part of a path."""
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    return Path(constants.HF_ASSETS_CACHE, "llmsize", "gguf", kind, digest)


def _save(path: Path, data: bytes) -> None:
    """All of it or none. A cache that cannot be written costs only the next call's time."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(data)
            draft.replace(path)
