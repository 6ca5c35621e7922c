"""The size of the file that llama.cpp's converter and `llama-quantize` would make of a model."""

from collections.abc import Iterator, Mapping, Sequence

from llmsize.inventory.records import Group, Weight
from llmsize.inventory.roles import Role
from llmsize.sources.gguf.tensor_types import TYPES_BY_NAME
from llmsize.specs.model import Model
from llmsize.storage.formats import Format
from llmsize.storage.gguf_additions import buffers
from llmsize.storage.gguf_rules import (
    FLOAT_MIXES,
    IMATRIX_MIXES,
    Category,
    counts_each_down,
    rules_for,
    type_at,
    type_for_rows,
)
from llmsize.storage.gguf_tensors import FileTensors
from llmsize.storage.storage import Place, Storage, Stored, layers_by
from llmsize.units import format_bytes

_FORMATS = {name: Format(name, one.bits) for name, one in TYPES_BY_NAME.items()}
_UNCONFIRMED_UNCERTAINTY = 0.03
# `tensor_allows_quantization` (src/llama-quant.cpp) passes over Gemma 3n's extra matrices.
_KEPT_PREFIXES = ("altup", "laurel")
_F32_NAMES = ("altup_predict", "altup_correct")


class MixStorage(Storage):
    is_gguf = True
    dtype = "fp16"

    def __init__(self, model: Model, mix: str) -> None:
        super().__init__(model)
        self.label = mix
        self._file = file = FileTensors(model)
        self._traits = file.traits
        self._by_layer: dict[tuple[Category, str], list[str]] = {}
        self.buffers = [Stored(one, _FORMATS["F32"]) for one in buffers(model, file.conversion)]
        if file.mtp:
            self.mtp_layers = len(file.mtp.layers)
            self.mtp_weights = list(self.stored_group(file.mtp))
            self.mtp_bytes = round(sum(one.size_bytes for one in self.mtp_weights))
        self.loose_bytes = self.mtp_bytes + round(sum(one.size_bytes for one in self.buffers))
        if file.has_uncounted_mtp or not file.is_confirmed:
            self.uncertainty = _UNCONFIRMED_UNCERTAINTY

    def choose(self, weight: Weight, place: Place) -> Format:
        return next(self._stored(weight, place.part_key, [place.layer or 0])).format

    def stored_group(self, group: Group) -> Iterator[Stored]:
        for piece in group.pieces:
            part_key = piece.part_key
            for weight in self._file.tensors(piece):
                yield from self._stored(weight, part_key, group.layers)

    def _stored(self, weight: Weight, part_key: str, layers: Sequence[int]) -> Iterator[Stored]:
        if name := self._float_type(weight):
            yield Stored(weight, _FORMATS[name], layers)
            return
        category = self._file.category(weight, part_key)
        # The layers' tables are one tensor, with their rows side by side.
        row_size = weight.shape[-1] * (self.model.layers if weight.role is Role.LAYER_TABLE else 1)
        for name, indices in self._layers_by_type(weight, category, layers).items():
            yield Stored(weight, _FORMATS[type_for_rows(name, category, row_size)], indices)

    def _float_type(self, weight: Weight) -> str | None:
        """For a tensor that no mix quantizes."""
        if weight.use == "elementwise" or weight.component == "router":
            return "F32"
        if weight.role is Role.POSITIONS or weight.own_name in _F32_NAMES:
            return "F32"
        if weight.role is Role.LAYER_INPUT or (weight.own_name or "").startswith(_KEPT_PREFIXES):
            return self.label if self.label in FLOAT_MIXES else "F16"
        return None

    def _layers_by_type(
        self, weight: Weight, category: Category, layers: Sequence[int]
    ) -> Mapping[str, Sequence[int]]:
        is_expert = weight.component == "experts"
        # MXFP4_MOE takes any tensor of three dimensions for experts, and MLA's halves have three.
        is_stack = is_expert or (weight.role is Role.KV_UP and category is Category.OTHER)
        if (is_expert and self._file.has_mxfp4_experts) or (is_stack and self.label == "MXFP4_MOE"):
            return {"MXFP4": layers}
        rules = rules_for(self.label, category, self._traits)
        if len(rules) == 1:
            return {rules[0].type_name: layers}
        key = (category, weight.component)
        if key not in self._by_layer:
            indices, count = self._file.positions(*key, counts_each_down(self.label))
            self._by_layer[key] = [type_at(rules, index, count) for index in indices]
        return layers_by(self._by_layer[key], layers)

    def notes(self) -> Iterator[str]:
        yield f"GGUF sizes are {_maker(self.label)}, less the file's metadata."
        if self.label == "BF16":
            yield "BF16 is the GGUF type; for a plain checkpoint, give --dtype bf16 and no --quant."
        if self._file.has_mxfp4_experts and self.label != "MXFP4_MOE":
            yield "The experts ship in MXFP4, and stay so unless a file's maker requantizes them."
        yield from self._mtp_notes()
        if not self._file.is_confirmed and self.model.family:
            yield "These sizes are not confirmed with llama.cpp for this model type."
        elif not self._file.is_confirmed:
            yield "The spec has no `family`, so none of llama.cpp's exceptions is applied."
        if self.model.settings.extras and self.model.settings.extras.vision:
            yield "The vision tower is a separate mmproj file, and is left out."

    def _mtp_notes(self) -> Iterator[str]:
        settings = self.model.settings
        if self.mtp_layers:
            yield f"The file holds the MTP layers too, which take {format_bytes(self.mtp_bytes)}."
            tables = (one for one in self.mtp_weights if one.weight.use == "lookup")
            if size := sum(one.size_bytes for one in tables):
                yield (
                    f"Their own embedding and head are {format_bytes(size)} of that, "
                    "and some checkpoints have neither."
                )
        elif self._file.has_uncounted_mtp:
            yield "The file holds MTP layers too, which are not counted."
        elif (settings.extras and settings.extras.mtp_layers) or "mtp" in settings.omitted:
            if self._file.conversion.mtp_is_optional:
                yield "Sized as converted with --no-mtp; a file with the MTP layers is larger."
            elif not settings.family:
                yield "MTP layers are left out; some model types' files hold them, so set `family`."


def _maker(mix: str) -> str:
    if mix in FLOAT_MIXES:
        return "those of llama.cpp's converter"
    if mix in IMATRIX_MIXES:
        return f"llama-quantize's with the importance matrix that {mix} needs"
    return "llama-quantize's with no importance matrix"
