"""The type that `llama-quantize` gives each tensor in each mix, with no importance matrix.

The rules are those of llama.cpp's src/llama-quant.cpp (build 9222).
"""

from collections.abc import Iterator, Mapping

from llmsize.inventory.lower import lower
from llmsize.inventory.records import Weight
from llmsize.inventory.roles import Role
from llmsize.sources.gguf.tensor_types import TYPES_BY_NAME
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import Model
from llmsize.storage.formats import Format
from llmsize.storage.storage import Place, Storage

# Each mix, and the type of a tensor that no rule picks out.
MIXES: Mapping[str, str] = {
    "Q2_K": "Q2_K",
    "Q3_K_S": "Q3_K",
    "Q3_K_M": "Q3_K",
    "Q3_K_L": "Q3_K",
    "IQ4_XS": "IQ4_XS",
    "IQ4_NL": "IQ4_NL",
    "Q4_0": "Q4_0",
    "Q4_1": "Q4_1",
    "Q4_K_S": "Q4_K",
    "Q4_K_M": "Q4_K",
    "Q5_0": "Q5_0",
    "Q5_1": "Q5_1",
    "Q5_K_S": "Q5_K",
    "Q5_K_M": "Q5_K",
    "Q6_K": "Q6_K",
    "Q8_0": "Q8_0",
    "MXFP4_MOE": "Q8_0",
    "F16": "F16",
}
# For a row that is not a whole number of blocks.
_FALLBACKS = {
    "Q2_K": "Q4_0",
    "Q3_K": "Q4_0",
    "IQ4_XS": "IQ4_NL",
    "Q4_K": "Q5_0",
    "Q5_K": "Q5_1",
    "Q6_K": "Q8_0",
}
_EIGHT_EXPERT_OUTPUT_MIXES = ("Q2_K", "Q3_K_S", "Q3_K_M", "IQ4_XS", "IQ4_NL", "Q4_K_S", "Q4_K_M")
# llama.cpp knows its "70B" class by this depth.
_LARGE_MODEL_LAYERS = 80
_UNMEASURED_UNCERTAINTY = 0.03


class MixStorage(Storage):
    is_gguf = True
    dtype = "fp16"

    def __init__(self, model: Model, mix: str) -> None:
        super().__init__(model)
        self.label = mix
        parts = [part for _, part in model.parts()]
        attention = [part for part in parts if isinstance(part, Attention)]
        self._group_size = attention[0].heads // attention[0].kv_head_count if attention else 1
        self._eight_experts = any(isinstance(part, Moe) and part.experts == 8 for part in parts)
        # The rules for values count only the layers that have them.
        value_layers = sorted(
            layer
            for group in lower(model).groups
            if any(map(_holds_values, group.weights))
            for layer in group.layers
        )
        self._value_index = {layer: index for index, layer in enumerate(value_layers)}
        plain = all(
            isinstance(part, Attention | Mlp | Moe) and not part.extra_weights for part in parts
        )
        if not (plain and model.settings.norm in ("rms", "centered_rms")):
            self.uncertainty = _UNMEASURED_UNCERTAINTY

    def choose(self, weight: Weight, place: Place) -> Format:
        if (
            weight.use == "elementwise"
            or weight.component == "router"
            or weight.role is Role.POSITIONS
        ):
            name = "F32"
        elif self.label in ("F16", "Q8_0", "MXFP4_MOE"):
            is_mxfp4 = self.label == "MXFP4_MOE" and weight.component == "experts"
            name = "MXFP4" if is_mxfp4 else MIXES[self.label]
        else:
            name = self._upgrade(weight, place) or MIXES[self.label]
        while weight.shape[-1] % TYPES_BY_NAME[name].block_size:
            name = _FALLBACKS.get(name, "F16")
        return Format(name, TYPES_BY_NAME[name].bits)

    def notes(self) -> Iterator[str]:
        yield "GGUF sizes are llama-quantize's with no importance matrix, less the file's metadata."
        if self.uncertainty:
            yield "llama.cpp's rules are confirmed only for RMSNorm models with plain attention."
        if self.model.settings.extras and self.model.settings.extras.vision:
            yield "The vision tower is a separate mmproj file, and is left out."

    def _upgrade(self, weight: Weight, place: Place) -> str | None:
        if place.layer is None:
            return self._output(weight)
        if _holds_values(weight):
            return self._values(self._value_index[place.layer], len(self._value_index))
        if weight.role is Role.DOWN:
            return self._down(place.layer, self.model.layers)
        if weight.role is Role.K and self._eight_experts:
            return "Q8_0"
        if weight.role is Role.ATTENTION_OUT and self._eight_experts:
            return "Q5_K" if self.label in _EIGHT_EXPERT_OUTPUT_MIXES else None
        if weight.role is Role.ATTENTION_OUT:
            return {"Q2_K": "Q3_K", "Q3_K_M": "Q4_K", "Q3_K_L": "Q5_K"}.get(self.label)
        return None

    def _output(self, weight: Weight) -> str | None:
        if weight.role is not (Role.EMBEDDING if self.model.tie_embeddings else Role.HEAD):
            return None
        return "Q8_0" if weight.shape[-1] % TYPES_BY_NAME[MIXES[self.label]].block_size else "Q6_K"

    def _values(self, index: int, count: int) -> str:
        if self._eight_experts:
            return "Q8_0"
        is_grouped = self._group_size >= 4
        upgrades = {
            "Q2_K": "Q4_K" if is_grouped else "Q3_K",
            "Q3_K_M": "Q5_K" if index < 2 else "Q4_K",
            "Q3_K_L": "Q5_K",
            "Q4_K_S": "Q5_K" if index < 4 else None,
            **dict.fromkeys(("IQ4_XS", "IQ4_NL"), "Q5_K" if is_grouped else None),
            **dict.fromkeys(("Q4_K_M", "Q5_K_M"), "Q6_K" if _use_more_bits(index, count) else None),
        }
        name = upgrades.get(self.label) or MIXES[self.label]
        is_large = self.model.layers == _LARGE_MODEL_LAYERS and self._group_size > 1
        return "Q5_K" if is_large and name in ("Q3_K", "Q4_K") else name

    def _down(self, layer: int, layers: int) -> str | None:
        upgrades = {
            "Q2_K": "Q3_K",
            "Q3_K_M": "Q5_K" if layer < layers // 16 else "Q4_K",
            "Q3_K_L": "Q5_K",
            **dict.fromkeys(
                ("Q4_K_S", "IQ4_XS", "IQ4_NL"), "Q5_K" if layer < layers // 8 else None
            ),
            **dict.fromkeys(
                ("Q4_K_M", "Q5_K_M"), "Q6_K" if _use_more_bits(layer, layers) else None
            ),
        }
        return upgrades.get(self.label)


def _holds_values(weight: Weight) -> bool:
    return (weight.fused_into or weight.role) in (Role.V, Role.QKV)


def _use_more_bits(layer: int, layers: int) -> bool:
    """The first and last eighth of the layers, and every third one between.

    This is llama.cpp's rule of that name, in src/llama-quant.cpp (build 9222).
    """
    eighth = layers // 8
    return layer < eighth or layer >= 7 * layers // 8 or (layer - eighth) % 3 == 2
