"""Running a command that sizes one model, once or at each point of `--vary`."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from llmsize.cli.output import Output
from llmsize.result import ModelResult
from llmsize.sources.choice import ModelChoice
from llmsize.specs.model import Model
from llmsize.sweeps.option import VaryOption

Asked = TypeVar("Asked", bound=VaryOption)
Answer = TypeVar("Answer", bound=ModelResult)

PROGRESS_SECONDS = 2.0


def answer(
    command: Callable[[Model, Asked], Answer],
    subject: ModelChoice,
    request: Asked,
    output: Output,
    verdict: Callable[[Answer], bool | None] = lambda result: None,
) -> int:
    """Shows the answer, and returns the exit status.

    `verdict` is None where the call asks no question of yes or no. Where it does ask one, a point
    that was refused counts as a no.
    """
    if not request.vary:
        output.show(result := command(subject.load(request), request))
        return 1 if verdict(result) is False else 0
    from llmsize.sweeps.sweep import sweep

    output.show(swept := sweep(command, subject, request, _progress()))
    verdicts = {verdict(row) for row in cast(Sequence[Answer], swept.rows)} - {None}
    return 1 if False in verdicts or (verdicts and swept.refused) else 0


def _progress() -> Callable[[int, int], None]:
    """It says nothing of a quick sweep."""
    last_told = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal last_told
        if done < total and time.monotonic() - last_told >= PROGRESS_SECONDS:
            print(f"{done:,} of {total:,} points...", file=sys.stderr)
            last_told = time.monotonic()

    return tell
