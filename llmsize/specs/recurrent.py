"""Parts that carry a state of fixed size from token to token."""

from typing import Annotated, Literal

from pydantic import Field

from llmsize.specs.fields import AnyCase, Positive, Size
from llmsize.specs.part import Part
from llmsize.units import ceil_div


class Mamba(Part):
    """A selective state-space mixer (Mamba 1)."""

    key = "mamba"

    state: Size = Field(description="State elements for each channel.")
    width: Size | None = Field(None, description="Channels. Default: expand times hidden_size.")
    expand: Positive = Field(2, description="Without width: channels for each of hidden_size.")
    kernel: Size = Field(4, description="Tokens that the convolution spans.")
    dt_rank: Size | None = Field(None, description="Default: hidden_size / 16, rounded up.")
    bias: bool = Field(False, description="Biases on the input and output projections.")
    conv_bias: bool = Field(True, description="A bias in the convolution.")
    inner_norms: bool = Field(False, description="Norms on the time step, B and C.")

    def inner_size(self, hidden_size: int) -> int:
        return self.width or max(1, int(hidden_size * self.expand))

    def step_rank(self, hidden_size: int) -> int:
        return self.dt_rank or ceil_div(hidden_size, 16)


class Mamba2(Part):
    """A state-space mixer with one decay for each head (Mamba 2)."""

    key = "mamba2"

    heads: Size = Field(description="Heads, each with its own decay.")
    head_dim: Size = Field(description="Channels in a head.")
    state: Size = Field(description="State elements for each channel.")
    groups: Size = Field(1, description="The heads share this many B and C vectors.")
    kernel: Size = Field(4, description="Tokens that the convolution spans.")
    bias: Annotated[Literal[False, True, "in", "out"], AnyCase] = Field(
        False, description="Biases on both projections, or on the one named."
    )
    conv_bias: bool = Field(True, description="A bias in the convolution.")
    gated_norm: bool = Field(True, description="A norm before the output projection.")


class DeltaNet(Part):
    """Gated DeltaNet: linear attention with the delta rule, and one decay for each head."""

    key = "deltanet"

    key_heads: Size = Field(description="Heads of queries and keys.")
    value_heads: Size = Field(description="Heads of values, each with its own state.")
    key_dim: Size = Field(description="The size of a key head.")
    value_dim: Size = Field(description="The size of a value head.")
    kernel: Size = Field(4, description="Tokens that the convolution spans.")
    fused: bool = Field(False, description="The checkpoint holds the inputs as two matrices.")


class Kda(Part):
    """Kimi Delta Attention: the delta rule with one decay for each channel."""

    key = "kda"

    heads: Size = Field(description="Heads, each with its own state.")
    head_dim: Size = Field(description="The size of a key or value head.")
    kernel: Size = Field(4, description="Tokens that the convolution spans.")
    full_rank_gate: bool = Field(False, description="The output gate is one matrix, and not two.")


class ShortConv(Part):
    """A gated depthwise convolution over the last few tokens."""

    key = "conv"

    kernel: Size = Field(description="Tokens that the convolution spans.")
    bias: bool = Field(False, description="Biases on the convolution and both projections.")


AnyRecurrent = Mamba | Mamba2 | DeltaNet | Kda | ShortConv
