"""Bytes of one matrix in each format, scales and zero points included."""

from typing import NamedTuple

from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.specs.quantization import Scheme
from llmsize.units import ceil_div

WHOLE_ROW = 0


class Format(NamedTuple):
    name: str
    bits: float
    """For each element, before any scales."""
    group_size: int = WHOLE_ROW
    group_bytes: float = 0
    """Scales and zero points of a group."""
    group_rows: int = 1
    column_bytes: int = 0
    tensor_bytes: int = 0
    arithmetic: tuple[str, ...] = ()
    """Narrow tensor-core formats that its kernels use where the GPU has them, best first."""

    def size_bytes(self, shape: tuple[int, ...]) -> float:
        rows, columns = shape if len(shape) == 2 else (1, *shape)
        groups = ceil_div(rows, self.group_rows) * ceil_div(columns, self.group_size or columns)
        scales = groups * self.group_bytes + columns * self.column_bytes + self.tensor_bytes
        return rows * columns * self.bits / 8 + scales

    def for_further_rows(self) -> "Format":
        """For rows stacked under another matrix, which has paid for what they share."""
        return self._replace(column_bytes=0, tensor_bytes=0)


def unquantized(dtype: str) -> Format:
    return Format(dtype, 8 * WEIGHT_DTYPE_BYTES[dtype])


_FP8 = ("fp8",)
_FORMATS = (
    Format("fp8", 8, WHOLE_ROW, 2, arithmetic=_FP8),
    Format("fp8-block", 8, 128, 4, group_rows=128, arithmetic=_FP8),
    Format("fp8-tensor", 8, tensor_bytes=8, arithmetic=_FP8),  # A weight and an input scale.
    Format("mxfp8", 8, 32, 1, arithmetic=_FP8),
    Format("int8", 8, WHOLE_ROW, 2, arithmetic=("int8",)),
    Format("bnb-int8", 8, WHOLE_ROW, 4, tensor_bytes=1, arithmetic=("int8",)),  # A layout flag.
    Format("int", 4, 128, 2),
    Format("awq", 4, 128, 2),
    Format("gptq", 4, 128, 2, column_bytes=4),  # Each input's group index.
    # 8-bit scales with an fp32 scale for every 256 of them, and the code tables of both levels.
    Format("nf4", 4, 64, 1 + 4 / 256, tensor_bytes=(16 + 256) * 4),
    Format("mxfp4", 4, 32, 1),
    Format("nvfp4", 4, 16, 1, tensor_bytes=8, arithmetic=("fp4",)),
    Format("mlx", 4, 64, 4),  # A 16-bit scale and offset.
)
FORMATS = {one.name: one for one in _FORMATS}


def scheme_format(scheme: Scheme) -> Format:
    usual = FORMATS[scheme.format]
    bits = scheme.bits or usual.bits
    group_size = usual.group_size if scheme.group_size is None else scheme.group_size
    group_bytes = scheme.scale_bits / 8 if scheme.scale_bits else usual.group_bytes
    chosen = usual._replace(bits=bits, group_size=group_size, group_bytes=group_bytes)
    if scheme.format == "fp8-block":
        return chosen._replace(group_rows=group_size or 1)
    if scheme.format == "nf4" and not scheme.double_quant:
        return chosen._replace(group_bytes=4, tensor_bytes=16 * 4)
    if scheme.format == "int":
        chosen = chosen._replace(name=f"int{bits}")
    if scheme.zero_point or scheme.format in ("awq", "gptq"):
        return chosen._replace(group_bytes=chosen.group_bytes + bits / 8)
    return chosen
