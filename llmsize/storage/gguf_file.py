"""A GGUF file's own bytes, spread over the weights that they hold."""

from collections import Counter
from collections.abc import Iterator

from llmsize.inventory.lower import lower
from llmsize.inventory.records import Weight
from llmsize.specs.model import Model
from llmsize.specs.origin import FileBytes
from llmsize.storage.formats import Format
from llmsize.storage.storage import Place, Storage


class FileStorage(Storage):
    is_gguf = is_shipped = True
    dtype = "fp16"
    label = "GGUF"

    def __init__(self, model: Model, sizes: FileBytes) -> None:
        super().__init__(model)
        inventory = lower(model)
        parameters: Counter[tuple[int | None, str]] = Counter()
        for weight in (*inventory.inputs, *inventory.outputs):
            parameters[None, weight.component] += weight.parameters
        for group in inventory.groups:
            for weight in group.weights:
                for layer in group.layers:
                    parameters[layer, weight.component] += weight.parameters
        self._bits = {
            key: 8 * size / parameters[key] for key, size in sizes.items() if parameters[key]
        }
        self.loose_bytes = sum(size for key, size in sizes.items() if not parameters[key])

    def choose(self, weight: Weight, place: Place) -> Format:
        return Format(self.label, self._bits.get((place.layer, weight.component), 0))

    def notes(self) -> Iterator[str]:
        yield "Sizes are those of the tensors in the file's header, less its metadata."
