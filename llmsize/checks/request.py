"""The request of `check`. Flags, Python keywords and pyproject.toml share these names."""

import os
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import lcm
from typing import Annotated, Any

from llmsize.analysis.workload import WorkloadOptions
from llmsize.checks.globs import parse_excludes
from llmsize.checks.rules import parse_rules
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import quoted
from llmsize.hardware.devices import parse_gpu_memory
from llmsize.hardware.layout import LayoutOptions
from llmsize.hardware.machine import GpuNames, Machine, parse_machine
from llmsize.request import Option, Request, one_of, options_of, switch
from llmsize.serving.engines.table import EngineChoice, parse_engine
from llmsize.serving.launches.launch import Launch
from llmsize.serving.launches.option import LaunchOption
from llmsize.sources.documents import DocumentFile
from llmsize.sources.hf.registry import parse_model_type
from llmsize.sources.load import Source, load
from llmsize.sources.other_files import training_file_in
from llmsize.specs.model import Model
from llmsize.storage.choice import parse_quant
from llmsize.units import parse_bytes, parse_count, parse_positive


def _parse_selection(value: object) -> frozenset[str]:
    if not (codes := parse_rules(value)):
        raise ValueError("selects no rule; name some, or leave it out")
    return codes


def _parse_growth(value: object) -> float:
    """A percentage, as a share."""
    text = str(value).strip()
    number = text.removesuffix("%").strip()
    try:
        percent = 0 if number in ("0", "0.0") else parse_positive(number)
    except ValueError:
        raise ValueError(f"expected a percentage such as 5%, not {quoted(value)}") from None
    if 0 < percent < 1 and text == number:
        raise ValueError(f"{text} could be {text}% or {percent * 100:g}%; write which")
    return float(Fraction(str(percent)) / 100)


_LAUNCH = options_of(LaunchOption)["from_file"]


def _parse_launch(value: object) -> object:
    path = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
    # Unlike Path.is_file, this never raises.
    if os.path.isfile(path) and (kind := training_file_in(DocumentFile(path))):  # noqa: PTH113
        advice = "to hold a recipe to --gpu, give it without --from"
        raise ValueError(f"{path} is {kind.name}, and no launch; {advice}")
    return _LAUNCH.parse(value)


class _RuleOptions(Request):
    select: Annotated[
        frozenset[str],
        Option(
            _parse_selection,
            "CODES",
            "Run only these rules, by code, prefix or name, as in E,W201.",
            panel="Rules",
            repeats=True,
        ),
    ] = frozenset()
    ignore: Annotated[
        frozenset[str],
        Option(parse_rules, "CODES", "Leave out these rules.", panel="Rules", repeats=True),
    ] = frozenset()
    strict: Annotated[bool, switch("Fail on warnings too.", "Rules")] = False
    advice: Annotated[
        bool | None, switch("Give advice. Default: only for one named file.", "Rules")
    ] = None
    as_type: Annotated[
        str | None,
        Option(
            parse_model_type,
            "TYPE",
            "Read each unknown model_type as this one.",
            panel="Rules",
            flag="as",
        ),
    ] = None
    exclude: Annotated[
        tuple[str, ...],
        Option(
            parse_excludes,
            "GLOB",
            "Skip these files or folders, as in tests/**.",
            panel="Rules",
            repeats=True,
        ),
    ] = ()
    skip_others: Annotated[
        bool, switch("Pass over named files that are not models, as a hook must.", "Rules")
    ] = False


def _budget(
    parse: Callable[[Any], object], metavar: str, help: str, accepts: object = None
) -> Option:
    return Option(parse, metavar, help, panel="Budgets", accepts=accepts)


class _BudgetOptions(Request):
    max_params: Annotated[
        int | None, _budget(parse_count, "COUNT", "The most parameters, such as 8B.")
    ] = None
    max_active: Annotated[
        int | None, _budget(parse_count, "COUNT", "The most parameters that one token uses.")
    ] = None
    max_flops: Annotated[
        int | None, _budget(parse_count, "COUNT", "The most forward FLOPs a token, such as 20G.")
    ] = None
    max_kv_cache: Annotated[
        int | None,
        _budget(parse_bytes, "SIZE", "The most cache at --batch and --ctx, such as 16GiB."),
    ] = None
    gpu: Annotated[
        Machine | None,
        Option(
            parse_machine,
            "ID",
            "Each model, launch file and recipe must fit on this GPU, such as h100 or 2x3090.",
            panel="Budgets",
            repeats=True,
            accepts=GpuNames,
        ),
    ] = None
    gpu_memory: Annotated[
        int | None, _budget(parse_gpu_memory, "SIZE", "They must fit in this much on each GPU.")
    ] = None
    ram: Annotated[
        int | None, _budget(parse_gpu_memory, "SIZE", "They must fit in this much system memory.")
    ] = None
    offload: Annotated[
        str | None, _budget(one_of(["auto"]), "auto", "A model may be partly in system memory.")
    ] = None
    engine: Annotated[
        EngineChoice | None,
        _budget(
            parse_engine, "NAME", "What serves a model on --gpu: vllm, sglang, llama.cpp or mlx."
        ),
    ] = None
    quant: Annotated[
        str | None,
        _budget(parse_quant, "NAME", "The weights' format on --gpu, such as fp8 or Q4_K_M."),
    ] = None
    baseline: Annotated[
        Model | None,
        _budget(load, "MODEL", "Show how each figure differs from this model's.", Source),
    ] = None
    max_growth: Annotated[
        float | None,
        _budget(
            _parse_growth, "PERCENT", "The most that a figure may grow from --baseline, such as 5%."
        ),
    ] = None


class CheckRequest(
    LayoutOptions, WorkloadOptions, LaunchOption, _BudgetOptions, CacheDtypeOptions, _RuleOptions
):
    from_file: Annotated[Launch | None, replace(_LAUNCH, parse=_parse_launch)] = None

    @property
    def has_gpu(self) -> bool:
        return bool(self.gpu or self.gpu_memory)

    @property
    def _total_gpus(self) -> int:
        if self.num_gpus or self.dp:
            return super()._total_gpus
        # Only divisibility is asked about, so `ep` may bring the GPUs that it needs.
        return lcm(self.tp, self.ep or 1) * self.pp
