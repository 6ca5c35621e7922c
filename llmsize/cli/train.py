from dataclasses import dataclass
from typing import Annotated, Any

from llmsize.cli.flags import Device, ModelSource, Parallelism, Price, Tokens, Workload, flag
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.render.train import train_report
from llmsize.training.train import train


def _method(name: str, metavar: str | None, help: str) -> Any:
    return flag(name, metavar=metavar, panel="Training", help=help)


@dataclass(frozen=True)
class MicroBatch(Workload):
    batch: Annotated[
        str | None,
        flag(
            "--batch",
            metavar="N",
            help="Sequences in a micro-batch, on each data-parallel GPU. Default: 1.",
        ),
    ] = None


@dataclass(frozen=True)
class Method:
    lora: Annotated[
        str | None, _method("--lora", "RANK", "Train LoRA adapters, and freeze the rest.")
    ] = None
    lora_targets: Annotated[
        str | None,
        _method("--lora-targets", "NAMES", "all-linear (default), or such as q_proj,v_proj."),
    ] = None
    quant: Annotated[
        str | None,
        flag(
            "--quant",
            "--quantization",
            metavar="NAME",
            panel="Training",
            help="nf4, with --lora, is QLoRA.",
        ),
    ] = None
    precision: Annotated[
        str | None,
        _method(
            "--precision",
            "NAME",
            "mixed (default): 16-bit with fp32 master weights. bf16: 16-bit throughout. "
            "amp: fp32 weights under autocast.",
        ),
    ] = None
    optimizer: Annotated[
        str | None,
        _method(
            "--optimizer",
            "NAME",
            "adamw (default; fused), adamw-foreach, adamw8bit, sgd or muon; or transformers' "
            "name for one, such as adamw_torch.",
        ),
    ] = None
    checkpointing: Annotated[
        bool, _method("--checkpointing", None, "Recompute each layer's activations in backward.")
    ] = False
    fused_loss: Annotated[
        bool, _method("--fused-loss", None, "A loss that never holds all the logits, as Liger's.")
    ] = False
    attention_kernel: Annotated[
        str | None, _method("--attention-kernel", "NAME", "flash (default) or eager.")
    ] = None
    grad_accum: Annotated[
        str | None,
        _method("--grad-accum", "N", "Micro-batches of --batch in a step. Default: 1, or --pp."),
    ] = None
    zero: Annotated[
        str | None,
        flag(
            "--zero",
            metavar="0..3",
            panel="GPUs",
            help="Shard over data-parallel GPUs: 1 optimizer state, 2 gradients too, "
            "3 weights too (FSDP). Default: 0.",
        ),
    ] = None


@dataclass(frozen=True)
class Run:
    tokens: Tokens = None
    mfu: Annotated[
        str | None,
        flag(
            "--mfu",
            metavar="SHARE",
            panel="GPUs",
            help="The share of peak FLOPs reached, with --tokens. Default: 40%.",
        ),
    ] = None
    price: Price = None


def command(
    source: ModelSource,
    workload: MicroBatch,
    method: Method,
    device: Device,
    parallelism: Parallelism,
    run: Run,
    output: ExplainedOutput,
) -> int:
    """What does training need?

    Example: llmsize train qwen3-14b --gpu 4090 --lora 16 --quant nf4 --checkpointing --ctx 2k

    Example: llmsize train llama3-8b --gpu h100 --num-gpus 64 --zero 3 --tokens 2T --price 2.5
    """
    settings = given(workload, method, device, parallelism, run)
    result = train(source.load(), **settings, explain=output.explain)
    output.show(result, train_report)
    return 1 if result.fits is False else 0
