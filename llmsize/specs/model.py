"""A whole model: its settings, its distinct blocks, and the order they come in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat, starmap
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import BeforeValidator, Field

from llmsize.dtypes import WeightDtype, canonical_dtype
from llmsize.errors import FieldPath, Problem
from llmsize.specs.attention import AnyAttention
from llmsize.specs.feedforward import LayerEmbedding, Mlp, Moe
from llmsize.specs.fields import AnyCase, Count, Positive, Size, Spec, Tokens
from llmsize.specs.origin import Origin
from llmsize.specs.part import ExtraWeights
from llmsize.specs.quantization import Scheme
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.units import ceil_div, plural

MAX_LAYERS = 10_000
FORMAT_VERSION = 1

AnyPart = AnyAttention | AnyRecurrent | Mlp | Moe | LayerEmbedding
Block = tuple[AnyPart, ...]
"""The parts of one layer, in order."""
PART_TYPES: Mapping[str, type[AnyPart]] = {part.key: part for part in get_args(AnyPart)}

NormKind = Literal["rms", "centered_rms", "layer", "layer_no_bias", "plain"]
Dtype = Annotated[WeightDtype, BeforeValidator(canonical_dtype)]


def _as_schemes(value: Any) -> Any:
    """Let one scheme stand without its list, and a format without its scheme."""
    entries = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [{"format": entry} if isinstance(entry, str) else entry for entry in entries]


class Extras(Spec):
    """What ships beside the language model."""

    vision: Count = Field(0, description="Parameters of the vision tower and its projector.")
    mtp_layers: Annotated[Count, Field(le=MAX_LAYERS)] = Field(
        0, description="Multi-token-prediction layers."
    )
    mtp_block: str | None = Field(None, description="Their block. Default: the last layer's.")


class Settings(Spec):
    """Everything about a model that is not in a block."""

    name: str = Field("model", description="Default: the file's name.")
    source: str | None = Field(None, description="The Hub id that the figures come from.")
    family: Annotated[str, AnyCase] | None = Field(
        None,
        description="The `model_type` that it came from. It changes no count, and picks an "
        "engine's exceptions for that type.",
    )
    vocab_size: Size = Field(description="Tokens in the vocabulary, and so rows in the embedding.")
    hidden_size: Size = Field(description="The width of the residual stream.")
    layers: Annotated[Size, Field(le=MAX_LAYERS)] = Field(description="How many layers there are.")
    context: Tokens | None = Field(None, description="The longest sequence. Default: no limit.")
    tie_embeddings: bool = Field(False, description="The head shares the embedding's weights.")
    norm: Annotated[NormKind, AnyCase] = Field(
        "rms",
        description="RMSNorm, RMSNorm scaled by 1 + weight, LayerNorm with or without a bias, "
        "or LayerNorm with no parameters.",
    )
    learned_positions: bool = Field(False, description="A table with a row for each position.")
    position_offset: Count = Field(0, description="Unused rows at the start of that table.")
    embedding_dim: Size | None = Field(
        None, description="The embedding and head work at this size, through projections."
    )
    embedding_norm: bool = Field(False, description="A norm after the embedding.")
    final_norm: bool = Field(True, description="A norm before the head.")
    head_outputs: Count | None = Field(
        None, description="A classifier's labels, or 0 for no head. Default: vocab_size."
    )
    head_bias: bool = Field(False, description="A bias in the head.")
    logit_softcap: Positive | None = Field(None, description="Squash the logits with tanh.")
    extra_weights: ExtraWeights = Field(
        (), description="One-off tensors outside the layers; see `extra_weights`."
    )
    dtype: Dtype = Field("bf16", description="The format of weights that are not quantized.")
    quantization: Annotated[tuple[Scheme, ...], BeforeValidator(_as_schemes)] = Field(
        (), description="The formats that the checkpoint ships in; see `quantization`."
    )
    kv_dtype: Annotated[Literal["fp8"], BeforeValidator(canonical_dtype)] | None = Field(
        None, description="The KV format that the checkpoint asks its engine for."
    )
    state_dtype: Dtype = Field("fp32", description="The format of recurrent state.")
    extras: Extras | None = Field(None, description="A vision tower or MTP layers; see `extras`.")
    omitted: tuple[str, ...] = Field((), description="What the source declares and is not counted.")

    @property
    def logits(self) -> int:
        """The head's outputs for one token."""
        return self.vocab_size if self.head_outputs is None else self.head_outputs


class Run(NamedTuple):
    """Consecutive layers with the same block."""

    block: str
    layers: int


@dataclass(frozen=True)
class Model:
    """A language model's architecture. `llmsize.load` makes one.

    `name`, `source`, `family`, `vocab_size`, `hidden_size`, `layers`, `context`, `tie_embeddings`
    and `dtype` are public, and mean what they do in a spec. The rest is internal.
    """

    settings: Settings
    blocks: Mapping[str, Block]
    pattern: tuple[Run, ...]
    first: tuple[Run, ...] = ()
    origin: Origin = field(default_factory=Origin, compare=False)

    def __repr__(self) -> str:
        return f"<Model {self.name}: {plural(self.layers, 'layer')} of width {self.hidden_size:,}>"

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def source(self) -> str | None:
        return self.settings.source

    @property
    def family(self) -> str | None:
        return self.settings.family

    @property
    def vocab_size(self) -> int:
        return self.settings.vocab_size

    @property
    def hidden_size(self) -> int:
        return self.settings.hidden_size

    @property
    def layers(self) -> int:
        return self.settings.layers

    @property
    def context(self) -> int | None:
        return self.settings.context

    @property
    def tie_embeddings(self) -> bool:
        return self.settings.tie_embeddings

    @property
    def dtype(self) -> WeightDtype:
        return self.settings.dtype

    @property
    def layer_blocks(self) -> list[str]:
        """Each layer's block: `first`, then `pattern` over and over."""
        layers = self.settings.layers
        first, pattern = (_spelt_out(runs, layers) for runs in (self.first, self.pattern))
        return (first + pattern * ceil_div(layers, len(pattern)))[:layers]

    def parts(self) -> Iterator[tuple[FieldPath, AnyPart]]:
        """Every distinct part, with the path that `--set` knows it by."""
        for name, block in self.blocks.items():
            for part in block:
                yield ("blocks", name, part.key), part

    def has_part(self, kind: type | UnionType) -> bool:
        return any(isinstance(part, kind) for _, part in self.parts())

    def with_settings(self, **changes: object) -> "Model":
        return replace(self, settings=self.settings.replace(**changes))

    def with_parts(self, change: Callable[[AnyPart], AnyPart]) -> "Model":
        """With every part of every block passed through `change`."""
        blocks = {name: tuple(map(change, block)) for name, block in self.blocks.items()}
        return replace(self, blocks=blocks)

    def as_shipped(self) -> "Model":
        """With the quantization that some checkpoints declare only in a file of its own.

        Only the questions that price weights ask, so the others fetch nothing but the config.
        """
        if self.settings.quantization or not self.origin.shipped_format:
            return self
        found = self.origin.shipped_format(self.settings.layers)
        origin = replace(self.origin, shipped_format=None)
        if isinstance(found, Problem):
            return replace(self, origin=replace(origin, problems=(*origin.problems, found)))
        return replace(self.with_settings(**found), origin=origin)


def _spelt_out(runs: tuple[Run, ...], limit: int) -> list[str]:
    return list(islice(chain.from_iterable(starmap(repeat, runs)), limit))
