"""Models on devices: what each GPU, and the host, holds of each model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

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
RunsOn = Literal["gpu", "split", "cpu"]


class ServedModel(NamedTuple):
    """A model, in the formats that an engine loads it in."""

    model: Model
    inventory: Inventory
    storage: Storage
    cache: CacheFormats


@dataclass(frozen=True)
class Holding:
    """What one device holds of one model."""

    served: ServedModel
    inventory: Inventory
    loose_bytes: int = 0
    """Tensors of its file that are loaded here, and are no weights of the model."""

    @cached_property
    def stored(self) -> list[Stored]:
        return list(self.served.storage.stored(self.inventory))

    @cached_property
    def stored_bytes(self) -> float:
        return sum(one.size_bytes for one in self.stored) + self.loose_bytes

    @cached_property
    def has_work(self) -> bool:
        """Looking up embeddings is too little to count."""
        has_matrices = any(weight.use == "matmul" for weight, _ in self.inventory.weights())
        return has_matrices or any(self.inventory.caches())


class Share(NamedTuple, Generic[D]):
    device: D
    holdings: Sequence[Holding]
    """In the order of the deployment's models."""

    @property
    def stored_bytes(self) -> float:
        return sum(holding.stored_bytes for holding in self.holdings)

    @property
    def has_work(self) -> bool:
        return any(holding.has_work for holding in self.holdings)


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
    """The kind of GPU in each pipeline stage. With none, the host runs it all."""
    layout: Layout
    host: Host

    @property
    def target(self) -> ServedModel:
        return self.models[0]

    @property
    def num_gpus(self) -> int:
        return self.layout.num_gpus if self.gpus else 0

    @property
    def is_unified(self) -> bool:
        """Its GPU and its host share one memory."""
        return any(gpu.unified for gpu in self.gpus)

    @property
    def runs_on(self) -> RunsOn:
        if not any(share.has_work for share in self.placement.stages):
            return "cpu"
        return "split" if self.placement.host.has_work else "gpu"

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
