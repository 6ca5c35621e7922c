import json
from typing import Annotated

from llmsize.cli.output import Output, complain, output_flag, write
from llmsize.designer.design import DesignResult, design
from llmsize.designer.request import DesignRequest
from llmsize.errors import LlmsizeError
from llmsize.request import parse_flag
from llmsize.sources.load import load
from llmsize.specs.spec import spec
from llmsize.units import parse_size, plural

COMMON_FLAGS = ("--params", "--active", "--compute", "--like", "--tp", "--ep", "--spec")


def command(
    request: DesignRequest,
    output: Output,
    number: Annotated[
        str | None,
        output_flag("--spec", "Print only shape N, as a spec to save.", "N"),
    ] = None,
) -> None:
    """Which shapes meet this budget of parameters or FLOPs?

    Example: llmsize design --params 30B --active 3B --tp 4

    Example: llmsize design --params 30B --active 3B --tp 4 --spec 1 > mine.yaml
    """
    result = design(request)
    if number is None:
        output.show(result)
    else:
        _show_spec(result, parse_flag("spec", parse_size, number), output)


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
