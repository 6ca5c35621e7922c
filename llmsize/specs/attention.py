"""Parts that attend to earlier tokens."""

from typing import Annotated, Literal

from pydantic import Field

from llmsize.specs.fields import AnyCase, Count, Positive, Size, Spec, Tokens
from llmsize.specs.part import Part
from llmsize.specs.rope import Rope


class Indexer(Spec):
    """Scores every earlier position cheaply, so that attention can keep the best `top_k`."""

    heads: Size = Field(description="The indexer's own query heads.")
    head_dim: Size = Field(description="The size of those heads, and of each cached key.")
    pool: Size = Field(
        1,
        description="One key is cached for this many tokens: their mean in attention, and a "
        "learned mix in mla.",
    )


class Attention(Part):
    """Multi-head, grouped-query or multi-query attention."""

    key = "attention"

    heads: Size = Field(description="Query heads.")
    kv_heads: Size | None = Field(None, description="Default: heads.")
    head_dim: Size | None = Field(None, description="Default: hidden_size / heads.")
    v_dim: Size | None = Field(None, description="The size of a value head. Default: head_dim.")
    bias: Annotated[Literal[False, True, "qkv", "out"], AnyCase] = Field(
        False, description="Biases on all four projections, or on those named."
    )
    qk_norm: Annotated[Literal["head", "per_head", "full", "plain"], AnyCase] | None = Field(
        None,
        description="Norms on queries and keys: one scale that the heads share, a scale for each "
        "head, one norm over the full width, or no parameters.",
    )
    window: Tokens | None = Field(None, description="Attend to this many latest tokens.")
    chunk: Tokens | None = Field(None, description="Attend within chunks of this many tokens.")
    sinks: bool = Field(False, description="A learned logit for each head.")
    gate: Annotated[Literal[False, True, "channel", "head"], AnyCase] = Field(
        False,
        description="A sigmoid gate on the output: from the query's matrix, or from one of its "
        "own, with a value for each channel or for each head.",
    )
    keys_as_values: bool = Field(False, description="No value projection; both are still cached.")
    shared_kv: bool = Field(
        False, description="Read the cache of the last layer that has one with the same window."
    )
    softcap: Positive | None = Field(None, description="Squash the scores with tanh, to this.")
    fused: bool = Field(False, description="The checkpoint holds q, k and v as one matrix.")
    top_k: Tokens | None = Field(
        None, description="Attend to this many positions, chosen by the indexer."
    )
    indexer: Indexer | None = Field(
        None, description="Chooses the `top_k` positions; see `indexer`."
    )
    rope: Rope | None = Field(
        None, description="In place of the top-level `rope`. `null` is no RoPE."
    )

    @property
    def kv_head_count(self) -> int:
        return self.kv_heads or self.heads

    def head_size(self, hidden_size: int) -> int:
        return self.head_dim or hidden_size // self.heads

    def value_size(self, hidden_size: int) -> int:
        return self.v_dim or self.head_size(hidden_size)

    def rotatable_size(self, hidden_size: int) -> int:
        return self.head_size(hidden_size)


class LatentAttention(Part):
    """Multi-head latent attention: all heads share one cached low-rank vector a token."""

    key = "mla"

    heads: Size = Field(description="Query heads.")
    q_rank: Size | None = Field(None, description="Default: a full-rank query projection.")
    kv_rank: Size = Field(description="The size of the latent that is cached for each token.")
    nope_dim: Count = Field(description="The part of a key head that comes from the latent.")
    rope_dim: Count = Field(description="The part that is cached beside it, and rotates.")
    v_dim: Size = Field(description="The size of a value head.")
    bias: bool = Field(False, description="Biases on the down and output projections.")
    gate: Annotated[Literal[False, "channel", "head"], AnyCase] = Field(
        False, description="A sigmoid gate on the output, for each channel or for each head."
    )
    top_k: Tokens | None = Field(
        None,
        description="Attend to this many positions, chosen by this or the last earlier indexer.",
    )
    indexer: Indexer | None = Field(
        None, description="Chooses the `top_k` positions; see `indexer`."
    )
    rope: Rope | None = Field(
        None, description="In place of the top-level `rope`. `null` is no RoPE."
    )

    def rotatable_size(self, hidden_size: int) -> int:
        return self.rope_dim


class CompressedAttention(Part):
    """A short window, plus one pooled entry for every `ratio` tokens. Keys serve as values."""

    key = "compressed_attention"

    heads: Size = Field(description="Query heads, which share one key.")
    head_dim: Size = Field(description="The size of a head, and of each cached entry.")
    q_rank: Size = Field(description="Queries are projected down to this size first.")
    out_groups: Size = Field(description="The heads are projected down in this many groups.")
    out_rank: Size = Field(description="The size of each group after that.")
    window: Tokens = Field(description="Attend to this many latest tokens in full.")
    ratio: Size | None = Field(None, description="Default: the window alone.")
    overlap: bool = Field(False, description="Each entry also pools the previous span.")
    top_k: Tokens | None = Field(None, description="Attend to this many pooled entries.")
    indexer: Indexer | None = Field(
        None, description="Chooses the `top_k` positions; see `indexer`."
    )
    rope: Rope | None = Field(
        None, description="In place of the top-level `rope`. `null` is no RoPE."
    )

    def rotatable_size(self, hidden_size: int) -> int:
        return self.head_dim


AnyAttention = Attention | LatentAttention | CompressedAttention
