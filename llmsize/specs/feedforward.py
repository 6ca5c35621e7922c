"""Parts that work on each token alone."""

from typing import Self

from pydantic import Field, model_validator

from llmsize.specs.fields import Count, Positive, Size
from llmsize.specs.part import ExtraWeight, Part


class Mlp(Part):
    """A feed-forward network."""

    key = "mlp"

    width: Size | None = Field(
        None, description="The inner size, which configs call `intermediate_size`."
    )
    expand: Positive | None = Field(None, description="Without width: this times hidden_size.")
    gated: bool = Field(True, description="Three matrices, as in SwiGLU, and not two.")
    bias: bool = Field(False, description="A bias for each matrix.")
    fused: bool = Field(False, description="The checkpoint holds gate and up as one matrix.")

    def inner_size(self, hidden_size: int) -> int:
        return self.width or max(1, int(hidden_size * (self.expand or 0)))

    @model_validator(mode="after")
    def _has_a_width(self) -> Self:
        if not (self.width or self.expand):
            raise ValueError("width is missing; add it")
        return self


class Moe(Part):
    """A mixture of experts: each token goes through `top_k` of them, and the shared one."""

    key = "moe"

    experts: Size = Field(description="Routed experts in a layer.")
    top_k: Size = Field(description="How many of them one token goes through.")
    width: Size = Field(description="The width of one routed expert.")
    shared_width: Count = Field(0, description="The shared experts' widths, summed.")
    shared_follows_width: bool = Field(
        False, description="Shared experts are as wide as routed ones, so `--set` changes both."
    )
    shared_gate: bool = Field(False, description="A sigmoid gate on the shared expert.")
    latent_dim: Size | None = Field(None, description="Routed experts work at this size.")
    gated: bool = Field(True, description="Three matrices an expert, and not two.")
    bias: bool = Field(False, description="Biases in the routed experts.")
    shared_bias: bool = Field(False, description="Biases in the shared and latent matrices.")
    router_bias: bool = Field(False, description="A bias in the router.")
    extra_weights: tuple[ExtraWeight, ...] = ()

    @classmethod
    def in_place_of(cls, mlp: Mlp, *, experts: int, top_k: int, width: int) -> Self:
        """Experts that are built like the MLP, with its norms."""
        kept = {key: getattr(mlp, key) for key in (*Part.model_fields, "gated", "bias")}
        return cls(experts=experts, top_k=top_k, width=width, **kept)


class LayerEmbedding(Part):
    """A small embedding table of the layer's own, gated by the hidden state."""

    key = "layer_embedding"

    width: Size = Field(description="The size of a row of the table.")
    vocab_size: Size | None = Field(None, description="Default: the model's.")
