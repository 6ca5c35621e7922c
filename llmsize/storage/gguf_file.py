"""A GGUF file's own bytes, spread over the weights that they hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from llmsize.inventory.lower import lower
from llmsize.inventory.records import Component, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.model import Model
from llmsize.specs.origin import FileBytes
from llmsize.storage.formats import Format
from llmsize.storage.storage import Place, Storage


class _Holder(NamedTuple):
    """Tensors, and the weights that they hold unless an earlier holder does."""

    pattern: str
    roles: tuple[Role, ...] = ()
    """With none, any role."""
    component: Component | None = None

    def holds(self, weight: Weight) -> bool:
        has_role = not self.roles or weight.role in self.roles
        return has_role and self.component in (None, weight.component)


def _network(suffix: str, component: Component) -> Iterator[_Holder]:
    """With no gate tensor, the gate is stacked in the up projection."""
    yield _Holder(f"ffn_gate{suffix}", (Role.GATE,), component)
    yield _Holder(f"ffn_(gate_)?up{suffix}", (Role.GATE, Role.UP), component)
    yield _Holder(f"ffn_down{suffix}", (Role.DOWN,), component)


# The names are those of gguf-py's TENSOR_NAMES.
_HOLDERS = (
    _Holder("token_embd", (Role.EMBEDDING,)),
    _Holder("position_embd", (Role.POSITIONS,)),
    _Holder("per_layer_token_embd", (Role.LAYER_TABLE,)),
    _Holder("per_layer_model_proj", (Role.LAYER_INPUT,)),
    _Holder("output", (Role.HEAD,)),
    _Holder("attn_gate", (Role.Q_GATE, Role.HEAD_GATE, Role.Z)),
    _Holder("attn_q", (Role.Q, Role.Q_GATE)),
    _Holder("attn_k", (Role.K,)),
    _Holder("attn_v", (Role.V,)),
    _Holder("attn_qkv(_gate)?", (Role.Q, Role.Q_GATE, Role.K, Role.V, Role.QKV, Role.Z)),
    _Holder("attn_q_a", (Role.Q_DOWN,)),
    _Holder("attn_q_b", (Role.Q_UP,)),
    _Holder("attn_kv(_a_mqa)?", (Role.KV_DOWN,)),
    _Holder("attn_(k|v|kv)_b", (Role.KV_UP,)),
    _Holder("attn_output_a", (Role.O_DOWN,)),
    _Holder(r"ssm_in|shortconv\.in_proj", (Role.IN, Role.QKV, Role.Z)),
    _Holder(r"ssm_out|shortconv\.out_proj", (Role.OUT,)),
    _Holder("attn_output(_b)?", (Role.ATTENTION_OUT, Role.OUT)),
    *_network("", "mlp"),
    *_network("_shexp", "shared_experts"),
    *_network(r"(_exps|\.\d+)", "experts"),
    _Holder(r".*_exps\.bias", component="experts"),
    _Holder("ffn_(latent|routed)_(down|up)", (Role.LATENT_DOWN, Role.LATENT_UP)),
    _Holder("ffn_gate_inp.*", component="router"),
    _Holder(".*norm.*", component="norm"),
    _Holder(r"ssm_.*|shortconv\..*", component="recurrent"),
    _Holder("(attn_|indexer).*", component="attention"),
    _Holder("(?!rope_).*"),
)
# The file has one tensor of each, for all layers.
_STACKED = (Role.LAYER_TABLE, Role.LAYER_INPUT)
_BESIDE: tuple[Component, ...] = ("attention", "recurrent", "mlp", "router")
"""These stay with their layer wherever its experts go."""

_Key = tuple[str, str]


class FileStorage(Storage):
    is_gguf = is_shipped = True
    dtype = "fp16"
    label = "GGUF"

    def __init__(self, model: Model, sizes: FileBytes) -> None:
        super().__init__(model)
        tensors: defaultdict[int | None, dict[str, int]] = defaultdict(dict)
        for (layer, name), size in sizes.items():
            if (layer or 0) < model.layers:
                tensors[layer][name] = size
            else:
                self.mtp_bytes += size
        self.mtp_layers = model.origin.gguf.mtp_layers
        self.loose_bytes = self.mtp_bytes
        self._bits: dict[int | None, Mapping[_Key, float]] = {}
        for layer, weights in _weights_by_layer(model).items():
            self._bits[layer], unheld_bytes = _bits_of(weights, tensors[layer])
            self.loose_bytes += unheld_bytes

    def choose(self, weight: Weight, place: Place) -> Format:
        layer = None if weight.role in _STACKED else place.layer
        return Format(self.label, self._bits.get(layer, {}).get(_key(weight), 0))

    def notes(self) -> Iterator[str]:
        yield "Sizes are those of the tensors in the file's header, less its metadata."


def _key(weight: Weight) -> _Key:
    return weight.component, weight.name


def _weights_by_layer(model: Model) -> Mapping[int | None, list[Weight]]:
    inventory = lower(model)
    found: defaultdict[int | None, list[Weight]] = defaultdict(list)
    found[None] = [one for one in (*inventory.inputs, *inventory.outputs) if not one.tied]
    for group in inventory.groups:
        for weight in group.weights:
            for layer in group.layers:
                found[None if weight.role in _STACKED else layer].append(weight)
    return found


@cache
def _first_holder(tensor: str) -> _Holder | None:
    return next((holder for holder in _HOLDERS if re.fullmatch(holder.pattern, tensor)), None)


def _bits_of(weights: list[Weight], tensors: Mapping[str, int]) -> tuple[dict[_Key, float], int]:
    """The bits for each element of one layer's weights, and the bytes that belong to none."""
    held_bytes: Counter[_Holder | None] = Counter()
    for name, size in tensors.items():
        held_bytes[_first_holder(name)] += size
    bits: defaultdict[_Key, float] = defaultdict(float)

    def spread(size: int, over: list[Weight]) -> None:
        parameters = sum(weight.parameters for weight in over)
        for key in set(map(_key, over)):
            bits[key] += 8 * size / parameters

    spare_bytes = 0
    for holder in filter(held_bytes.get, _HOLDERS):
        if held := [one for one in weights if _key(one) not in bits and holder.holds(one)]:
            spread(held_bytes[holder], held)
        else:
            spare_bytes += held_bytes[holder]
    # What the model has no weight for, such as a router's balancing bias, is loaded with its layer.
    unheld = [one for one in weights if _key(one) not in bits]
    if beside := unheld or [one for one in weights if one.component in _BESIDE]:
        spread(spare_bytes, beside)
        spare_bytes = 0
    return dict(bits), held_bytes[None] + spare_bytes
