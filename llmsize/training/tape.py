"""Operations as autograd records them, and the norms and products that every part is made of.

The method is that of Korthikanti et al. (arXiv 2205.05198): list each operation's saved tensors.
Which tensors an operation saves is in torch's tools/autograd/derivatives.yaml.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from llmsize.inventory.records import Component, Piece
from llmsize.inventory.roles import Role
from llmsize.specs.model import NormKind, Settings
from llmsize.training.modules import Module, is_hidden_matrix
from llmsize.training.recipe import BF16, FP32, Adapters, Recipe

Bound = Literal["low", "central", "high"]
"""Which end of the range is being worked out, where implementations of one spec differ."""

_MASK_BYTES = 1


class Op(NamedTuple):
    """One operation, on one micro-batch."""

    saved_bytes: float = 0
    """Kept from its forward until its backward."""
    backward_bytes: float = 0
    """Temporaries, held only while its backward runs."""
    weight_grad_bytes: float = 0
    """Of its own weights, which its backward leaves behind."""
    forward_bytes: float = 0
    """Temporaries of its forward, where those can be larger than the loss's."""
    kind: Literal["product", "attention", "other"] = "other"
    output_bytes: float = 0
    """For a product or attention, which selective recomputation may keep."""
    score_bytes: float = 0
    """The part of `saved_bytes` that is eager attention's scores."""


def saved_bytes(ops: Iterable[Op]) -> float:
    return sum(op.saved_bytes for op in ops)


