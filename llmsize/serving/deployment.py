"""Models on devices: what each GPU, and the host, holds of each model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import shard
from llmsize.inventory.records import Inventory
from llmsize.specs.model import Model
from llmsize.storage.storage import Storage, Stored
from llmsize.units import ceil_div

if TYPE_CHECKING:
    from llmsize.serving.engines.base import Engine

D = TypeVar("D", bound=Device)


class ServedModel(NamedTuple):
    """A model, in the formats that an engine loads it in."""

    model: Model
    inventory: Inventory
    storage: Storage
    cache: CacheFormats


class Holding(NamedTuple):
    """What one device holds of one model."""

    served: ServedModel
    inventory: Inventory

    def stored(self) -> Iterator[Stored]:
        return self.served.storage.stored(self.inventory)


class Share(NamedTuple, Generic[D]):
    device: D
    holdings: Sequence[Holding]
    """In the order of the deployment's models."""


class Placement(NamedTuple):
    stages: Sequence[Share[Gpu]]
    """One GPU of each pipeline stage. Its tensor- and data-parallel peers hold as much."""
    host: Share[Host]


@dataclass(frozen=True)
class Deployment:
    """It has no batch or context, so its weights are placed and priced once for any workload."""

    engine: "Engine"
    models: tuple[ServedModel, ...]
    """The one that answers comes first. Any others, such as a draft, run beside it."""
    gpus: tuple[Gpu, ...]
    """The kind of GPU in each pipeline stage."""
    layout: Layout

    @property
    def target(self) -> ServedModel:
        return self.models[0]

    @cached_property
    def placement(self) -> Placement:
        return self.engine.place(self)

    @cached_property
    def stage_weights_bytes(self) -> list[float]:
        return [self.engine.loaded_bytes(self, share) for share in self.placement.stages]

    def on(self, gpu: Gpu, layout: Layout) -> "Deployment":
        """The same models and engine, on GPUs that are all alike."""
        return replace(self, gpus=(gpu,) * layout.pp, layout=layout)

    def replica_batch(self, workload: Workload) -> int:
        """Data-parallel replicas share the sequences out."""
        return ceil_div(workload.batch, self.layout.dp)

    def sharded(self, stages: Sequence[range], vocabulary_multiple: int = 1) -> list[Share[Gpu]]:
        """The target over those stages. The other models go with its head, on the last."""
        target, *others = self.models
        shares = shard(target.inventory, self.layout, stages, vocabulary_multiple)
        holdings = [[Holding(target, inventory)] for inventory in shares]
        for served in others:
            whole = [range(served.model.layers)]
            [inventory] = shard(served.inventory, self.layout, whole, vocabulary_multiple)
            holdings[-1].append(Holding(served, inventory))
        return [Share(gpu, held) for gpu, held in zip(self.gpus, holdings, strict=True)]
