"""Flags that several commands share. Values stay text here: the Python functions read them."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from llmsize.cli.output import SWITCH, complain
from llmsize.options import optional
from llmsize.sources.load import load
from llmsize.sources.presets import preset_files
from llmsize.specs.model import Model
from llmsize.units import parse_size


def flag(*names: str, metavar: str | None = None, panel: str | None = None, help: str) -> Any:
    return typer.Option(
        *names, metavar=metavar or SWITCH, help=help, rich_help_panel=panel, show_default=False
    )


def _fold(group: object, theirs: str, ours: str, value: int | None) -> None:
    """Restate one of vLLM's flags as ours. Ours wins, so that a remedy can be added to a call."""
    if value and getattr(group, ours) is None:
        object.__setattr__(group, ours, str(value))
    elif value and getattr(group, ours) != str(value):
        used, unused = (name.replace("_", "-") for name in (ours, theirs))
        complain("warning", f"--{used} is used, and not --{unused}")
    object.__setattr__(group, theirs, None)


def complete_preset(incomplete: str) -> list[str]:
    return [name for name in preset_files() if name.startswith(incomplete)]


@dataclass(frozen=True)
class Reading:
    """How a model is read, whatever its source."""

    overrides: Annotated[
        list[str] | None,
        flag(
            "--set",
            metavar="PATH=VALUE",
            panel="Model",
            help="Change a spec field first, as in attention.kv_heads=32. Repeats.",
        ),
    ] = None
    as_type: Annotated[
        str | None,
        flag("--as", metavar="TYPE", panel="Model", help="Read an unknown model_type as this one."),
    ] = None

    def read(self, source: str | None) -> Model:
        return load(source, overrides=self.overrides or (), as_type=self.as_type)


@dataclass(frozen=True)
class ModelSource(Reading):
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL",
            help="A preset, YAML spec, config.json, folder, Hub id, .gguf file, or - for standard "
            "input. Default: $LLMSIZE_MODEL, else llama3-8b.",
            autocompletion=complete_preset,
            show_default=False,
        ),
    ] = None

    def load(self) -> Model:
        return self.read(self.model)


Batch = Annotated[str | None, flag("--batch", metavar="N", help="Sequences. Default: 1.")]
Ctx = Annotated[
    str | None,
    flag(
        "--ctx",
        metavar="TOKENS",
        help="Tokens a sequence; 8k is 8192. Default: 8k, or the model's context if shorter.",
    ),
]
Dtype = Annotated[
    str | None,
    flag("--dtype", metavar="NAME", help="fp32, bf16 or fp16. Default: as the model ships."),
]
Tokens = Annotated[
    str | None, flag("--tokens", metavar="COUNT", help="Tokens to train on, such as 15.6T.")
]


Word = Annotated[
    str, typer.Argument(help="List only those with this in their name.", show_default=False)
]


@dataclass(frozen=True)
class WeightFormats:
    dtype: Dtype = None
    quant: Annotated[
        str | None,
        flag(
            "--quant",
            "--quantization",
            metavar="NAME",
            help="fp8, fp8-block, int8, awq, gptq, nf4, mxfp4, nvfp4, or a GGUF mix: Q4_K_M...",
        ),
    ] = None


@dataclass(frozen=True)
class Workload:
    batch: Batch = None
    ctx: Ctx = None
    max_model_len: Annotated[
        str | None,
        flag("--max-model-len", metavar="N", help="vLLM's name for --ctx. Whole numbers only."),
    ] = None

    def __post_init__(self) -> None:
        # vLLM reads 32k as 32,000, so no suffix is taken.
        _fold(
            self, "max_model_len", "ctx", optional("max_model_len", parse_size, self.max_model_len)
        )


@dataclass(frozen=True)
class CacheDtypes:
    kv_dtype: Annotated[
        str | None,
        flag(
            "--kv-dtype",
            "--kv-cache-dtype",
            metavar="NAME",
            help="bf16, fp16, fp8, q8_0, q4_0... Default: 16 bits, or the engine's choice.",
        ),
    ] = None
    state_dtype: Annotated[
        str | None,
        flag(
            "--state-dtype",
            metavar="NAME",
            help="For recurrent and convolution state. Default: the config's, else fp32.",
        ),
    ] = None


def _degree(*names: str, help: str) -> Any:
    return flag(*names, metavar="N", panel="GPUs", help=help)


Tp = Annotated[str | None, _degree("--tp", "--tensor-parallel-size", help="Tensor parallelism.")]


@dataclass(frozen=True)
class Parallelism:
    tp: Tp = None
    pp: Annotated[
        str | None,
        _degree(
            "--pp", "--pipeline-parallel-size", help="Pipeline stages, or llama.cpp's layer split."
        ),
    ] = None
    ep: Annotated[
        str | None, _degree("--ep", help="Spread whole experts over this many of the same GPUs.")
    ] = None
    num_gpus: Annotated[
        str | None, _degree("--num-gpus", help="TP x PP x data-parallel. Default: TP x PP.")
    ] = None
    dp: Annotated[
        str | None,
        _degree("--dp", "--data-parallel-size", help="Replicas, in place of --num-gpus."),
    ] = None
    enable_expert_parallel: Annotated[
        bool | None,
        flag("--enable-expert-parallel", panel="GPUs", help="As in vLLM: --ep over TP x replicas."),
    ] = None

    def __post_init__(self) -> None:
        tp, pp, dp = (
            optional(name, parse_size, getattr(self, name)) for name in ("tp", "pp", "dp")
        )
        _fold(self, "dp", "num_gpus", dp and (tp or 1) * (pp or 1) * dp)
        total = optional("num_gpus", parse_size, self.num_gpus)
        in_stage = total // (pp or 1) if total else tp or 1
        _fold(
            self, "enable_expert_parallel", "ep", in_stage if self.enable_expert_parallel else None
        )


@dataclass(frozen=True)
class Device:
    gpu: Annotated[
        str | None,
        flag(
            "--gpu", metavar="ID", panel="GPUs", help="An id from `llmsize gpus`, or a YAML file."
        ),
    ] = None
    gpu_memory: Annotated[
        str | None,
        flag(
            "--gpu-memory", metavar="SIZE", panel="GPUs", help="Each GPU's memory, such as 24GiB."
        ),
    ] = None


Price = Annotated[
    str | None,
    flag("--price", metavar="COST", panel="GPUs", help="What one GPU costs for an hour."),
]
