"""A deadline for each request to the Hub, and advice for each way that one fails."""

import errno
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from huggingface_hub import constants, errors
from huggingface_hub.utils import logging as hub_logging

from llmsize.errors import LlmsizeError

Reply = TypeVar("Reply")

DEADLINE_S = 8
# After a stall the Hub is left alone this long, so that a command waits for it only once.
_REST_S = 30
_stalls: deque[float] = deque(maxlen=1)
_THREAD_NAME = "llmsize-hub"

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
    (
        errors.SafetensorsParsingError,
        "has a damaged safetensors header; leave out --from-checkpoint",
    ),
    (
        errors.RemoteEntryNotFoundError,
        "lacks a shard that its index names; leave out --from-checkpoint",
    ),
    (TimeoutError, f"the Hub did not send it in {DEADLINE_S} s; try later, or give a local file"),
)


def within_deadline(request: Callable[[], Reply]) -> Reply:
    """The client's timeouts are for each read and each retry, so they put no limit on the whole."""
    if _stalls and time.monotonic() - _stalls[-1] < _REST_S:
        raise TimeoutError
    reply: Future[Reply] = Future()

    def run() -> None:
        try:
            reply.set_result(request())
        except Exception as error:
            reply.set_exception(error)

    for handler in hub_logging.get_logger().handlers:
        handler.addFilter(_is_from_elsewhere)
    threading.Thread(target=run, name=_THREAD_NAME, daemon=True).start()
    try:
        return reply.result(DEADLINE_S)
    except TimeoutError:
        _stalls.append(time.monotonic())
        raise


def _is_from_elsewhere(record: logging.LogRecord) -> bool:
    """Drops the client's retry lines for our requests, and leaves those of a program's own."""
    return record.threadName != _THREAD_NAME


def advice_for(error: Exception) -> str:
    if isinstance(error, LlmsizeError):
        return error.problem.message
    for kind, advice in _ADVICE:
        if isinstance(error, kind):
            return advice
    if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
        return (
            f"the Hub cache cannot use {error.filename or constants.HF_HUB_CACHE} "
            f"({error.strerror}); set HF_HOME to a folder that you can write to"
        )
    if constants.HF_HUB_OFFLINE:
        return "is not in the Hub cache, and HF_HUB_OFFLINE is set; unset it, or give a local file"
    for cause in (error, error.__cause__):
        if isinstance(cause, errors.HfHubHTTPError):
            return _http_advice(cause.response.status_code)
    return "the Hub cannot be reached; check the network and HF_ENDPOINT, or give a local file"


def _http_advice(status: int) -> str:
    if status == 429:
        return "the Hub is limiting requests (HTTP 429); try later, or set HF_TOKEN"
    if status >= 500:
        return f"the Hub is failing (HTTP {status}); try later, or give a local file"
    return f"the Hub answered HTTP {status}; check the name and HF_TOKEN"
