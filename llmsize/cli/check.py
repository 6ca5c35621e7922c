from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import typer

from llmsize.checks.check import CheckResult, check
from llmsize.cli.flags import CacheDtypes, Parallelism, Workload, flag
from llmsize.cli.groups import given
from llmsize.cli.output import Output, complain, output_flag, write
from llmsize.render.annotations import to_annotations
from llmsize.render.check import check_report, check_table_report


def _rule_flag(name: str, text: str, metavar: str | None = None) -> Any:
    return flag(name, metavar=metavar, panel="Rules", help=text)


def _budget_flag(name: str, metavar: str, text: str) -> Any:
    return flag(name, metavar=metavar, panel="Budgets", help=text)


@dataclass(frozen=True)
class Rules:
    select: Annotated[
        list[str] | None,
        _rule_flag("--select", "Only these codes, prefixes or names, as in E,W201.", "CODES"),
    ] = None
    ignore: Annotated[list[str] | None, _rule_flag("--ignore", "Not these.", "CODES")] = None
    strict: Annotated[bool | None, _rule_flag("--strict", "Fail on warnings too.")] = None
    advice: Annotated[
        bool | None, _rule_flag("--advice", "Give advice. Default: only for one named file.")
    ] = None
    as_type: Annotated[
        str | None, _rule_flag("--as", "Read each unknown model_type as this one.", "TYPE")
    ] = None
    skip_others: Annotated[
        bool,
        _rule_flag("--skip-others", "Pass over named files that are not models, as a hook must."),
    ] = False


@dataclass(frozen=True)
class Budgets(CacheDtypes):
    max_params: Annotated[
        str | None, _budget_flag("--max-params", "COUNT", "Parameters, such as 8B.")
    ] = None
    max_active: Annotated[
        str | None, _budget_flag("--max-active", "COUNT", "Parameters that a token uses.")
    ] = None
    max_flops: Annotated[
        str | None, _budget_flag("--max-flops", "COUNT", "Forward FLOPs a token, such as 20G.")
    ] = None
    max_kv_cache: Annotated[
        str | None, _budget_flag("--max-kv-cache", "SIZE", "Cache at --batch and --ctx, as 16GiB.")
    ] = None
    gpu: Annotated[
        str | None, _budget_flag("--gpu", "ID", "Must fit on this, at --batch, --ctx and --tp.")
    ] = None
    gpu_memory: Annotated[
        str | None, _budget_flag("--gpu-memory", "SIZE", "Must fit in this much on each GPU.")
    ] = None
    engine: Annotated[
        str | None, _budget_flag("--engine", "NAME", "What serves it there, as in `fit`.")
    ] = None
    quant: Annotated[
        str | None, _budget_flag("--quant", "NAME", "The weights' format there, as in `fit`.")
    ] = None
    baseline: Annotated[
        str | None, _budget_flag("--baseline", "MODEL", "Show each figure's change from this.")
    ] = None
    max_growth: Annotated[
        str | None, _budget_flag("--max-growth", "PERCENT", "Growth from the baseline, as 5%.")
    ] = None


@dataclass(frozen=True)
class CheckOutput(Output):
    formats: ClassVar[tuple[str, ...]] = (*Output.formats, "github")

    format: Annotated[
        str, output_flag("--format", "table (default), json, markdown or github.", "NAME")
    ] = "table"

    def show_findings(self, result: CheckResult) -> None:
        if self.format == "github":
            for warning in result.warnings:
                complain("warning", warning)
            write(to_annotations(result))
        else:
            self.show(result, check_table_report if self.format == "markdown" else check_report)


def command(
    rules: Rules,
    budgets: Budgets,
    workload: Workload,
    parallelism: Parallelism,
    output: CheckOutput,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Specs, configs and folders, or - for standard input. Default: this folder.",
            show_default=False,
        ),
    ] = None,
) -> int:
    """Are these config files sound and within budget?

    Example: llmsize check . --max-params 8B --tp 8
    """
    result = check(*paths or (), **given(rules, budgets, workload, parallelism))
    output.show_findings(result)
    return 0 if result.ok else 1
