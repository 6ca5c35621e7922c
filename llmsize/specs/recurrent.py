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
    expand: Positive = 2
    kernel: Size = 4
    dt_rank: Size | None = Field(None, description="Default: hidden_size / 16, rounded up.")
    bias: bool = False
    conv_bias: bool = True
    inner_norms: bool = Field(False, description="Norms on the time step, B and C.")

    def inner_size(self, hidden_size: int) -> int:
        return self.width or max(1, int(hidden_size * self.expand))

    def step_rank(self, hidden_size: int) -> int:
        return self.dt_rank or ceil_div(hidden_size, 16)


class Mamba2(Part):
    """A state-space mixer with one decay for each head (Mamba 2)."""

    key = "mamba2"

    heads: Size
    head_dim: Size
    state: Size = Field(description="State elements for each channel.")
    groups: Size = Field(1, description="The heads share this many B and C vectors.")
    kernel: Size = 4
    bias: Annotated[Literal[False, True, "in", "out"], AnyCase] = Field(
        False, description="Biases on both projections, or on the one named."
    )
    conv_bias: bool = True
    gated_norm: bool = Field(True, description="A norm before the output projection.")


class DeltaNet(Part):
    """Gated DeltaNet: linear attention with the delta rule, and one decay for each head."""

    key = "deltanet"

    key_heads: Size
    value_heads: Size
    key_dim: Size
    value_dim: Size
    kernel: Size = 4
    fused: bool = Field(False, description="The checkpoint holds the inputs as two matrices.")


class Kda(Part):
    """Kimi Delta Attention: the delta rule with one decay for each channel."""

    key = "kda"

    heads: Size
    head_dim: Size
    kernel: Size = 4
    full_rank_gate: bool = Field(False, description="The output gate is one matrix, and not two.")


class ShortConv(Part):
    """A gated depthwise convolution over the last few tokens."""

    key = "conv"

    kernel: Size
    bias: bool = False


AnyRecurrent = Mamba | Mamba2 | DeltaNet | Kda | ShortConv
