"""The request of `train`, and the recipe that it describes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, get_args

from llmsize.analysis.workload import TrainingTokens, WorkloadOptions
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import Price
from llmsize.hardware.layout import LayoutOptions
from llmsize.hardware.machine import GpuOptions
from llmsize.request import ExplainOption, Option, one_of, switch
from llmsize.specs.model import Model
from llmsize.storage.choice import parse_quant
from llmsize.training.recipe import AttentionKernel, Optimizer, Precision, Recipe, framework_named
from llmsize.units import parse_share, parse_size

ALL_LINEAR = "all-linear"

# What transformers' Trainer builds for these values of `optim`. Unfused on a GPU, AdamW is foreach.
_TRAINER_OPTIMIZERS: Mapping[str, Optimizer] = {
    "adamw_torch_fused": "adamw",
    "adamw_torch": "adamw-foreach",
    "adamw_bnb_8bit": "adamw8bit",
    "adamw_8bit": "adamw8bit",
    "paged_adamw_8bit": "adamw8bit",
}
_OPTIMIZERS = {name: name for name in get_args(Optimizer)} | dict(_TRAINER_OPTIMIZERS)


def _parse_targets(value: object) -> tuple[str, ...]:
    """Empty for all-linear."""
    typed = value if isinstance(value, list | tuple) else [value]
    names = tuple(name for text in typed for name in str(text).replace(",", " ").split())
    if not names or (ALL_LINEAR in names and len(names) > 1):
        raise ValueError(
            f"expected {ALL_LINEAR}, or names such as q_proj,v_proj, not {quoted(value)}"
        )
    return () if names == (ALL_LINEAR,) else names


def _parse_zero(value: object) -> int:
    return int(one_of("0123")(value))


def _parse_training_quant(value: object) -> str:
    if (name := parse_quant(value)) not in ("nf4", "none"):
        raise ValueError(f"training on {name} weights is not modelled; use nf4 or none")
    return name


def _method(parse: Callable[[object], object], metavar: str, help: str) -> Option:
    return Option(parse, metavar, help, panel="Training")


class TrainRequest(ExplainOption, LayoutOptions, GpuOptions, WorkloadOptions):
    batch: Annotated[
        int,
        Option(
            parse_size, "N", "Sequences in a micro-batch, on each data-parallel GPU. Default: 1."
        ),
    ] = 1
    lora: Annotated[
        int | None, _method(parse_size, "RANK", "Train LoRA adapters, and freeze the rest.")
    ] = None
    lora_targets: Annotated[
        tuple[str, ...],
        Option(
            _parse_targets,
            "NAMES",
            "all-linear (default), or such as q_proj,v_proj.",
            panel="Training",
            accepts=Sequence[str],
        ),
    ] = ()
    quant: Annotated[
        str | None,
        Option(
            _parse_training_quant,
            "NAME",
            "nf4, with --lora, is QLoRA.",
            panel="Training",
            aliases=("quantization",),
        ),
    ] = None
    precision: Annotated[
        Precision,
        _method(
            one_of(get_args(Precision)),
            "NAME",
            "mixed (default): 16-bit with fp32 master weights. bf16: 16-bit throughout. "
            "amp: fp32 weights under autocast.",
        ),
    ] = "mixed"
    optimizer: Annotated[
        str,
        _method(
            one_of(_OPTIMIZERS),
            "NAME",
            "adamw (default; fused), adamw-foreach, adamw8bit, sgd or muon; or transformers' "
            "name for one, such as adamw_torch.",
        ),
    ] = "adamw"
    checkpointing: Annotated[
        bool, switch("Recompute each layer's activations in backward.", "Training")
    ] = False
    fused_loss: Annotated[
        bool, switch("A loss that never holds all the logits, as Liger's.", "Training")
    ] = False
    attention_kernel: Annotated[
        AttentionKernel,
        _method(one_of(get_args(AttentionKernel)), "NAME", "flash (default) or eager."),
    ] = "flash"
    grad_accum: Annotated[
        int | None,
        _method(parse_size, "N", "Micro-batches of --batch in a step. Default: 1, or --pp."),
    ] = None
    zero: Annotated[
        int,
        Option(
            _parse_zero,
            "0..3",
            "Shard over data-parallel GPUs: 1 optimizer state, 2 gradients too, "
            "3 weights too (FSDP). Default: 0.",
            panel="GPUs",
        ),
    ] = 0
    tokens: TrainingTokens = None
    mfu: Annotated[
        float | None,
        Option(
            parse_share,
            "SHARE",
            "The share of peak FLOPs reached, with --tokens. Default: 40%.",
            panel="GPUs",
        ),
    ] = None
    price: Price = None

    @property
    def cards(self) -> int | None:
        """How many GPUs `--gpu` gives. One alone says only what kind they are."""
        count = len(self.gpu.gpus) if self.gpu else 0
        return count if count > 1 else None

    @property
    def _total_gpus(self) -> int:
        asked = super()._total_gpus
        if not (cards := self.cards):
            return asked
        if (self.num_gpus or self.dp) and asked != cards:
            flag = "--num-gpus" if self.num_gpus else "--tp x --pp x --dp"
            raise LlmsizeError(
                f"--gpu gives {cards} GPUs, and {flag} is {asked:,}; make them agree, or give "
                "--gpu just one"
            )
        if cards % (replica := self.tp * self.pp):
            raise LlmsizeError(
                f"--gpu gives {cards} GPUs, which is no multiple of --tp x --pp, {replica:,}"
            )
        return cards

    def recipe(self, model: Model) -> Recipe:
        if "lora_targets" in self.given and not self.lora:
            raise LlmsizeError("--lora-targets needs a rank; add --lora 16")
        if self.quant == "nf4" and not self.lora:
            raise LlmsizeError("--quant: nf4 weights are frozen; add --lora 16 to train adapters")
        (batch, ctx), layout = self.workload(model), self.layout
        stays_nf4 = not self.quant and bool(self.lora) and shipped_formats(model) == {"nf4"}
        return Recipe(
            framework=framework_named("transformers"),
            batch=batch,
            ctx=ctx,
            precision=self.precision,
            optimizer=_OPTIMIZERS[self.optimizer],
            trainer_optimizer=self.optimizer if self.optimizer in _TRAINER_OPTIMIZERS else None,
            checkpointing=self.checkpointing,
            fused_loss=self.fused_loss,
            attention_kernel=self.attention_kernel,
            grad_accum=self.grad_accum or layout.pp,
            lora=self.lora,
            lora_targets=self.lora_targets,
            nf4=self.quant == "nf4" or stays_nf4,
            zero=self.zero if layout.dp > 1 else 0,
            layout=layout,
        )

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self.zero and self.layout.dp == 1:
            yield "--zero shards over data-parallel GPUs, and there is only one; raise --num-gpus"
        if self.grad_accum and self.grad_accum < self.pp:
            yield f"--grad-accum is below --pp, so some of the {self.pp} stages always idle"


def shipped_formats(model: Model) -> set[str]:
    """The quantized formats in the model's checkpoint."""
    formats: set[str] = {scheme.format for scheme in model.as_shipped().settings.quantization}
    if model.origin.file_bytes:
        formats.add("gguf")
    return formats - {"none"}
