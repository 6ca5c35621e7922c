"""The operations that every part is built from, and what autograd holds for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from llmsize.inventory.records import Component
from llmsize.inventory.roles import Role
from llmsize.specs.model import NormKind, Settings
from llmsize.training.modules import Module
from llmsize.training.recipe import HALF, SINGLE, Recipe

Lean = Literal["low", "central", "high"]
"""Which end of the range is being worked out, where implementations differ."""


class Op(NamedTuple):
    """Bytes, for one micro-batch."""

    saved: float = 0
    """Kept from its forward until its backward."""
    scratch: float = 0
    """Held only while its backward runs."""
    gradient: float = 0
    """Of its own weights, which its backward leaves behind."""


@dataclass(frozen=True)
class Tape:
    """Records the operations of one part, on one GPU."""

    recipe: Recipe
    settings: Settings
    lean: Lean
    modules: Sequence[Module]

    def unsure(self, central: float, *, low: float, high: float) -> float:
        return {"low": low, "central": central, "high": high}[self.lean]

    def find(self, *roles: Role, of: Component | None = None) -> list[Module]:
        """The modules that hold weights with any of these roles."""
        return [
            module
            for module in self.modules
            if of in (None, module.first.component) and any(w.role in roles for w in module.weights)
        ]

    def op(self, saved: float = 0, scratch: float = 0) -> Op:
        """From bytes for each token."""
        return Op(saved * self.recipe.tokens, scratch * self.recipe.tokens)

    def norm(self, width: float, kind: NormKind = "rms", input_bytes: float = HALF) -> Op:
        """Hand-written norms keep their input in fp32, and for a scale that learns, its factor."""
        learns = not self.recipe.lora
        by_hand = (2 + learns) * SINGLE
        each = {
            "rms": SINGLE + learns * input_bytes,
            "centered_rms": SINGLE + learns * SINGLE,
            "layer": input_bytes,
            "layer_no_bias": self.unsure(by_hand, low=input_bytes, high=by_hand),
            "plain": SINGLE,
        }[kind]
        return self.op(each * width, 3 * SINGLE * width)

    def project(
        self, modules: Sequence[Module], *, rows: float = 1, input_kept: bool = False
    ) -> Iterator[Op]:
        """Modules that read one 16-bit input, of which a token has `rows` rows."""
        for module in modules:
            yield self._product(module, rows, keeps_input=not input_kept)
            input_kept = input_kept or self._needs_input(module)

    def project_stream(self, modules: Sequence[Module]) -> Iterator[Op]:
        """Modules that read the hidden state. If it is fp32, each makes its own 16-bit copy."""
        if self.recipe.precision == "amp":
            return (self._product(module, 1, keeps_input=True) for module in modules)
        return self.project(modules)

    def _needs_input(self, module: Module) -> bool:
        return not self.recipe.lora or module.is_merged

    def _product(self, module: Module, rows: float, *, keeps_input: bool) -> Op:
        recipe, weight_bytes = self.recipe, HALF * module.elements
        saved = HALF * module.inputs * (keeps_input and self._needs_input(module))
        scratch = HALF * (module.inputs + module.outputs)
        if module.rank and not module.is_merged:
            # An adapter copies its input: to fp32, and under autocast back to 16 bits.
            size = SINGLE if recipe.precision == "bf16" else HALF
            saved += size * (module.inputs + module.rank)
            scratch = max(SINGLE * module.inputs, (HALF + 2 * size) * module.outputs)
        is_dequantized = recipe.nf4 and module.first.component != "head"
        is_cast = recipe.precision == "amp" and not is_dequantized
        trained = module.adapter_parameters if recipe.lora else module.elements
        # A 16-bit gradient on its way to an fp32 weight or an adapter, or the unpacked matrix.
        has_copy = is_dequantized or (is_cast and not recipe.lora) or module.is_merged
        tokens = self.op(saved * rows, scratch * rows)
        return Op(
            tokens.saved + weight_bytes * (is_cast or module.is_merged),
            tokens.scratch + weight_bytes * has_copy,
            trained * recipe.gradient_bytes,
        )
