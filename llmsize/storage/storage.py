"""What every way of storing a model can answer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from llmsize.inventory.records import Group, Inventory, Weight
from llmsize.specs.model import Model
from llmsize.storage.formats import Format


class Place(NamedTuple):
    """Where in the model a weight is. Outside the layers, all three are None."""

    layer: int | None = None
    block: str | None = None
    part: int | None = None


class Stored(NamedTuple):
    """A weight, in those of its layers where it has this format."""

    weight: Weight
    format: Format
    layers: int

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
    loose_bytes = 0
    """Tensors of a file that are not weights of the model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._formats: dict[tuple[str, str, Place], Format] = {}

    @abstractmethod
    def choose(self, weight: Weight, place: Place) -> Format:
        """Asked once for each weight of each layer. A tied head is asked as the embedding."""

    @property
    def doubtful_bytes(self) -> float:
        """What the model grows by under a tool that leaves out weights priced here as quantized."""
        return 0

    def notes(self) -> Iterator[str]:
        yield from ()

    def warnings(self) -> Iterator[str]:
        yield from ()

    def stored(self, inventory: Inventory) -> Iterator[Stored]:
        """The inventory may be one GPU's share."""
        for weight in (*inventory.inputs, *inventory.outputs):
            yield Stored(weight, self._format(weight, Place()), 1)
        for group in inventory.groups:
            yield from self.stored_group(group)

    def stored_group(self, group: Group) -> Iterator[Stored]:
        for part, piece in enumerate(group.pieces):
            for weight in piece.weights:
                places = (Place(layer, group.name, part) for layer in group.layers)
                formats = Counter(self._format(weight, place) for place in places)
                yield from (Stored(weight, one, layers) for one, layers in formats.items())

    def size_bytes(self, inventory: Inventory) -> float:
        return sum(stored.size_bytes for stored in self.stored(inventory))

    def _format(self, weight: Weight, place: Place) -> Format:
        if weight.role == "head" and self.model.settings.tie_embeddings:
            weight = weight._replace(role="embedding", component="embedding", use="lookup")
        key = (weight.component, weight.role, place)
        if key not in self._formats:
            self._formats[key] = self.choose(weight, place)
        return self._formats[key]
