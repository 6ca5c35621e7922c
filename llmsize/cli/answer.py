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
    is_yes: Callable[[Answer], bool] | None = None,
) -> int:
    """Shows the answer, and returns the exit status. With `is_yes`, every point must be a yes."""
    if not request.vary:
        output.show(result := command(subject.load(request), request))
        return 1 if is_yes and not is_yes(result) else 0
    from llmsize.sweeps.sweep import sweep

    output.show(swept := sweep(command, subject, request, _progress()))
    rows = cast(Sequence[Answer], swept.rows)
    return 1 if is_yes and (swept.refused or not all(map(is_yes, rows))) else 0


def _progress() -> Callable[[int, int], None]:
    """It says nothing of a quick sweep."""
    last_told = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal last_told
        if done < total and time.monotonic() - last_told >= PROGRESS_SECONDS:
            print(f"{done:,} of {total:,} points...", file=sys.stderr)
            last_told = time.monotonic()

    return tell
