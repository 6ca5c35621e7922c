"""How a model is to be trained: the settings of `train`, read and checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from llmsize.analysis.workload import workload
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.gpus import GpuOptions
from llmsize.hardware.layout import Layout, LayoutOptions, read_layout
from llmsize.options import Quantity, one_of, option, optional
from llmsize.specs.model import Model
from llmsize.storage.choice import parse_quant
from llmsize.units import parse_size

Precision = Literal["bf16", "amp", "mixed"]
Optimizer = Literal["adamw", "adamw-foreach", "adamw8bit", "sgd", "muon"]
Kernel = Literal["flash", "eager"]

ALL_LINEAR = "all-linear"
HALF, SINGLE = 2, 4
"""Bytes in a 16-bit and in a 32-bit number."""

# What transformers' Trainer builds for these values of `optim`. Unfused on a GPU, AdamW is foreach.
_TRAINER_OPTIMIZERS: Mapping[str, Optimizer] = {
    "adamw_torch_fused": "adamw",
    "adamw_torch": "adamw-foreach",
    "adamw_bnb_8bit": "adamw8bit",
    "adamw_8bit": "adamw8bit",
    "paged_adamw_8bit": "adamw8bit",
}
_OPTIMIZERS = {name: name for name in get_args(Optimizer)} | dict(_TRAINER_OPTIMIZERS)


class TrainOptions(LayoutOptions, GpuOptions, total=False):
    batch: Quantity
    ctx: Quantity
    precision: str
    optimizer: str
    checkpointing: bool
    fused_loss: bool
    attention_kernel: str
    grad_accum: Quantity
    lora: Quantity
    lora_targets: str | Sequence[str]
    quant: str
    zero: Quantity
    tokens: Quantity
    mfu: Quantity
    price: Quantity
    explain: bool


@dataclass(frozen=True, kw_only=True)
class Recipe:
    batch: int
    """Sequences in one micro-batch."""
    ctx: int
    precision: Precision
    optimizer: Optimizer
    trainer_optimizer: str | None
    """transformers' name for it, where that was given."""
    checkpointing: bool
    fused_loss: bool
    attention_kernel: Kernel
    grad_accum: int
    lora: int | None
    lora_targets: tuple[str, ...]
    """Empty for all-linear."""
    nf4: bool
    zero: int
    """0 where there is nothing to shard over."""
    layout: Layout

    @property
    def tokens(self) -> int:
        """In one micro-batch."""
        return self.batch * self.ctx

    @property
    def dtype(self) -> str:
        """Of the weights that are not quantized, as the model is loaded."""
        return "fp32" if self.precision == "amp" else "bf16"

    @property
    def exempts_embeddings(self) -> bool:
        """Trainer keeps 32-bit moments for an embedding that its 8-bit optimizers train."""
        return self.optimizer == "adamw8bit" and bool(self.trainer_optimizer) and not self.lora

    @property
    def stream_bytes(self) -> int:
        """For an element of the hidden state, or of a weight that is not quantized."""
        return SINGLE if self.precision == "amp" else HALF

    @property
    def gradient_bytes(self) -> int:
        """For an element of a gradient, as backward makes it. PEFT keeps adapters in fp32."""
        return SINGLE if self.lora else self.stream_bytes

    @property
    def keeps_gradients(self) -> bool:
        """Whether the gradients are already there when a backward pass starts.

        Data parallelism and master weights keep them in flat buffers; FSDP alone frees them.
        """
        has_masters = self.precision == "mixed" and not self.lora
        return self.grad_accum > 1 or (self.zero < 3 and (has_masters or self.layout.dp > 1))


def read_recipe(model: Model, options: TrainOptions) -> Recipe:
    batch, ctx, _ = workload(model, options.get("batch", 1), options.get("ctx"))
    layout = read_layout(options)
    lora = optional("lora", parse_size, options.get("lora"))
    if "lora_targets" in options and not lora:
        raise LlmsizeError("--lora-targets needs a rank; add --lora 16")
    zero = option("zero", one_of("0123"), options.get("zero", 0))
    optimizer = option("optimizer", one_of(_OPTIMIZERS), options.get("optimizer", "adamw"))
    precision, kernel = options.get("precision", "mixed"), options.get("attention_kernel", "flash")
    return Recipe(
        batch=batch,
        ctx=ctx,
        precision=option("precision", one_of(get_args(Precision)), precision),
        optimizer=_OPTIMIZERS[optimizer],
        trainer_optimizer=optimizer if optimizer in _TRAINER_OPTIMIZERS else None,
        checkpointing=bool(options.get("checkpointing")),
        fused_loss=bool(options.get("fused_loss")),
        attention_kernel=option("attention_kernel", one_of(get_args(Kernel)), kernel),
        grad_accum=option("grad_accum", parse_size, options.get("grad_accum", layout.pp)),
        lora=lora,
        lora_targets=option("lora_targets", _targets, options.get("lora_targets", ALL_LINEAR)),
        nf4=_is_nf4(model, options.get("quant"), lora),
        zero=int(zero) if layout.dp > 1 else 0,
        layout=layout,
    )


def recipe_warnings(model: Model, recipe: Recipe, options: TrainOptions) -> Iterator[str]:
    """Settings that do not do what they seem to."""
    yield from workload(model, recipe.batch, recipe.ctx).warnings
    if recipe.layout.dp == 1 and int(options.get("zero", 0)):
        yield "--zero shards over data-parallel GPUs, and there is only one; raise --num-gpus"
    if recipe.grad_accum < recipe.layout.pp:
        yield f"--grad-accum is below --pp, so some of the {recipe.layout.pp} stages always idle"
    if "quant" not in options and not recipe.nf4 and _shipped_formats(model):
        yield (
            f"{model.name} ships quantized, and is sized here with its weights unquantized; "
            "for QLoRA, give --lora 16 --quant nf4"
        )


def _targets(value: object) -> tuple[str, ...]:
    typed = value if isinstance(value, list | tuple) else [value]
    names = tuple(name for text in typed for name in str(text).replace(",", " ").split())
    if not names or (ALL_LINEAR in names and len(names) > 1):
        raise ValueError(
            f"expected {ALL_LINEAR}, or names such as q_proj,v_proj, not {quoted(value)}"
        )
    return () if names == (ALL_LINEAR,) else names


def _is_nf4(model: Model, quant: str | None, lora: int | None) -> bool:
    if (name := optional("quant", parse_quant, quant)) is None:
        return bool(lora) and _shipped_formats(model) == {"nf4"}
    if name not in ("nf4", "none"):
        raise LlmsizeError(f"--quant: training on {name} weights is not modelled; use nf4 or none")
    if name == "nf4" and not lora:
        raise LlmsizeError("--quant: nf4 weights are frozen; add --lora 16 to train adapters")
    return name == "nf4"


def _shipped_formats(model: Model) -> set[str]:
    formats: set[str] = {scheme.format for scheme in model.as_shipped().settings.quantization}
    return formats - {"none"} | ({"gguf"} if model.origin.file_bytes else set())
