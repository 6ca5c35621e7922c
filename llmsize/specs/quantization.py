"""The formats that a checkpoint stores its matrices in."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from llmsize.specs.fields import AnyCase, Count, Size, Spec

QuantFormat = Literal[
    "fp8",
    "fp8-block",
    "fp8-tensor",
    "mxfp8",
    "int8",
    "bnb-int8",
    "int",
    "awq",
    "gptq",
    "nf4",
    "mxfp4",
    "nvfp4",
    "mlx",
    "none",
    "unknown",
]


class Scheme(Spec):
    """A format, and the modules that use it. Of several schemes, the first that matches holds.

    Modules are named as in the checkpoint: exactly, by a glob, or by `re:` and a regular
    expression. `{0-2,7}` stands for those layer or expert numbers.
    """

    format: Annotated[QuantFormat, AnyCase] = Field(
        description="`none` keeps modules unquantized, and `unknown` cannot be sized."
    )
    bits: Annotated[Size, Field(le=16)] | None = Field(None, description="Default: the format's.")
    group_size: Count | None = Field(
        None, description="Inputs that share a scale; 0 is a whole row. Default: the format's."
    )
    scale_bits: Annotated[Size, Field(le=32)] | None = Field(
        None, description="fp8, fp8-block: the width of a scale. Default: the format's."
    )
    zero_point: bool = Field(False, description="int: each group has an offset too.")
    double_quant: bool = Field(True, description="nf4: the scales are quantized too.")
    targets: tuple[str, ...] = Field((), description="Default: what the format's tool converts.")
    ignore: tuple[str, ...] = Field((), description="Modules that this scheme leaves out.")
    method: str | None = Field(None, description="unknown: what the config calls it.")

    @model_validator(mode="after")
    def _bits_suit_the_format(self) -> Self:
        if self.bits and self.format not in ("int", "awq", "gptq", "mlx"):
            raise ValueError(f"{self.format} fixes its bits; remove them, or use the format int")
        if self.scale_bits and self.format not in ("fp8", "fp8-block"):
            raise ValueError(f"{self.format} fixes its scales; remove scale_bits")
        return self
