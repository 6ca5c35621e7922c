"""The inventory's records. They hold elements, never bytes, and know no batch, dtype or GPU."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Literal, NamedTuple, get_args

from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.roles import Role
from llmsize.specs.model import AnyPart

Component = Literal[
    "embedding",
    "attention",
    "recurrent",
    "mlp",
    "experts",
    "shared_experts",
    "router",
    "norm",
    "head",
    "other",
]
COMPONENTS: tuple[Component, ...] = get_args(Component)
FEED_FORWARD: tuple[Component, ...] = ("mlp", "experts", "shared_experts", "router")

# The one axis that is padded to divide, and so never rules a layout out.
VOCABULARY = "vocabulary"

Use = Literal["matmul", "lookup", "elementwise"]
CacheKind = Literal["kv", "latent", "index", "pooled", "convolution", "state"]


class Split(NamedTuple):
    """How tensor parallelism may cut a tensor: into whole `units` along one axis."""

    axis: int
    units: int
    noun: str
    replicates: bool = False
    """With more GPUs than units, each unit is copied instead of the layout being refused."""


class Weight(NamedTuple):
    role: Role
    component: Component
    shape: tuple[int, ...]
    """Of one copy. A matrix is (out, in), and a table (rows, width)."""
    use: Use = "elementwise"
    split: Split | None = None
    copies: int = 1
    used: int = 1
    """How many of the copies one token goes through."""
    tied: bool = False
    """It is the embedding's storage again: work, and no parameters."""
    fused_into: Role | None = None
    """The matrix that the checkpoint stacks this one in."""
    continues_stack: bool = False
    """It is not the first in that stack, so what the stack stores once is already paid for."""
    own_name: str | None = None
    """For a norm, a bias or an extra weight, which its role does not tell apart."""

    @property
    def name(self) -> str:
        return self.own_name or self.role.value

    @property
    def elements(self) -> int:
        """In one copy."""
        return prod(self.shape)

    @property
    def parameters(self) -> int:
        return 0 if self.tied else prod(self.shape) * self.copies

    @property
    def active_parameters(self) -> int:
        return 0 if self.tied else prod(self.shape) * self.used

    @property
    def flops_per_token(self) -> int:
        return 2 * prod(self.shape) * self.used if self.use == "matmul" else 0


class Cache(NamedTuple):
    kind: CacheKind
    elements: int
    """In one entry: a token, a pooled span, or a whole fixed state."""
    reach: Reach = ALL
    split: Split | None = None
    owned: bool = True
    """False where the layer reads another layer's cache, and stores nothing."""
    mha_elements: int = 0
    """What a token would take here with a key and a value for every query head."""

    @property
    def as_stored(self) -> "Cache":
        """Sparse attention reads less of it, and stores the same."""
        return self._replace(reach=self.reach._replace(top_k=None))


class Work(NamedTuple):
    """Products with no weight matrix: attention scores, indexers, scans and convolutions."""

    flops_per_token: int = 0
    flops_per_position: int = 0
    decode_flops_per_position: int = 0
    reach: Reach = ALL


class Piece(NamedTuple):
    """What one part of a block amounts to."""

    part: AnyPart | None
    """None for weights that are in no part, such as those that join an MTP layer to the model."""
    weights: tuple[Weight, ...]
    caches: tuple[Cache, ...] = ()
    work: tuple[Work, ...] = ()

    @property
    def part_key(self) -> str:
        return self.part.key if self.part else ""


class Group(NamedTuple):
    """One distinct block, and the layers that have it."""

    name: str
    layers: tuple[int, ...]
    pieces: tuple[Piece, ...]

    @property
    def weights(self) -> list[Weight]:
        return [weight for piece in self.pieces for weight in piece.weights]

    @property
    def caches(self) -> list[Cache]:
        return [cache for piece in self.pieces for cache in piece.caches]

    @property
    def work(self) -> list[Work]:
        return [work for piece in self.pieces for work in piece.work]


class Inventory(NamedTuple):
    inputs: tuple[Weight, ...]
    """Before the first layer."""
    groups: tuple[Group, ...]
    outputs: tuple[Weight, ...]
    """After the last layer."""

    @property
    def layers(self) -> int:
        return sum(len(group.layers) for group in self.groups)

    def with_pieces(self, change: Callable[[Piece], Piece]) -> "Inventory":
        """With every piece of every group passed through `change`."""
        groups = (one._replace(pieces=tuple(map(change, one.pieces))) for one in self.groups)
        return self._replace(groups=tuple(groups))

    def weights(self) -> Iterator[tuple[Weight, int]]:
        """Every weight, with the number of layers that have it."""
        for weight in self.inputs:
            yield weight, 1
        for group in self.groups:
            for weight in group.weights:
                yield weight, len(group.layers)
        for weight in self.outputs:
            yield weight, 1

    def caches(self) -> Iterator[tuple[Cache, int]]:
        """Every cache, with the number of layers that have it."""
        for group in self.groups:
            for cache in group.caches:
                yield cache, len(group.layers)
