import json
from dataclasses import dataclass
from typing import Annotated

from llmsize.cli.flags import Tp, Workload, flag
from llmsize.cli.groups import given
from llmsize.cli.output import Output, complain, write
from llmsize.designer.design import DesignResult, design
from llmsize.errors import LlmsizeError
from llmsize.options import option
from llmsize.render.design import design_report
from llmsize.sources.load import load
from llmsize.specs.spec import spec
from llmsize.units import parse_size, plural


@dataclass(frozen=True)
class Request:
    params: Annotated[str, flag("--params", metavar="COUNT", help="Parameters, such as 3B.")]
    active: Annotated[
        str | None,
        flag("--active", metavar="COUNT", help="Parameters that a token uses; asks for experts."),
    ] = None
    like: Annotated[
        str | None,
        flag("--like", metavar="MODEL", help="Keep its vocabulary, context and mechanisms."),
    ] = None
    vocab_size: Annotated[
        str | None,
        flag("--vocab-size", metavar="N", help="Default: that of --like, or one to suit the size."),
    ] = None
    tp: Tp = None


def command(
    request: Request,
    workload: Workload,
    output: Output,
    number: Annotated[
        str | None,
        flag("--spec", metavar="N", panel="Output", help="Print only this shape, as a spec."),
    ] = None,
) -> None:
    """Which shapes meet this parameter budget?

    Example: llmsize design --params 30B --active 3B --tp 4
    """
    result = design(**given(request, workload))
    if number is None:
        output.show(result, design_report)
    else:
        _show_spec(result, option("spec", parse_size, number), output)


def _show_spec(result: DesignResult, number: int, output: Output) -> None:
    if number > len(result.candidates):
        found = plural(len(result.candidates), "shape")
        raise LlmsizeError(f"--spec: {number} is past the {found} found; give a lower number")
    for warning in result.warnings:
        complain("warning", warning)
    document = result.candidates[number - 1].spec
    write(
        json.dumps(document, indent=2) if output.format == "json" else spec(load(document)).rstrip()
    )
