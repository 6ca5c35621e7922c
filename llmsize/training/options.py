"""The options of `train`, in the groups that --help shows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, get_args

from llmsize.dtypes import canonical_dtype
from llmsize.errors import quoted
from llmsize.hardware.devices import Price
from llmsize.request import Option, Request, one_of, switch
from llmsize.storage.choice import parse_quant
from llmsize.training.frameworks import FRAMEWORK_NAMES, AdapterDtype, AttentionKernel, Precision
from llmsize.training.optimizers import parse_optimizer
from llmsize.training.recipe import (
    ComputeDtype,
    Method,
    Offloaded,
    Recompute,
    RecurrentKernel,
    ReferenceModel,
)
from llmsize.units import parse_count, parse_positive, parse_share, parse_size, parse_tokens

ALL_LINEAR = "all-linear"


def _words(value: object) -> tuple[str, ...]:
    typed = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return tuple(word for text in typed for word in str(text).replace(",", " ").split())


def _parse_targets(value: object) -> tuple[str, ...]:
    """Empty for all-linear."""
    names = _words(value)
    if not names or (ALL_LINEAR in names and len(names) > 1):
        raise ValueError(
            f"expected {ALL_LINEAR}, or names such as q_proj,v_proj, not {quoted(value)}"
        )
    return () if names == (ALL_LINEAR,) else names


def _parse_offload(value: object) -> frozenset[str]:
    return frozenset(map(one_of((*get_args(Offloaded), "none")), _words(value))) - {"none"}


def _parse_stage_layers(value: object) -> tuple[int, ...]:
    return tuple(parse_size(word, minimum=0) for word in _words(value))


def _parse_zero(value: object) -> int:
    return int(one_of("0123")(value))


def _parse_quant(value: object) -> str:
    name = "int8" if str(value).strip().lower() == "bnb-int8" else parse_quant(value)
    if name not in ("nf4", "int8", "none"):
        raise ValueError(f"training on {name} weights is not modelled; use nf4, int8 or none")
    return name


def _parse_dropout(value: object) -> float:
    return 0 if set(str(value).strip()) in ({"0"}, {"0", "."}) else parse_share(value)


def _parse_bucket(value: object) -> int | str:
    return "auto" if str(value).strip().lower() == "auto" else parse_size(value, minimum=0)


def _dtype_among(choices: object) -> Callable[[object], str]:
    return lambda value: one_of(get_args(choices))(canonical_dtype(value))


def _choice(choices: object, help: str, panel: str) -> Option:
    return Option(one_of(get_args(choices)), "NAME", help, panel)


def _names(parse: Callable[[object], object], help: str, panel: str) -> Option:
    return Option(parse, "NAMES", help, panel, accepts=Sequence[str])


class StepOptions(Request):
    framework: Annotated[
        str,
        Option(
            one_of(FRAMEWORK_NAMES),
            "NAME",
            "What trains it: transformers (default), deepspeed, megatron, torchtitan, nanotron "
            "or torchtune.",
            "Training",
        ),
    ] = "transformers"
    grad_accum: Annotated[
        int | None,
        Option(parse_size, "N", "Micro-batches in a step. Default: 1, or --pp.", "Training"),
    ] = None
    global_batch: Annotated[
        int | None,
        Option(
            parse_size,
            "N",
            "Sequences in a step over all GPUs, in place of --grad-accum.",
            "Training",
            stands_for="grad_accum",
        ),
    ] = None
    precision: Annotated[
        Precision | None,
        _choice(
            Precision,
            "mixed (default): 16-bit with fp32 master weights. bf16: 16-bit throughout, as in "
            "torchtune. amp: fp32 weights under autocast.",
            "Training",
        ),
    ] = None
    compute_dtype: Annotated[
        ComputeDtype,
        Option(
            _dtype_among(ComputeDtype),
            "NAME",
            "The format of the layers' matrix products: bf16 (default), fp8 or fp4.",
            "Training",
        ),
    ] = "bf16"
    optimizer: Annotated[
        str,
        Option(
            parse_optimizer,
            "NAME",
            "adamw (default; fused), adamw8bit, adamw4bit, sgd, muon...; or transformers' name "
            "for one, such as paged_adamw_8bit.",
            "Training",
        ),
    ] = "adamw"


class SavingOptions(Request):
    checkpointing: Annotated[
        bool,
        switch("Recompute each layer's activations in backward.", "Saving memory", "recompute"),
    ] = False
    recompute: Annotated[
        Recompute | None,
        _choice(
            Recompute,
            "What backward computes again: none (default), selective, or full, which is "
            "--checkpointing.",
            "Saving memory",
        ),
    ] = None
    fused_loss: Annotated[
        bool, switch("A loss that never holds all the logits, as Liger's.", "Saving memory")
    ] = False
    loss_chunk: Annotated[
        int | None,
        Option(
            parse_tokens,
            "TOKENS",
            "A loss that takes this many tokens at a time, as TRL's 256.",
            "Saving memory",
        ),
    ] = None
    offload: Annotated[
        frozenset[Offloaded],
        Option(
            _parse_offload,
            "WHAT",
            "Keep any of optimizer,weights,activations in system memory.",
            "Saving memory",
            repeats=True,
        ),
    ] = frozenset()
    optimizer_in_backward: Annotated[
        bool, switch("Step each parameter as its gradient is made.", "Saving memory")
    ] = False
    attention_kernel: Annotated[
        AttentionKernel | None,
        _choice(
            AttentionKernel,
            "flash (torch's SDPA), flash-attn or eager. Default: the framework's.",
            "Saving memory",
        ),
    ] = None
    kernels: Annotated[
        Literal["fused", "plain"] | None,
        _choice(
            Literal["fused", "plain"],
            "For norms and SwiGLU: fused, as by Liger or torch.compile, or plain. Default: the "
            "framework's.",
            "Saving memory",
        ),
    ] = None
    recurrent_kernel: Annotated[
        RecurrentKernel,
        _choice(
            RecurrentKernel,
            "For Mamba and DeltaNet: fused (default), or transformers' fallback, torch.",
            "Saving memory",
        ),
    ] = "fused"


class AdapterOptions(Request):
    lora: Annotated[
        int | None,
        Option(
            parse_size, "RANK", "Train LoRA adapters of this rank, and freeze the rest.", "LoRA"
        ),
    ] = None
    lora_targets: Annotated[
        tuple[str, ...],
        _names(
            _parse_targets,
            "The modules to adapt: all-linear (default), or names such as q_proj,v_proj.",
            "LoRA",
        ),
    ] = ()
    modules_to_save: Annotated[
        tuple[str, ...],
        _names(_words, "Also train a whole copy of these, such as embed_tokens,lm_head.", "LoRA"),
    ] = ()
    lora_dropout: Annotated[
        float,
        Option(
            _parse_dropout,
            "SHARE",
            "The adapters' dropout. Any above 0 keeps a mask for backward. Default: 0.",
            "LoRA",
        ),
    ] = 0
    adapter_dtype: Annotated[
        AdapterDtype | None,
        Option(
            _dtype_among(AdapterDtype),
            "NAME",
            "The format of all that is trained: fp32 or bf16. Default: the framework's.",
            "LoRA",
        ),
    ] = None
    quant: Annotated[
        str | None,
        Option(
            _parse_quant,
            "NAME",
            "Quantize the weights that --lora freezes: nf4, which is QLoRA, or int8.",
            "LoRA",
            aliases=("quantization",),
        ),
    ] = None
    quantize_experts: Annotated[
        bool, switch("Quantize routed experts too, which transformers 5 does not.", "LoRA")
    ] = False
    no_double_quant: Annotated[bool, switch("Keep nf4's scales in fp32.", "LoRA")] = False


class MethodOptions(Request):
    method: Annotated[
        Method,
        _choice(
            Method,
            "sft (default; also pre-training), dpo or grpo. For dpo, --batch is pairs.",
            "DPO and GRPO",
        ),
    ] = "sft"
    reference_model: Annotated[
        ReferenceModel | None,
        _choice(
            ReferenceModel,
            "copy (a frozen one), shared (the model with its adapters off) or none. Default: as "
            "in TRL.",
            "DPO and GRPO",
        ),
    ] = None
    output: Annotated[
        int | None,
        Option(
            parse_tokens,
            "TOKENS",
            "How many of the --ctx tokens GRPO generates. Default: half.",
            "DPO and GRPO",
        ),
    ] = None
    colocate_vllm: Annotated[
        float | None,
        Option(
            parse_share,
            "SHARE",
            "GRPO generates with vLLM, in this share of each GPU. TRL's default is 0.3.",
            "DPO and GRPO",
        ),
    ] = None
    vllm_server: Annotated[
        bool, switch("GRPO generates with vLLM, on other GPUs.", "DPO and GRPO")
    ] = False


class ParallelOptions(Request):
    zero: Annotated[
        int | None,
        Option(
            _parse_zero,
            "0..3",
            "Shard over data-parallel GPUs: 1 optimizer state, 2 gradients too, 3 weights too "
            "(FSDP). Default: 0, or 3 in torchtitan and torchtune.",
            "GPUs",
        ),
    ] = None
    cp: Annotated[
        int, Option(parse_size, "N", "Context parallelism: GPUs that share a sequence.", "GPUs")
    ] = 1
    etp: Annotated[
        int | None,
        Option(
            parse_size,
            "N",
            "Cut each expert over this many GPUs. Default: TP in Megatron, else TP / EP.",
            "GPUs",
        ),
    ] = None
    vp: Annotated[int, Option(parse_size, "N", "Virtual pipeline stages on each GPU.", "GPUs")] = 1
    stage_layers: Annotated[
        tuple[int, ...],
        Option(
            _parse_stage_layers,
            "N,N...",
            "The layers in each stage, or each virtual one, such as 7,9,9,7.",
            "GPUs",
            accepts=str | Sequence[int],
        ),
    ] = ()
    no_sequence_parallel: Annotated[
        bool, switch("Keep the whole residual stream on each GPU of --tp.", "GPUs")
    ] = False
    search: Annotated[
        bool,
        switch("Rank the layouts that fit. It needs --gpu, --num-gpus and --global-batch."),
    ] = False


def _elements(help: str) -> Option:
    return Option(partial(parse_size, minimum=0), "N", help, "FSDP and DeepSpeed")


class ShardingOptions(Request):
    dp_shard: Annotated[
        int | None,
        Option(
            parse_size,
            "N",
            "Shard each copy over only this many GPUs (HSDP).",
            "FSDP and DeepSpeed",
        ),
    ] = None
    no_reshard_after_forward: Annotated[
        bool, switch("FSDP keeps gathered weights until backward.", "FSDP and DeepSpeed")
    ] = False
    no_sync: Annotated[
        bool,
        switch(
            "FSDP keeps whole gradients between micro-batches, as under Trainer.",
            "FSDP and DeepSpeed",
        ),
    ] = False
    sync_each_batch: Annotated[
        bool, switch("As in Trainer: it overrules --no-sync.", "FSDP and DeepSpeed")
    ] = False
    reduce_bucket_size: Annotated[
        int | Literal["auto"] | None,
        Option(
            _parse_bucket,
            "N",
            "As in DeepSpeed, or auto. Default: 5e8.",
            "FSDP and DeepSpeed",
            accepts=float | str,
        ),
    ] = None
    overlap_comm: Annotated[
        bool | None,
        switch("As in DeepSpeed: a second bucket. Default: under ZeRO 3.", "FSDP and DeepSpeed"),
    ] = None
    stage3_max_live_parameters: Annotated[
        int | None, _elements("As in DeepSpeed. Default: 1e9.")
    ] = None
    sub_group_size: Annotated[int | None, _elements("As in DeepSpeed. Default: 1e9.")] = None


_TIME = "Time and cost"


class TimeOptions(Request):
    tokens: Annotated[
        int | None, Option(parse_count, "COUNT", "Tokens to train on, such as 2T.", _TIME)
    ] = None
    mfu: Annotated[
        float | None,
        Option(
            parse_share,
            "SHARE",
            "The share of peak FLOPs that the run reaches. Default: estimated.",
            _TIME,
        ),
    ] = None
    tokens_per_s: Annotated[
        float | None,
        Option(parse_positive, "RATE", "A measured rate for one GPU, which gives MFU.", _TIME),
    ] = None
    price: Price = None
