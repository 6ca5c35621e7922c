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


class _TensorRule(NamedTuple):
    """A pattern of tensor names, and the weights that they hold unless an earlier rule has them."""

    pattern: str
    roles: tuple[Role, ...] = ()
    """With none, any role."""
    component: Component | None = None

    def holds(self, weight: Weight) -> bool:
        has_role = not self.roles or weight.role in self.roles
        return has_role and self.component in (None, weight.component)


def _ffn_rules(suffix: str, component: Component) -> Iterator[_TensorRule]:
    """With no gate tensor, the gate is stacked in the up projection."""
    yield _TensorRule(f"ffn_gate{suffix}", (Role.GATE,), component)
    yield _TensorRule(f"ffn_(gate_)?up{suffix}", (Role.GATE, Role.UP), component)
    yield _TensorRule(f"ffn_down{suffix}", (Role.DOWN,), component)


# The names are those of gguf-py's TENSOR_NAMES.
_TENSOR_RULES = (
    _TensorRule("token_embd", (Role.EMBEDDING,)),
    _TensorRule("position_embd", (Role.POSITIONS,)),
    _TensorRule("per_layer_token_embd", (Role.LAYER_TABLE,)),
    _TensorRule("per_layer_model_proj", (Role.LAYER_INPUT,)),
    _TensorRule("output", (Role.HEAD,)),
    _TensorRule("attn_gate", (Role.Q_GATE, Role.HEAD_GATE, Role.Z)),
    _TensorRule("attn_q", (Role.Q, Role.Q_GATE)),
    _TensorRule("attn_k", (Role.K,)),
    _TensorRule("attn_v", (Role.V,)),
    _TensorRule("attn_qkv(_gate)?", (Role.Q, Role.Q_GATE, Role.K, Role.V, Role.QKV, Role.Z)),
    _TensorRule("attn_q_a", (Role.Q_DOWN,)),
    _TensorRule("attn_q_b", (Role.Q_UP,)),
    _TensorRule("attn_kv(_a_mqa)?", (Role.KV_DOWN,)),
    _TensorRule("attn_(k|v|kv)_b", (Role.KV_UP,)),
    _TensorRule("attn_output_a", (Role.O_DOWN,)),
    _TensorRule(r"ssm_in|shortconv\.in_proj", (Role.IN, Role.QKV, Role.Z)),
    _TensorRule(r"ssm_out|shortconv\.out_proj", (Role.OUT,)),
    _TensorRule("attn_output(_b)?", (Role.ATTENTION_OUT, Role.OUT)),
    *_ffn_rules("", "mlp"),
    *_ffn_rules("_shexp", "shared_experts"),
    *_ffn_rules(r"(_exps|\.\d+)", "experts"),
    _TensorRule(r".*_exps\.bias", component="experts"),
    _TensorRule("ffn_(latent|routed)_(down|up)", (Role.LATENT_DOWN, Role.LATENT_UP)),
    _TensorRule("ffn_gate_inp.*", component="router"),
    _TensorRule(".*norm.*", component="norm"),
    _TensorRule(r"ssm_.*|shortconv\..*", component="recurrent"),
    _TensorRule("(attn_|indexer).*", component="attention"),
    _TensorRule("(?!rope_).*"),
)
# The file has one tensor of each, for all layers.
_STACKED = (Role.LAYER_TABLE, Role.LAYER_INPUT)
_STAY_WITH_LAYER: tuple[Component, ...] = ("attention", "recurrent", "mlp", "router")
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
def _rule_for(tensor: str) -> _TensorRule | None:
    return next((rule for rule in _TENSOR_RULES if re.fullmatch(rule.pattern, tensor)), None)


def _bits_of(weights: list[Weight], tensors: Mapping[str, int]) -> tuple[dict[_Key, float], int]:
    """The bits for each element of one layer's weights, and the bytes that belong to none."""
    held_bytes: Counter[_TensorRule | None] = Counter()
    for name, size in tensors.items():
        held_bytes[_rule_for(name)] += size
    bits: defaultdict[_Key, float] = defaultdict(float)

    def spread(size: int, over: list[Weight]) -> None:
        parameters = sum(weight.parameters for weight in over)
        for key in set(map(_key, over)):
            bits[key] += 8 * size / parameters

    spare_bytes = 0
    for rule in filter(held_bytes.get, _TENSOR_RULES):
        if held := [one for one in weights if _key(one) not in bits and rule.holds(one)]:
            spread(held_bytes[rule], held)
        else:
            spare_bytes += held_bytes[rule]
    # What the model has no weight for, such as a router's balancing bias, is loaded with its layer.
    unheld = [one for one in weights if _key(one) not in bits]
    if beside := unheld or [one for one in weights if one.component in _STAY_WITH_LAYER]:
        spread(spare_bytes, beside)
        spare_bytes = 0
    return dict(bits), held_bytes[None] + spare_bytes
