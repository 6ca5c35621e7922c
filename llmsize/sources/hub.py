"""Small files from the Hugging Face Hub, through its client's cache, token and endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants, errors

from llmsize.errors import LlmsizeError, Problem

# The first class that matches speaks, so subclasses come before their parents.
_ADVICE: tuple[tuple[type[Exception], str], ...] = (
    (
        errors.GatedRepoError,
        "is gated; accept its terms on the Hub, then run `hf auth login` or set HF_TOKEN",
    ),
    (errors.RevisionNotFoundError, "has no such revision; check the part after @"),
    (
        errors.RepositoryNotFoundError,
        "is neither a path here nor a repository on the Hub; check the name, "
        "or run `hf auth login` if it is private",
    ),
    (errors.HFValidationError, "is neither a path here nor a valid Hub id; check the name"),
    (errors.NotASafetensorsRepoError, "has no safetensors weights; leave out --from-checkpoint"),
    (
        errors.SafetensorsParsingError,
        "has a damaged safetensors header; leave out --from-checkpoint",
    ),
)


def split_revision(hub_id: str) -> tuple[str, str | None]:
    repository, _, revision = hub_id.partition("@")
    return repository, revision or None


def download(hub_id: str, filename: str) -> Path | None:
    """The file's place in the Hub client's cache, or None if the repository has no such file."""
    repository, revision = split_revision(hub_id)
    with explained_failures(hub_id):
        try:
            return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None


def tensor_sizes(hub_id: str) -> list[list[int]]:
    """The bytes of each tensor in each safetensors file, by range requests for the headers."""
    repository, revision = split_revision(hub_id)
    with explained_failures(hub_id):
        files = huggingface_hub.get_safetensors_metadata(
            repository, revision=revision
        ).files_metadata
    spans = ([tensor.data_offsets for tensor in file.tensors.values()] for file in files.values())
    return [[end - start for start, end in file] for file in spans]


@contextmanager
def explained_failures(hub_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client also lets its HTTP library's own errors through.
        raise LlmsizeError(Problem("unreadable", _advice(error)), hub_id) from error


def _advice(error: Exception) -> str:
    for kind, advice in _ADVICE:
        if isinstance(error, kind):
            return advice
    if constants.HF_HUB_OFFLINE:
        return "is not in the Hub cache, and HF_HUB_OFFLINE is set; unset it, or give a local file"
    for cause in (error, error.__cause__):
        if isinstance(cause, errors.HfHubHTTPError):
            status = cause.response.status_code
            return f"the Hub answered HTTP {status}; check the name and HF_TOKEN, or try later"
    return "the Hub cannot be reached; check the network and HF_ENDPOINT, or give a local file"
