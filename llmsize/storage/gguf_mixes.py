"""The size of the file that llama.cpp's converter and `llama-quantize` would make of a model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from llmsize.inventory.records import Group, Weight
from llmsize.inventory.roles import Role
from llmsize.sources.gguf.tensor_types import TYPES_BY_NAME
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import Model
from llmsize.storage.formats import Format
from llmsize.storage.gguf_rules import (
    FLOAT_MIXES,
    IMATRIX_MIXES,
    MIXES,
    Category,
    counts_each_down,
    fitted,
    rules_for,
    type_at,
)
from llmsize.storage.gguf_tensors import Converted, split_kv_up
from llmsize.storage.storage import Place, Storage, Stored
from llmsize.units import format_bytes

__all__ = ["MIXES", "MixStorage"]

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
        self._file = file = Converted(model)
        self._traits = file.traits
        self._keeps_mxfp4 = bool(file.experts) and _ships_mxfp4(file)
        self._by_layer: dict[tuple[Category, str], list[str]] = {}
        self.buffers = [
            Stored(Weight(Role.EXTRA, "other", (size,), own_name=name), _FORMATS["F32"], 1)
            for name, size in file.buffers()
            if size
        ]
        if file.mtp:
            self.mtp_layers = len(file.mtp.layers)
            self.mtp_weights = list(self.stored_group(file.mtp))
            self.mtp_bytes = round(sum(one.size_bytes for one in self.mtp_weights))
        self.loose_bytes = self.mtp_bytes + round(sum(one.size_bytes for one in self.buffers))
        self._misses_mtp = file.conversion.keeps_mtp and "mtp" in model.settings.omitted
        self._is_confirmed = file.conversion.confirmed or _is_plain(model)
        if self._misses_mtp or not self._is_confirmed:
            self.uncertainty = _UNCONFIRMED_UNCERTAINTY

    def choose(self, weight: Weight, place: Place) -> Format:
        return next(self._stored(weight, place.part_key, [place.layer or 0])).format

    def stored_group(self, group: Group) -> Iterator[Stored]:
        is_kv_up_split = not self._file.conversion.keeps_kv_up_whole
        for piece in group.pieces:
            part, part_key = piece.part, piece.part_key
            for weight in piece.weights:
                if (
                    weight.role is Role.KV_UP
                    and is_kv_up_split
                    and isinstance(part, LatentAttention)
                ):
                    for half in split_kv_up(weight, part):
                        yield from self._stored(half, part_key, group.layers)
                else:
                    yield from self._stored(weight, part_key, group.layers)

    def _stored(self, weight: Weight, part_key: str, layers: Sequence[int]) -> Iterator[Stored]:
        if name := self._float_type(weight):
            yield Stored(weight, _FORMATS[name], len(layers))
            return
        category = self._file.category(weight, part_key)
        # The layers' tables are one tensor, with their rows side by side.
        row_size = weight.shape[-1] * (self.model.layers if weight.role is Role.LAYER_TABLE else 1)
        for name, count in self._layers_by_type(weight, category, layers).items():
            yield Stored(weight, _FORMATS[fitted(name, category, row_size)], count)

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
    ) -> dict[str, int]:
        is_expert = weight.component == "experts"
        # MXFP4_MOE takes any tensor of three dimensions for experts, and MLA's halves have three.
        is_stack = is_expert or (weight.role is Role.KV_UP and category is Category.OTHER)
        if (is_expert and self._keeps_mxfp4) or (is_stack and self.label == "MXFP4_MOE"):
            return {"MXFP4": len(layers)}
        rules = rules_for(self.label, category, self._traits)
        if len(rules) == 1:
            return {rules[0].type_name: len(layers)}
        key = (category, weight.component)
        if key not in self._by_layer:
            indices, count = self._positions(*key)
            self._by_layer[key] = [type_at(rules, index, count) for index in indices]
        return Counter(map(self._by_layer[key].__getitem__, layers))

    def _positions(self, category: Category, component: str) -> tuple[Sequence[int], int]:
        """The index that the rules see in each layer, and the count that they hold it against."""
        layers = len(self._file.layer_blocks)
        if category is not Category.VALUES and self._file.experts > 1:
            if not counts_each_down(self.label):
                return range(layers), layers
        starts = list(accumulate(self._file.tensors_in(category), initial=0))
        if category is Category.VALUES:
            return starts, starts[-1]
        # A layer's tensors go by name: the MLP's, the routed experts', and the shared expert's.
        ends = [start - 1 for start in starts[1:]]
        blocks = self.model.blocks
        has_mlp = {name: any(isinstance(p, Mlp) for p in block) for name, block in blocks.items()}
        if component == "experts":
            return [s + has_mlp[name] for s, name in zip(starts, self._file.layer_blocks)], layers
        return (ends if component == "shared_experts" else starts), layers

    def notes(self) -> Iterator[str]:
        if self.label in IMATRIX_MIXES:
            yield (
                "GGUF sizes are llama-quantize's, less the file's metadata. "
                f"{self.label} needs an importance matrix, and is sized with one."
            )
        elif self.label in FLOAT_MIXES:
            yield "GGUF sizes are those of llama.cpp's converter, less the file's metadata."
        else:
            yield "GGUF sizes are llama-quantize's with no importance matrix, less the file's metadata."
        if self.label == "BF16":
            yield "BF16 is the GGUF type; for a plain checkpoint, give --dtype bf16 and no --quant."
        if self._keeps_mxfp4 and self.label != "MXFP4_MOE":
            yield "The experts ship in MXFP4 and stay so in every mix, unless its maker requantizes."
        yield from self._mtp_notes()
        if not self._is_confirmed:
            yield "These sizes were not confirmed with llama.cpp for this kind of model."
        if self.model.settings.extras and self.model.settings.extras.vision:
            yield "The vision tower is a separate mmproj file, and is left out."

    def _mtp_notes(self) -> Iterator[str]:
        settings, conversion = self.model.settings, self._file.conversion
        if self.mtp_layers:
            yield f"The file holds the MTP layers too, which take {format_bytes(self.mtp_bytes)}."
            if tables := sum(o.size_bytes for o in self.mtp_weights if o.weight.use == "lookup"):
                yield (
                    f"Of that, {format_bytes(tables)} is their own embedding and head, "
                    "which some checkpoints leave out."
                )
        elif self._misses_mtp:
            yield "llama.cpp's converter keeps the MTP layers, so its file is larger by them."
        elif (settings.extras and settings.extras.mtp_layers) or "mtp" in settings.omitted:
            if conversion.mtp_is_optional:
                yield "Sized as converted with --no-mtp; a file with the MTP layers is larger."
            elif not settings.family:
                yield "MTP layers are left out, though some families' files hold them; set `family`."


def _ships_mxfp4(file: Converted) -> bool:
    """A GGUF file has no schemes, so its family tells."""
    if file.model.origin.file_bytes:
        return file.conversion.has_mxfp4_experts
    return any(scheme.format == "mxfp4" for scheme in file.model.settings.quantization)


def _is_plain(model: Model) -> bool:
    """Whether it has only tensors that every converter names as Llama's and Mixtral's do."""
    if model.settings.norm not in ("rms", "centered_rms") or model.settings.extra_weights:
        return False
    return all(
        isinstance(part, Attention | Mlp | Moe) and not part.extra_weights
        for _, part in model.parts()
    )
