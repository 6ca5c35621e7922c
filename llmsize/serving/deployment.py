"""Models on devices: what each GPU, and the host, holds of each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import shard
from llmsize.inventory.records import Inventory
from llmsize.specs.feedforward import Moe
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


@dataclass(frozen=True, eq=False)
class Holding:
    """What one device holds of one model. It hashes by identity, so it is a cheap cache key."""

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
    holdings: tuple[Holding, ...]
    """In the order of the deployment's models."""

    @property
    def stored_bytes(self) -> float:
        return sum(holding.stored_bytes for holding in self.holdings)

    @property
    def has_work(self) -> bool:
        return any(holding.has_work for holding in self.holdings)


@dataclass(frozen=True)
class Placement:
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
    budget_correction_bytes: float | None = None
    """By how much a start-up log's cache is larger than our estimate of it."""
    outside_obstacles: tuple[str, ...] = ()
    """Those that the file of `--from` shows, such as a container with too few GPUs."""
    disproved_obstacles: tuple[str, ...] = ()
    """Ours, where a log shows that the engine started all the same."""

    @property
    def target(self) -> ServedModel:
        return self.models[0]

    @property
    def num_gpus(self) -> int:
        return self.layout.num_gpus if self.gpus else 0

    @property
    def layer_gpus(self) -> int:
        """How many GPUs work on one layer together."""
        has_experts = self.target.model.has_part(Moe)
        return self.layout.expert_gpus if has_experts else self.layout.tp

    @property
    def shares_layers(self) -> bool:
        return self.layer_gpus > 1

    @property
    def spans_nodes(self) -> bool:
        """Whether a step crosses the network."""
        return any(self.layer_gpus * self.layout.pp > gpu.near_gpus for gpu in self.gpus)

    @property
    def server_nodes(self) -> int:
        return self.nodes_for(self.num_gpus // self.engine.servers(self)) if self.gpus else 1

    def nodes_for(self, server_gpus: int) -> int:
        """The fewest that each have as many GPUs, and hold whole groups or equal parts of one."""
        groups = self.engine.rank_groups(self.layout)
        for node_gpus in range(min(server_gpus, self.gpus[0].node_gpus), 1, -1):
            nests = all(node_gpus % size == 0 or size % node_gpus == 0 for size in groups)
            if nests and server_gpus % node_gpus == 0:
                return server_gpus // node_gpus
        return server_gpus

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
    def loaded_stages(self) -> list[tuple[Share[Gpu], float]]:
        """Each stage's share, with the bytes that its weights take once they are loaded."""
        return [(share, self.engine.loaded_bytes(self, share)) for share in self.placement.stages]

    def on(self, gpu: Gpu, layout: Layout) -> "Deployment":
        """The same models and engine, on GPUs that are all alike."""
        return Deployment(self.engine, self.models, (gpu,) * layout.pp, layout, self.host)

    def is_arranged_as(self, other: "Deployment") -> bool:
        """Whether each GPU holds the same weights in the same engine, whatever else differs."""

        def arrangement(one: Deployment) -> tuple[object, ...]:
            weights = [(served.storage.label, served.inventory.layers) for served in one.models]
            return one.engine.label, one.gpus, one.layout, weights

        return arrangement(self) == arrangement(other)

    def obstacles(self, workload: Workload) -> tuple[str, ...]:
        """Why the engine would not start, whatever the memory."""
        found = dict.fromkeys((*self.engine.obstacles(self, workload), *self.outside_obstacles))
        return tuple(one for one in found if one not in self.disproved_obstacles)

    def replica_batch(self, workload: Workload) -> int:
        """Data-parallel replicas share the sequences out."""
        return ceil_div(workload.batch, self.layout.dp)

    def sharded(self, stages: Sequence[range], vocabulary_multiple: int = 1) -> list[Share[Gpu]]:
        """The target over those stages. The other models go with its head, on the last."""
        target, *others = self.models
        rules = (vocabulary_multiple, self.engine.sharded_over_replicas)
        shares = shard(target.inventory, self.layout, stages, *rules)
        holdings = [[Holding(target, inventory)] for inventory in shares]
        for served in others:
            # A draft head's layers are numbered on from the target's.
            whole = [range(served.model.layers + served.inventory.layers)]
            [inventory] = shard(served.inventory, self.layout, whole, *rules)
            holdings[-1].append(Holding(served, inventory))
        return [Share(gpu, tuple(held)) for gpu, held in zip(self.gpus, holdings, strict=True)]
