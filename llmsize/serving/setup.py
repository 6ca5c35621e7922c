"""One way of serving a model, and what an engine must be able to say about it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from llmsize.analysis.kvcache import CacheFormats
from llmsize.hardware.gpus import Gpu
from llmsize.hardware.layout import Layout
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.serving.constants import Efficiency
from llmsize.specs.model import Model
from llmsize.storage.storage import Storage
from llmsize.units import ceil_div


class Setup(NamedTuple):
    model: Model
    storage: Storage
    cache: CacheFormats
    engine: "Engine"
    gpu: Gpu
    layout: Layout
    batch: int
    ctx: int

    @property
    def replica_batch(self) -> int:
        """Data-parallel replicas share the sequences out."""
        return ceil_div(self.batch, self.layout.dp)


class Allocation(NamedTuple):
    """One GPU's memory, before the cache."""

    activations: Estimate
    overhead: Estimate
    budget: Estimate
    """What is left for the cache. Negative where the rest is already too much."""
    unclaimed: Estimate | None = None
    """Where the user fixed the budget: the GPU's memory that is left beside it."""


class Paging(NamedTuple):
    """The cache comes in blocks of one size."""

    block_bytes: float
    blocks_per_sequence: int

    @property
    def sequence_bytes(self) -> float:
        return self.block_bytes * self.blocks_per_sequence

    def concurrency(self, budget_bytes: float) -> float:
        return max(0, budget_bytes // self.block_bytes) / self.blocks_per_sequence


class Engine(ABC):
    """A `stage` is one GPU's share of the inventory."""

    label: str
    smaller_kv_dtype: str
    smaller_quants: tuple[str, ...]
    """To try when the weights are too big, best quality first."""
    gpu_counts: tuple[int, ...]
    """Those below a whole node that people run it on."""
    overlaps_stages: bool
    """Whether each pipeline stage works on its own share of the batch at once."""

    @abstractmethod
    def storage(self, model: Model, dtype: str | None, quant: str | None) -> Storage: ...

    @abstractmethod
    def cache_formats(self, model: Model, asked: CacheFormats, kv_is_chosen: bool) -> CacheFormats:
        """Refuses what it lacks, and picks the KV format if the user did not."""

    @abstractmethod
    def obstacle(self, setup: Setup) -> str | None:
        """Why the engine cannot run that way at all."""

    @abstractmethod
    def loaded_bytes(self, setup: Setup, stage: Inventory) -> float: ...

    @abstractmethod
    def allocation(self, setup: Setup, stage: Inventory, loaded_bytes: float) -> Allocation: ...

    @abstractmethod
    def paging(self, setup: Setup, stage: Inventory) -> Paging | None:
        """None where the stage has no cache."""

    @abstractmethod
    def efficiency(self, gpu: Gpu) -> Efficiency: ...

    @abstractmethod
    def prefill_chunk(self, setup: Setup) -> int:
        """The most tokens in one step."""

    @abstractmethod
    def command_line(self, setup: Setup, cache_blocks: int | None) -> str:
        """For a shell. `cache_blocks` is the fewest that the cache may get."""

    @abstractmethod
    def notes(self, setup: Setup) -> Iterator[str]: ...

    @abstractmethod
    def doubts(self, setup: Setup, stage: Inventory) -> Iterator[str]:
        """Reasons that it may refuse to start, though the memory is there."""
