from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from llmsize.analysis.compare import CompareRequest, compare_choices
from llmsize.cli.models import Reading, complete_preset
from llmsize.cli.output import Output

COMMON_FLAGS = ("--vary", "--batch", "--ctx")


@dataclass
class Subjects(Reading):
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL",
            help="Two or more models, or one with --vary.",
            autocompletion=complete_preset,
        ),
    ] = None


def command(subjects: Subjects, request: CompareRequest, output: Output) -> None:
    """How do these models, or these settings, differ?

    Example: llmsize compare llama3-8b qwen3-8b mixtral-8x7b

    Example: llmsize compare llama3-8b --vary attention.kv_heads=32,8,1
    """
    sources: Sequence[str | None] = subjects.models or [None]
    output.show(compare_choices([subjects.choice_of(source) for source in sources], request))
