"""What every engine must be able to say about a deployment."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.inventory.lower import lower
from llmsize.inventory.records import Component, Inventory
from llmsize.request import Request
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Placement, ServedModel, Share
from llmsize.serving.engines.constants import Efficiency
from llmsize.serving.engines.speculation import Speculation
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions
from llmsize.storage.storage import Storage

if TYPE_CHECKING:
    from llmsize.serving.memory import MemoryUse


class Allocation(NamedTuple):
    """One GPU's memory, before the cache."""

    activation_bytes: Estimate
    overhead_bytes: Estimate
    kv_budget_bytes: Estimate
    """What is left for the cache. Negative where the rest is already too much."""
    unclaimed_bytes: Estimate | None = None
    """Where the budget does not depend on the rest: the GPU's memory that is left beside it."""


class Paging(NamedTuple):
    """The cache comes in blocks of one size."""

    block_bytes: float
    blocks_per_sequence: int
    fixed_bytes: float = 0
    """Taken whatever the batch."""
    alternatives: tuple["Paging", ...] = ()
    """For a budget that is split into fixed pools: the paging if another pool fills first."""

    @property
    def sequence_bytes(self) -> float:
        return self.block_bytes * self.blocks_per_sequence

    def binding(self, sequences: int) -> "Paging":
        """Of this and its alternatives, the one that needs the largest budget."""
        return max((self, *self.alternatives), key=lambda one: one._own_bytes(sequences))

    def batch_bytes(self, sequences: int) -> float:
        paging = self.binding(sequences) if self.alternatives else self
        return paging._own_bytes(sequences)

    def blocks_in(self, budget_bytes: float) -> int:
        return int(max(0, budget_bytes - self.fixed_bytes) // self.block_bytes)

    def concurrency(self, budget_bytes: float) -> float:
        pagings = (self, *self.alternatives)
        return min(one.blocks_in(budget_bytes) / one.blocks_per_sequence for one in pagings)

    def _own_bytes(self, sequences: int) -> float:
        return self.fixed_bytes + self.sequence_bytes * sequences


class Tuning(NamedTuple):
    """A change to an engine's own options that may make room. The mildest of a kind comes first."""

    change: str
    options: Mapping[str, object]


class Engine(ABC):
    """One release of an engine, with the options that it was given."""

    name: ClassVar[str]
    """As its makers write it. `--engine` takes it in any case."""
    options_type: ClassVar[type[Request]] = Request
    """The options that only this engine takes."""
    smaller_kv_dtype: ClassVar[str]
    smaller_quants: ClassVar[tuple[str, ...]]
    """To try when the weights are too big, best quality first."""
    usual_quant: ClassVar[str]
    """The one of those that most people run."""
    gpu_counts: ClassVar[tuple[int, ...]]
    """Those below a whole node that people run it on."""
    overlaps_stages: ClassVar[bool]
    """Whether each pipeline stage works on its own share of the batch at once."""
    can_offload: ClassVar[bool] = False
    """Whether it takes `--offload auto`."""
    takes_uneven_experts: ClassVar[bool] = False
    """Whether expert parallelism may give some GPUs one more expert than the rest."""
    sharded_over_replicas: ClassVar[tuple[Component, ...]] = ()
    """What it shards across all the data-parallel replicas of a server, as it does experts."""
    needs_room_for_context: ClassVar[bool] = True
    """Whether it starts only if its cache holds a sequence of its whole context."""
    timed_parts: ClassVar[tuple[str, ...]] = ("attention", "mlp", "moe")
    """The kinds of part in the models that its speed was fitted on."""
    speed_notes: ClassVar[tuple[str, ...]] = ()

    label: str
    """As `--engine` names this release."""
    sequence_limit: int | None = None
    """The most sequences that one replica runs at once, whatever its memory."""
    concurrency_limit: int | None = None
    """The same, where no flag raises it. It also caps the concurrency that is reported."""
    speculation: Speculation | None = None
    dcp: int = 1
    is_eager: bool = False

    @abstractmethod
    def __init__(self, release: str, options: Any) -> None:
        """`release` is empty for the latest. Raises `ValueError` for one that is not known."""

    @classmethod
    def nearest_release(cls, release: str) -> str:
        """Of those that are known. Nothing, for an engine that is modelled at one."""
        return ""

    @abstractmethod
    def storage(
        self, model: Model, options: WeightFormatOptions, gpus: Sequence[Gpu]
    ) -> Storage: ...

    def inventory(self, storage: Storage) -> Inventory:
        """The model as this engine runs it, which may be with a larger cache than it needs."""
        return lower(storage.model)

    @abstractmethod
    def cache_formats(
        self, storage: Storage, options: CacheDtypeOptions, gpus: Sequence[Gpu]
    ) -> CacheFormats:
        """Refuses a format that it lacks, and picks those that the user did not."""

    def drafts(self, target: ServedModel) -> tuple[ServedModel, ...]:
        """The models that it loads beside the target."""
        return ()

    def usual_layout(self, inventory: Inventory, gpus: tuple[Gpu, ...]) -> Layout:
        """For several cards, where the user gave no layout."""
        return Layout(pp=len(gpus))

    def usual_servers(self, layout: Layout) -> int:
        """Without `--servers`, replicas are one server only where `--ep` spans them."""
        return layout.stage_gpus // max(layout.tp, layout.ep)

    def servers(self, deployment: Deployment) -> int:
        """How many times its command line is to be run."""
        return deployment.layout.servers

    def obstacle_fix(self, deployment: Deployment, workload: Workload) -> Mapping[str, object]:
        """Options that clear an obstacle that depends on the free memory.

        Any other change to the request moves that too, so each remedy asks for them again.
        """
        return {}

    def rank_groups(self, layout: Layout) -> tuple[int, ...]:
        """The sizes of its process groups of adjacent ranks: here the TP group, and a replica."""
        return layout.tp, layout.tp * layout.pp

    def replica_limit(self, deployment: Deployment) -> int | None:
        """`sequence_limit`, for an engine where that depends on the layout."""
        return self.sequence_limit

    def default_sequences(self, deployment: Deployment) -> int | None:
        """What one replica runs at once where no flag sets a limit, if there is such a default."""
        return None

    def planned(self, deployment: Deployment, workload: Workload) -> Deployment:
        """With the settings that depend on the workload filled in, such as `--offload auto`."""
        return deployment

    @abstractmethod
    def refusals(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        """Why the call makes no sense for it, so that there is nothing to size."""

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        """Why it would not start, whatever the memory and the batch."""
        yield from ()

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        """Why it may refuse to start, though the memory is there."""
        yield from ()

    def model_warnings(self, storage: Storage) -> Iterator[str]:
        """Those that hold for any layout and workload, which a search therefore cannot avoid."""
        yield from ()

    @abstractmethod
    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]: ...

    def left_out(self, deployment: Deployment) -> Iterator[str]:
        """What it would also hold, and the verdict does not cover."""
        yield from ()

    def tunings(self, deployment: Deployment, workload: Workload) -> Iterator[Tuning]:
        yield from ()

    @abstractmethod
    def place(self, deployment: Deployment) -> Placement: ...

    def offload_flags(self, deployment: Deployment) -> str:
        """The flags of `fit` that give this placement."""
        return ""

    def loaded_bytes(self, deployment: Deployment, share: Share[Gpu]) -> float:
        """The share's weights on the GPU, with whatever the engine adds as it loads them."""
        return share.stored_bytes

    @abstractmethod
    def allocations(self, deployment: Deployment, workload: Workload) -> list[Allocation]:
        """For one GPU of each pipeline stage."""

    @abstractmethod
    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        """None where the share has no cache."""

    def total_tokens(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, budget_bytes: float
    ) -> int | None:
        """The tokens that such a budget holds, for an engine that counts its cache that way."""
        return None

    def host_buffers(self, deployment: Deployment, workload: Workload) -> tuple[Estimate, Estimate]:
        """Activation and overhead bytes in system memory."""
        return Estimate.exactly(0), Estimate.exactly(0)

    @abstractmethod
    def efficiency(self, device: Device) -> Efficiency: ...

    @abstractmethod
    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        """The most tokens in one step, which a longer prompt is cut into."""

    @abstractmethod
    def command_line(self, deployment: Deployment, workload: Workload, use: "MemoryUse") -> str:
        """For a shell. Some of its limits depend on how much memory is left."""
