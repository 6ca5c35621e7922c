"""Rotary position embeddings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from llmsize.specs.fields import AnyCase, Positive, Size, Spec, Tokens

ScalingType = Literal["linear", "ntk", "dynamic", "yarn", "llama3", "longrope"]

_REQUIRED: dict[ScalingType, tuple[str, ...]] = {
    "linear": ("factor",),
    "ntk": ("factor",),
    "dynamic": ("factor", "original_context"),
    "yarn": ("factor", "original_context"),
    "llama3": ("factor", "original_context"),
    "longrope": ("original_context", "short_factors", "long_factors"),
}
_OPTIONAL: dict[ScalingType, tuple[str, ...]] = {
    "yarn": ("beta_fast", "beta_slow", "truncate"),
    "llama3": ("low_freq_factor", "high_freq_factor"),
}


class Scaling(Spec):
    """How frequencies are slowed to reach past the context that the model was trained on."""

    type: Annotated[ScalingType, AnyCase] = Field(
        description="The method, as in a config's `rope_type`."
    )
    factor: Positive = Field(1, description="How many times slower the slowest pairs turn.")
    original_context: Tokens = Field(1, description="The context before scaling.")
    beta_fast: Positive = Field(32, description="yarn: pairs with more turns are left alone.")
    beta_slow: Positive = Field(1, description="yarn: pairs with fewer turns are fully slowed.")
    truncate: bool = Field(True, description="yarn: round the ends of the ramp to whole pairs.")
    low_freq_factor: Positive = Field(1, description="llama3: like beta_slow.")
    high_freq_factor: Positive = Field(4, description="llama3: like beta_fast.")
    short_factors: tuple[Positive, ...] = Field(
        (), description="longrope: a divisor for each pair, up to the original context."
    )
    long_factors: tuple[Positive, ...] = Field((), description="longrope: the divisors past it.")

    @property
    def required_keys(self) -> tuple[str, ...]:
        return _REQUIRED[self.type]

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        if missing := [key for key in self.required_keys if key not in self.model_fields_set]:
            raise ValueError(f"{self.type} scaling needs {missing[0]}; add it")
        used = {"type", *self.required_keys, *_OPTIONAL.get(self.type, ())}
        if unused := sorted(self.model_fields_set - used):
            raise ValueError(f"{self.type} scaling does not use {unused[0]}; remove it")
        if self.high_freq_factor < self.low_freq_factor:
            raise ValueError("high_freq_factor is below low_freq_factor; swap them")
        return self


class Rope(Spec):
    """Pair i of a head turns by base^(-2i / dims) radians a token."""

    base: Annotated[Positive, Field(gt=1)] = Field(
        description="`rope_theta` in a config. A higher one gives longer wavelengths."
    )
    fraction: Annotated[Positive, Field(le=1)] = Field(
        1, description="The share of each head that rotates."
    )
    dims: Size | None = Field(None, description="The rotary size itself, in place of fraction.")
    proportional: bool = Field(
        False, description="Space the frequencies over the whole head, and stop the slow pairs."
    )
    scaling: Scaling | None = Field(None, description="For a longer context; see `rope.scaling`.")

    def rotary_dims(self, head_dim: int) -> int:
        if self.dims:
            return self.dims
        dims = int(head_dim * self.fraction)
        return dims // 2 * 2 if self.proportional else dims
