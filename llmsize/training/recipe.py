"""How a model is trained: its settings, and the framework that runs them."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from llmsize.hardware.layout import Layout
from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER
from llmsize.specs.fields import Spec, Triple

Precision = Literal["bf16", "amp", "mixed"]
Optimizer = Literal["adamw", "adamw-foreach", "adamw8bit", "sgd", "muon"]
AttentionKernel = Literal["flash", "eager"]
RecurrentKernel = Literal["fused", "torch"]

BF16, FP32 = 2, 4
"""The bytes of one element."""


class LossBytes(Spec):
    forward: int
    saved: int
    backward: int


class Framework(Spec):
    """A row of presets/frameworks.yaml, which explains each field and gives its source."""

    loss_bytes_per_logit: LossBytes
    vocabulary_multiple: int
    context_gib: Triple
    collectives_gib: Triple
    fragmentation_share: Triple
    error: Triple
    model_parallel_error: Triple
    usual_mfu: Triple


@cache
def framework_named(name: str) -> Framework:
    return Framework.model_validate(read_document(DATA_FOLDER / "frameworks.yaml").data[name])


@dataclass(frozen=True, kw_only=True)
class Recipe:
    framework: Framework
    batch: int
    """Sequences in one micro-batch."""
    ctx: int
    precision: Precision
    optimizer: Optimizer
    trainer_optimizer: str | None
    """transformers' name for it, where that was given."""
    checkpointing: bool
    fused_loss: bool
    attention_kernel: AttentionKernel
    recurrent_kernel: RecurrentKernel = "fused"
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
    def has_master_weights(self) -> bool:
        """An fp32 copy for the optimizer, as in Micikevicius et al. (arXiv 1710.03740)."""
        return self.precision == "mixed" and not self.lora

    @property
    def keeps_embedding_moments_in_fp32(self) -> bool:
        """`Trainer.create_optimizer` exempts embeddings from bitsandbytes' 8-bit optimizers."""
        return self.optimizer == "adamw8bit" and bool(self.trainer_optimizer) and not self.lora

    @property
    def hidden_element_bytes(self) -> int:
        """For the residual stream, which is in the format of the unquantized weights."""
        return FP32 if self.precision == "amp" else BF16

    @property
    def grad_element_bytes(self) -> int:
        """For a gradient as backward makes it. PEFT keeps adapters in fp32."""
        return FP32 if self.lora else self.hidden_element_bytes

    @property
    def shards_gradients(self) -> bool:
        return self.zero >= 2

    @property
    def gradients_persist(self) -> bool:
        """Whether the gradients are already allocated when a backward pass starts.

        Data parallelism and master weights keep them in flat buffers. FSDP frees them after each
        step, as a single GPU does.
        """
        in_flat_buffers = self.zero < 3 and (self.has_master_weights or self.layout.dp > 1)
        return self.grad_accum > 1 or in_flat_buffers
