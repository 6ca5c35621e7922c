from dataclasses import dataclass
from typing import Annotated

import typer

from llmsize.analysis.compare import CompareRequest, compare
from llmsize.cli.models import Reading, complete_preset
from llmsize.cli.output import Output
from llmsize.render.compare import compare_report


@dataclass(frozen=True)
class Subjects(Reading):
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL",
            help="Two or more models, or one with --vary.",
            autocompletion=complete_preset,
            show_default=False,
        ),
    ] = None


def command(subjects: Subjects, request: CompareRequest, output: Output) -> None:
    """How do these models, or these settings, differ?

    Example: llmsize compare llama3-8b --vary attention.kv_heads=32,8,1
    """
    models = [subjects.read(source) for source in subjects.models or ()] or [subjects.read(None)]
    output.show(compare(*models, request=request), compare_report)
