"""Safetensors checkpoints: one dtype, and schemes that quantize some of the modules."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

from llmsize.errors import LlmsizeError, quoted, shortened
from llmsize.inventory.lower import lower, lower_mtp
from llmsize.inventory.records import Weight
from llmsize.inventory.roles import Role
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.specs.module_patterns import compiled, leaves_experts_out
from llmsize.specs.quantization import Scheme
from llmsize.storage.formats import Format, scheme_format, unquantized
from llmsize.storage.module_names import full_names, names_in_layer
from llmsize.storage.storage import Place, Storage, places_of
from llmsize.units import format_bytes

ALL_LINEAR = "Linear"

_QUANTIZED_COMPONENTS = ("attention", "recurrent", "mlp", "experts", "shared_experts")
# These give one value a head. They are too narrow for a group or a block, and tools skip them.
_NARROW_ROLES = (Role.BETA, Role.STEP, Role.INDEX_MIX, Role.HEAD_GATE)
# transformers 5 holds routed experts in one tensor, and gives bitsandbytes linear modules only.
_BITSANDBYTES_FORMATS = ("nf4", "bnb-int8")


class SchemeStorage(Storage):
    def __init__(self, model: Model, dtype: str, schemes: Sequence[Scheme]) -> None:
        super().__init__(model)
        for scheme in schemes:
            if scheme.format == "unknown":
                raise LlmsizeError(
                    f"is quantized with {quoted(scheme.method)} in a way that llmsize cannot size; "
                    "choose a format with --quant, or measure it with `weights --from-checkpoint`",
                    model.origin.label,
                )
        self.dtype, self.schemes = dtype, schemes
        self.is_shipped = tuple(schemes) == model.settings.quantization
        self._unquantized = unquantized(dtype)
        self._scheme_formats = [
            self._unquantized if one.format == "none" else scheme_format(one) for one in schemes
        ]
        names = (scheme_format(one).name for one in schemes if one.format != "none")
        self.label = " + ".join(dict.fromkeys(names)) or dtype
        counts = (part.experts for _, part in model.parts() if isinstance(part, Moe))
        self._experts = min(counts, default=0)
        patterns = (text for scheme in schemes for text in (*scheme.targets, *scheme.ignore))
        self._patterns = {text: self._compiled(text) for text in patterns if text != ALL_LINEAR}
        self.varies_by_layer = bool(self._patterns)

    def choose(self, weight: Weight, place: Place) -> Format:
        if weight.use == "elementwise":
            return self._unquantized
        names = self._names(weight, place) if self._patterns else []
        for scheme, stored_as in zip(self.schemes, self._scheme_formats, strict=True):
            if self._is_targeted(scheme, weight, names) and not self._any_matches(
                scheme.ignore, names
            ):
                return self._applied(stored_as, weight)
        return self._unquantized

    @cached_property
    def unquantized_experts_bytes(self) -> float:
        if not any(scheme.format in _BITSANDBYTES_FORMATS for scheme in self.schemes):
            return 0
        return sum(
            one._replace(format=self._unquantized).size_bytes - one.size_bytes
            for one in self.stored(lower(self.model))
            if one.weight.component == "experts" and one.format.name in _BITSANDBYTES_FORMATS
        )

    def warnings(self) -> Iterator[str]:
        if more := self.unquantized_experts_bytes:
            yield (
                f"the routed experts are priced in {self.label}, but transformers 5 leaves them in "
                f"{self.dtype}; loaded or saved by it, the model takes {format_bytes(more)} more"
            )
        yield from self._pattern_warnings()

    def _pattern_warnings(self) -> Iterator[str]:
        names = list(self._all_names()) if self._patterns else []
        partial = [text for text in self._patterns if leaves_experts_out(text, self._experts)]
        idle = [
            text
            for text in self._patterns
            if text not in partial and not self._any_matches([text], names)
        ]
        for patterns, problem in (
            (idle, "match no weight"),
            (partial, "name only some of the experts, and all are priced as the first is"),
        ):
            if patterns:
                listed = shortened(", ".join(patterns), 100)
                yield f"quantization patterns {problem}, so the size may be off: {listed}"

    def _applied(self, stored_as: Format, weight: Weight) -> Format:
        # `quantize_model` (mlx-lm's utils.py) passes over a matrix that its groups do not divide.
        if stored_as.name == "mlx" and weight.shape[-1] % (stored_as.group_size or 1):
            return self._unquantized
        return stored_as.for_further_rows() if weight.continues_stack else stored_as

    def _all_names(self) -> Iterator[str]:
        inventory, mtp = lower(self.model), lower_mtp(self.model)
        for weight in (*inventory.inputs, *inventory.outputs):
            yield from self._names(weight, Place())
        for group in (*inventory.groups, mtp) if mtp else inventory.groups:
            for piece in group.pieces:
                for place, weight in product(places_of(group, piece), piece.weights):
                    yield from self._names(weight, place)

    def _is_targeted(self, scheme: Scheme, weight: Weight, names: list[str]) -> bool:
        is_linear = weight.component in _QUANTIZED_COMPONENTS and weight.role not in _NARROW_ROLES
        if scheme.targets:
            # A regular expression is matched against linear modules only.
            usable = [
                t for t in scheme.targets if weight.use == "matmul" or not t.startswith("re:")
            ]
            return (is_linear and ALL_LINEAR in usable) or self._any_matches(usable, names)
        if scheme.format == "mxfp4" and self._experts:
            return weight.component == "experts"
        return is_linear or scheme.format == "mlx"

    def _any_matches(self, patterns: Sequence[str], names: list[str]) -> bool:
        known = (self._patterns[text] for text in patterns if text != ALL_LINEAR)
        return any(any(map(pattern.match, names)) for pattern in known)

    def _names(self, weight: Weight, place: Place) -> list[str]:
        if weight.use == "elementwise":
            return []
        mentioned = " ".join(self._patterns)
        inner = names_in_layer(weight, place.part_key, place.has_mlp, mentioned)
        return full_names(inner, place.layer, self.model.layers)

    def _compiled(self, pattern: str) -> re.Pattern[str]:
        try:
            return compiled(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            message = (
                f"quantization: {quoted(pattern)} is not a valid pattern ({error}); correct it"
            )
            raise LlmsizeError(message, self.model.origin.label) from None
