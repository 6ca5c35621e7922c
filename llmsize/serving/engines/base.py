"""What every engine must be able to say about a deployment."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.hardware.devices import Device, Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.inventory.lower import lower
from llmsize.inventory.records import Inventory
from llmsize.request import Request
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Placement, Share
from llmsize.serving.engines.constants import Efficiency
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
    """Where the user fixed the budget: the GPU's memory that is left beside it."""


class Paging(NamedTuple):
    """The cache comes in blocks of one size."""

    block_bytes: float
    blocks_per_sequence: int

    @property
    def sequence_bytes(self) -> float:
        return self.block_bytes * self.blocks_per_sequence

    def blocks_in(self, budget_bytes: float) -> int:
        return int(max(0, budget_bytes) // self.block_bytes)

    def concurrency(self, budget_bytes: float) -> float:
        return self.blocks_in(budget_bytes) / self.blocks_per_sequence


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
    speed_notes: ClassVar[tuple[str, ...]] = ()

    label: str
    """As `--engine` names this release."""
    sequence_limit: int | None = None
    """The most sequences that one server runs at once, whatever its memory."""
    concurrency_limit: int | None = None
    """The same, where it also holds down the concurrency that is reported."""

    @abstractmethod
    def __init__(self, release: str, options: Any) -> None:
        """`release` is empty for the latest. Raises `ValueError` for one that is not known."""

    @abstractmethod
    def storage(self, model: Model, options: WeightFormatOptions) -> Storage: ...

    def inventory(self, storage: Storage) -> Inventory:
        """The model as this engine runs it, which may be with a larger cache than it needs."""
        return lower(storage.model)

    @abstractmethod
    def cache_formats(self, storage: Storage, options: CacheDtypeOptions) -> CacheFormats:
        """Refuses a format that it lacks, and picks those that the user did not."""

    def usual_layout(self, inventory: Inventory, gpus: tuple[Gpu, ...]) -> Layout:
        """For several cards, where the user gave no layout."""
        return Layout(pp=len(gpus))

    def planned(self, deployment: Deployment, workload: Workload) -> Deployment:
        """With the choices made that the user left to llmsize, and that the workload decides."""
        return deployment

    @abstractmethod
    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        """Why it cannot run that way, whatever the memory."""

    @abstractmethod
    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        """Why it may refuse to start, though the memory is there."""

    def model_warnings(self, storage: Storage) -> Iterator[str]:
        """Those that hold for any layout and workload, which a search therefore cannot avoid."""
        yield from ()

    @abstractmethod
    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]: ...

    @abstractmethod
    def place(self, deployment: Deployment) -> Placement: ...

    def offload_flags(self, deployment: Deployment) -> str:
        """The flags of `fit` that give this placement."""
        return ""

    @abstractmethod
    def loaded_bytes(self, deployment: Deployment, share: Share[Gpu]) -> float: ...

    @abstractmethod
    def allocation(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, loaded_bytes: float
    ) -> Allocation: ...

    @abstractmethod
    def paging(
        self, deployment: Deployment, share: Share[Gpu] | Share[Host], workload: Workload
    ) -> Paging | None:
        """None where the share has no cache."""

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


def path_argument(path: object) -> str:
    """A path for a command line, which neither the shell nor the engine takes for anything else."""
    text = str(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