@dataclass(frozen=True)
class Tape:
    """Builds the operations of one piece, as one GPU holds it."""

    recipe: Recipe
    settings: Settings
    bound: Bound
    piece: Piece
    modules: Sequence[Module]

    @property
    def stream_width(self) -> float:
        """The elements of the residual stream that this GPU has, for each token."""
        return self.settings.hidden_size * self.recipe.stream_share

    def at_bound(self, *, low: float, central: float, high: float) -> float:
        return {"low": low, "central": central, "high": high}[self.bound]

    def find(self, *roles: Role, of: Component | None = None) -> list[Module]:
        """The modules that hold weights with any of these roles."""
        return [
            module
            for module in self.modules
            if of in (None, module.first.component) and any(w.role in roles for w in module.weights)
        ]

    def per_token(self, saved: float = 0, backward: float = 0, forward: float = 0) -> Op:
        """An operation, from its bytes for each token."""
        tokens = self.recipe.tokens
        return Op(saved * tokens, backward * tokens, forward_bytes=forward * tokens)

    def norm(self, width: float, kind: NormKind = "rms", input_bytes: float = BF16) -> Op:
        """A norm that is written out in Python upcasts its input to fp32, and saves that.

        If its scale is trained, the multiplication by the scale also saves the normalized input.
        """
        if self.recipe.fused_norm:
            input_bytes = min(input_bytes, self.recipe.hidden_element_bytes)
            return self.per_token(input_bytes * width, input_bytes * width)
        scale_is_trained = not self.recipe.lora
        match kind:
            case "rms":
                element_bytes = FP32 + (input_bytes if scale_is_trained else 0)
            case "centered_rms":  # Gemma's applies the scale before it casts back.
                element_bytes = FP32 + (FP32 if scale_is_trained else 0)
            case "layer":  # torch's own kernel saves its input as it is.
                element_bytes = input_bytes
            case "layer_no_bias":  # Cohere's is written out, and MPT's is torch's.
                written_out = 2 * FP32 + (FP32 if scale_is_trained else 0)
                element_bytes = input_bytes if self.bound == "low" else written_out
            case "plain":
                element_bytes = FP32
        return self.per_token(element_bytes * width, 3 * FP32 * width)

    def linears(
        self, modules: Sequence[Module], *, rows: float = 1, input_is_saved: bool = False
    ) -> Iterator[Op]:
        """Modules that read one 16-bit input, and so save it once. A token has `rows` rows."""
        for module in modules:
            yield self._linear(module, rows, input_is_saved)
            input_is_saved = input_is_saved or self._saves_input(module)

    def linears_on_hidden(self, modules: Sequence[Module]) -> Iterator[Op]:
        """Modules that read the hidden state. If it is fp32, autocast makes each its own copy."""
        if self.recipe.precision == "amp":
            return (self._linear(module, 1, input_is_saved=False) for module in modules)
        return self.linears(modules)

    def _saves_input(self, module: Module) -> bool:
        """The input itself, and not a copy that an adapter has made of it."""
        lora = self.recipe.lora
        if not lora or module.is_saved or module.adapts_parameter:
            return True
        return bool(module.rank) and lora.element_bytes == BF16 and not lora.has_dropout

    def _linear(self, module: Module, rows: float, input_is_saved: bool) -> Op:
        recipe, lora = self.recipe, self.recipe.lora
        inputs = module.inputs * self._saved_share(module)
        saved, backward = 0.0, BF16 * (module.inputs + module.outputs)
        if self._saves_input(module) and not input_is_saved:
            is_narrowed = is_hidden_matrix(module.first) and not lora
            saved = inputs * (recipe.compute_element_bytes if is_narrowed else BF16)
        if lora and module.rank and not module.adapts_parameter:
            saved += self._adapter_saved_bytes(module, lora, inputs)
            backward = max(
                (BF16 + self._adapter_compute_bytes(lora) + BF16) * module.inputs,
                (BF16 + 2 * self._adapter_compute_bytes(lora)) * module.outputs,
            )
        tokens = rows * recipe.tokens
        kept_copy_bytes, backward_copy_bytes = self._weight_copies(module)
        # A product that leads back into the residual stream is reduced and scattered.
        is_scattered = module.first.split and module.first.split.axis == 1 and not module.is_routed
        outputs = module.outputs * (recipe.stream_share if is_scattered else 1)
        return Op(
            saved * tokens + kept_copy_bytes,
            backward * tokens + backward_copy_bytes,
            self._weight_grad_bytes(module),
            kind="product",
            output_bytes=BF16 * outputs * tokens,
        )

    def _saved_share(self, module: Module) -> float:
        """Under sequence parallelism, an input that TP does not cut is saved by token instead."""
        split = module.first.split
        if module.is_routed or (split and split.axis == 1):
            return 1
        is_gathered = split and self.recipe.framework.saves_gathered_inputs
        return 1 if is_gathered else self.recipe.stream_share

    def _adapter_saved_bytes(self, module: Module, lora: Adapters, inputs: float) -> float:
        """For a token. PEFT's `lora.Linear` casts its input to the adapter's dtype."""
        compute_bytes = self._adapter_compute_bytes(lora)
        copy_bytes = 0 if self._saves_input(module) else compute_bytes * inputs
        mask_bytes = _MASK_BYTES * inputs if lora.has_dropout else 0
        return copy_bytes + mask_bytes + compute_bytes * module.rank

    def _adapter_compute_bytes(self, lora: Adapters) -> int:
        """Autocast takes an fp32 adapter's input back to 16 bits."""
        return lora.element_bytes if self.recipe.precision == "bf16" else BF16

    def _weight_copies(self, module: Module) -> tuple[float, float]:
        """The bytes of 16-bit copies of the weights: saved for backward, and made during it."""
        recipe, copy_bytes = self.recipe, BF16 * module.elements
        if module.adapts_parameter:
            return copy_bytes, copy_bytes
        frozen = recipe.frozen_format
        may_be_quantized = is_hidden_matrix(module.first) and not module.is_saved
        if frozen and may_be_quantized and (frozen.has_experts or not module.is_routed):
            return 0, copy_bytes  # Backward unpacks the matrix again.
        is_whole = not recipe.lora or module.is_saved
        if (recipe.whole_element_bytes if is_whole else recipe.hidden_element_bytes) == FP32:
            return copy_bytes, copy_bytes if is_whole else 0  # Autocast's, and its gradient.
        return 0, 0

    def _weight_grad_bytes(self, module: Module) -> float:
        lora = self.recipe.lora
        if lora and not module.is_saved:
            return module.adapter_parameters * lora.element_bytes
        return module.elements * self.recipe.whole_element_bytes
