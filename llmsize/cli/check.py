from dataclasses import dataclass
from typing import Annotated, ClassVar

import typer

from llmsize.checks.check import CheckResult, check
from llmsize.checks.request import CheckRequest
from llmsize.cli.output import Output, complain, output_flag, write
from llmsize.render.annotations import to_annotations
from llmsize.render.check import check_report, check_table_report

COMMON_FLAGS = (
    "--max-params",
    "--max-active",
    "--max-kv-cache",
    "--gpu",
    "--batch",
    "--ctx",
    "--tp",
    "--strict",
)


@dataclass
class CheckOutput(Output):
    formats: ClassVar[tuple[str, ...]] = (*Output.formats, "github")

    format: Annotated[
        str,
        output_flag(
            "--format", "table (default), json, markdown, csv, svg, html or github.", "NAME"
        ),
    ] = "table"

    def show_findings(self, result: CheckResult) -> None:
        if self.format == "github":
            for warning in result.warnings:
                complain("warning", warning)
            write(to_annotations(result))
        else:
            self.show(result, check_table_report if self.format == "markdown" else check_report)


def command(
    request: CheckRequest,
    output: CheckOutput,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Specs, configs, launch files, recipes, folders and presets, or - for standard "
            "input. Default: this folder.",
        ),
    ] = None,
) -> int:
    """Are these config files sound and within budget?

    It exits 1 on an error or a broken budget, so it suits CI. `[tool.llmsize]` in pyproject.toml
    takes the same options.

    Example: llmsize check . --max-params 8B --tp 8
    """
    result = check(*paths or (), request=request)
    output.show_findings(result)
    return 0 if result.ok else 1
