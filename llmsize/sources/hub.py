"""Small files and ranges from the Hugging Face Hub, with its client's cache, token and endpoint."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from llmsize.errors import LlmsizeError, Problem, unreadable
from llmsize.sources.hub_ids import HubId
from llmsize.sources.hub_requests import Reply, advice_for, within_deadline

PARALLEL_REQUESTS = 8
# A range may take any time in all, but each piece of this size must come within the deadline.
_PIECE_BYTES = 2**16


class HubFile(NamedTuple):
    size_bytes: int
    blob: str
    """The hash of its content, which is its name in a cache."""


class Listing(NamedTuple):
    commit: str
    files: dict[str, HubFile]
    """By path, in the Hub's order."""


class Repository:
    """Once the Hub has failed, only the cache is asked, so that nobody waits twice."""

    def __init__(self, hub_id: HubId) -> None:
        self.hub_id = hub_id
        self.failure: LlmsizeError | None = None

    def find(self, filename: str) -> Path | None:
        """The file's place in the client's cache, or None if the repository has no such file."""
        try:
            # `hf_hub_download` retries a failure for minutes. Asking first gets it at once.
            return self._ask(partial(self._download, filename)) if self.has(filename) else None
        except LlmsizeError:
            if cached := self._cached(filename):
                return cached
            raise

    def has(self, filename: str) -> bool:
        return self._ask(partial(self._exists, filename))

    def tensor_offsets(self, filenames: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Of each tensor in each safetensors file, by range requests for the headers."""
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(lambda name: self._ask(partial(self._offsets, name)), filenames))

    def listing(self) -> Listing:
        return self._ask(self._listing)

    def read(self, filename: str, commit: str, offset: int, size_bytes: int) -> Iterator[bytes]:
        """A range of a file, in pieces as they come."""
        pieces = self._range(filename, commit, offset, size_bytes)
        while piece := self._ask(partial(next, pieces, b"")):
            yield piece

    def _listing(self) -> Listing:
        """The two requests that llama.cpp makes (common/hf-cache.cpp), so the order is the same."""
        repository, revision = self.hub_id.repository, self.hub_id.revision or "main"
        refs = huggingface_hub.list_repo_refs(repository)
        commits = {ref.name: ref.target_commit for ref in (*refs.tags, *refs.branches)}
        commit = commits.get(revision, revision)
        files = {
            entry.path: HubFile(entry.size, entry.lfs.sha256 if entry.lfs else entry.blob_id)
            for entry in huggingface_hub.list_repo_tree(repository, revision=commit, recursive=True)
            if isinstance(entry, huggingface_hub.RepoFile)
        }
        return Listing(commit, files)

    def _range(self, filename: str, commit: str, offset: int, size_bytes: int) -> Iterator[bytes]:
        url = huggingface_hub.hf_hub_url(self.hub_id.repository, filename, revision=commit)
        span = f"{offset}-{offset + size_bytes - 1}"
        headers = build_hf_headers() | {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        with huggingface_hub.get_session().stream("GET", url, headers=headers) as response:
            huggingface_hub.hf_raise_for_status(response)
            if not response.headers.get("Content-Range", "").startswith(f"bytes {span}/"):
                raise unreadable(
                    "the server ignores range requests; check HF_ENDPOINT, or download the file"
                )
            for piece in response.iter_bytes(_PIECE_BYTES):
                yield piece[:size_bytes]
                if (size_bytes := size_bytes - len(piece)) <= 0:
                    return
        raise ConnectionError

    def _exists(self, filename: str) -> bool:
        repository, revision = self.hub_id
        url = huggingface_hub.hf_hub_url(repository, filename, revision=revision)
        try:
            huggingface_hub.get_hf_file_metadata(url)
        except errors.RemoteEntryNotFoundError:
            return False
        return True

    def _download(self, filename: str) -> Path:
        repository, revision = self.hub_id
        return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision))

    def _offsets(self, filename: str) -> list[tuple[int, int]]:
        repository, revision = self.hub_id
        header = huggingface_hub.parse_safetensors_file_metadata(
            repository, filename, revision=revision
        )
        return [tensor.data_offsets for tensor in header.tensors.values()]

    def _cached(self, filename: str) -> Path | None:
        repository, revision = self.hub_id
        try:
            found = huggingface_hub.try_to_load_from_cache(repository, filename, revision=revision)
        except (OSError, ValueError):
            return None
        return Path(found) if isinstance(found, str) else None

    def _ask(self, request: Callable[[], Reply]) -> Reply:
        if self.failure:
            raise self.failure
        try:
            return within_deadline(request)
        except Exception as error:  # The client also lets its HTTP library's own errors through.
            self.failure = LlmsizeError(Problem("unreadable", advice_for(error)), str(self.hub_id))
            raise self.failure from error
