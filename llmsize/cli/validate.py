from typing import Annotated

import typer

from llmsize.cli.flags import ModelSource, flag
from llmsize.cli.output import Output, complain
from llmsize.errors import LlmsizeError, printable
from llmsize.render.validate import validate_report
from llmsize.validation.unread import config_behind
from llmsize.validation.validate import measure_only, parse_against, validate

Device = Annotated[
    str,
    flag("--device", metavar="NAME", help="auto (default: CUDA if there is one), cuda, cpu, meta."),
]
Against = Annotated[
    str | None,
    flag(
        "--against",
        metavar="NAME",
        help="reference (default): our own decoder. transformers: its class for the config.",
    ),
]
Train = Annotated[
    bool, flag("--train", help="Compare a real training step's peak memory with `train`'s.")
]


def command(
    source: ModelSource,
    output: Output,
    device: Device = "auto",
    against: Against = None,
    train: Train = False,
) -> int:
    """Does a real torch model agree?

    Example: llmsize validate llama3-8b
    """
    can_measure = (
        against and parse_against(against) == "transformers" and not (source.overrides or train)
    )
    try:
        model = source.load()
    except LlmsizeError as error:
        if not (can_measure and (config := config_behind(error))):
            raise
        counts = measure_only(config, str(error.source), device=device, progress=_progress)
        output.show(counts, validate_report)
        reason = error.problem.describe().partition(";")[0]
        complain("error", f"{error.source}: {reason}, so nothing was confirmed")
        return 2
    result = validate(model, device=device, against=against, train=train, progress=_progress)
    output.show(result, validate_report)
    return 0 if result.ok else 1


def _progress(step: str) -> None:
    typer.echo(f"{printable(step)}...", err=True)
