"""What every way of storing a model can answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from llmsize.inventory.records import Group, Inventory, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import Model
from llmsize.storage.formats import Format

T = TypeVar("T")
_WeightKey = tuple[str, int, str, str]
"""Its block, the index of its part there, its component and its name."""

# The layer indices of a weight that is in no layer, such as the embedding. It counts once.
_OUTSIDE_THE_LAYERS = (-1,)


class Place(NamedTuple):
    """Where in the model a weight is."""

    layer: int | None = None
    """None outside the layers."""
    part_key: str = ""
    has_mlp: bool = False
    """Whether the layer has a dense MLP, whose module name its experts then cannot have."""


def places_of(group: Group, piece: Piece) -> list[Place]:
    """One for each of the group's layers."""
    has_mlp = any(isinstance(other.part, Mlp) for other in group.pieces)
    return [Place(layer, piece.part_key, has_mlp) for layer in group.layers]


def layers_by(values: Mapping[int, T] | Sequence[T], layers: Sequence[int]) -> dict[T, list[int]]:
    """Those of the layers that have each value."""
    grouped: dict[T, list[int]] = {}
    for layer in layers:
        grouped.setdefault(values[layer], []).append(layer)
    return grouped


class Stored(NamedTuple):
    """A weight, in those of its layers where it has this format."""

    weight: Weight
    format: Format
    layer_indices: Sequence[int] = _OUTSIDE_THE_LAYERS

    @property
    def layers(self) -> int:
        return len(self.layer_indices)

    @property
    def copy_bytes(self) -> float:
        """One copy, in all those layers."""
        return self.format.size_bytes(self.weight.shape) * self.layers

    @property
    def size_bytes(self) -> float:
        return 0 if self.weight.tied else self.copy_bytes * self.weight.copies


class Storage(ABC):
    label: str
    """The format's name, as `--quant` or `--dtype` would give it."""
    dtype: str
    """Of what is not quantized, the vision tower included."""
    is_gguf = False
    is_shipped = False
    """Whether this is the checkpoint's own format."""
    uncertainty = 0.0
    """How far off a total may be, as a share of it. Zero where the rules are exact."""
    varies_by_layer = True
    """Whether a weight's format can depend on the layer that it is in."""
    loose_bytes = 0
    """Tensors of a file that are not weights of the model."""
    mtp_layers = 0
    """Multi-token-prediction blocks that a GGUF file holds after the model's own."""
    mtp_bytes = 0
    """Theirs, which are a part of `loose_bytes`."""
    mtp_weights: Sequence[Stored] = ()
    """What `mtp_bytes` is made of, where that is known."""
    buffers: Sequence[Stored] = ()
    """What the rest of `loose_bytes` is made of, where that is known."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._formats: dict[_WeightKey, dict[int, Format]] = {}
        self._grouped_layers: dict[tuple[_WeightKey, tuple[int, ...]], dict[Format, list[int]]] = {}

    @abstractmethod
    def choose(self, weight: Weight, place: Place) -> Format:
        """The format of one weight in one layer. A tied head is asked as the embedding."""

    @property
    def unquantized_experts_bytes(self) -> float:
        """What the model grows by if its loader leaves the routed experts unquantized."""
        return 0

    def notes(self) -> Iterator[str]:
        yield from ()

    def warnings(self) -> Iterator[str]:
        yield from ()

    def stored(self, inventory: Inventory) -> Iterator[Stored]:
        """The inventory may be one GPU's share."""
        for weight in (*inventory.inputs, *inventory.outputs):
            yield Stored(weight, self._format(weight, Place()))
        for group in inventory.groups:
            yield from self.stored_group(group)

    def stored_group(self, group: Group) -> Iterator[Stored]:
        for index, piece in enumerate(group.pieces):
            for weight in piece.weights:
                for one, layers in self._layers_by_format(group, index, weight).items():
                    yield Stored(weight, one, layers)

    def size_bytes(self, inventory: Inventory) -> float:
        return sum(stored.size_bytes for stored in self.stored(inventory))

    def _layers_by_format(
        self, group: Group, piece_index: int, weight: Weight
    ) -> Mapping[Format, Sequence[int]]:
        """A search asks about the same weights on every stage of every layout that it tries."""
        if not self.varies_by_layer:
            return {self._format(weight, Place(group.layers[0])): group.layers}
        key = (group.name, piece_index, weight.component, weight.name)
        if (key, group.layers) not in self._grouped_layers:
            formats = self._formats.setdefault(key, {})
            if not formats.keys() >= set(group.layers):
                places = places_of(group, group.pieces[piece_index])
                for layer, place in zip(group.layers, places, strict=True):
                    formats[layer] = self._format(weight, place)
            self._grouped_layers[key, group.layers] = layers_by(formats, group.layers)
        return self._grouped_layers[key, group.layers]

    def _format(self, weight: Weight, place: Place) -> Format:
        if weight.role is Role.HEAD and self.model.tie_embeddings:
            weight = weight._replace(role=Role.EMBEDDING, component="embedding", use="lookup")
        return self.choose(weight, place)
