from dataclasses import dataclass
from typing import Annotated

import typer

from llmsize.analysis.compare import compare
from llmsize.cli.flags import CacheDtypes, Reading, Workload, complete_preset, flag
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.errors import LlmsizeError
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
    vary: Annotated[
        list[str] | None,
        flag("--vary", metavar="PATH=A,B", panel="Model", help="Compare values of one spec field."),
    ] = None


def command(
    subjects: Subjects, workload: Workload, dtypes: CacheDtypes, output: ExplainedOutput
) -> None:
    """How do these models, or these settings, differ?

    Example: llmsize compare llama3-8b --vary attention.kv_heads=32,8,1
    """
    if subjects.vary and len(subjects.vary) > 1:
        raise LlmsizeError("--vary takes one field at a time; fix the others with --set")
    vary = subjects.vary[0] if subjects.vary else None
    models = [subjects.read(source) for source in subjects.models or ()] or [subjects.read(None)]
    result = compare(*models, vary=vary, **given(workload, dtypes), explain=output.explain)
    output.show(result, compare_report)
