import typer

from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.errors import LlmsizeError, printable
from llmsize.validation.unread import config_behind
from llmsize.validation.validate import ValidateRequest, measure_only, validate


def command(source: ModelSource, request: ValidateRequest, output: Output) -> int:
    """Does a real torch model agree?

    It builds the model in torch, measures it, and exits 1 if a figure differs. It needs the
    `validate` extra.

    Example: llmsize validate llama3-8b
    """
    can_measure = request.against == "transformers" and not (source.overrides or request.train)
    try:
        model = source.choice.load()
    except LlmsizeError as error:
        if not (can_measure and (config := config_behind(error))):
            raise
        why = error.problem.describe().partition(";")[0]
        counts = measure_only(
            config, str(error.source), why, device=request.device, progress=_progress
        )
        output.show(counts)
        return 2
    result = validate(model, request, progress=_progress)
    output.show(result)
    return 0 if result.ok else 1


def _progress(step: str) -> None:
    typer.echo(f"{printable(step)}...", err=True)
