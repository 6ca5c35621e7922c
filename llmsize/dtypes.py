"""Element formats: their names, other spellings and sizes."""

from collections.abc import Mapping
from typing import Annotated, Literal

from llmsize.errors import quoted
from llmsize.request import Option, Request

WeightDtype = Literal["fp32", "bf16", "fp16"]

WEIGHT_DTYPE_BYTES: Mapping[str, int] = {"fp32": 4, "bf16": 2, "fp16": 2}
# Hugging Face configs and vLLM's flags both use these names.
TORCH_DTYPE_NAMES: Mapping[str, str] = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}

# llama.cpp's formats keep a 16-bit scale (and for `_1`, an offset) for every 32 elements.
CACHE_DTYPE_BITS: Mapping[str, float] = {
    "fp32": 32,
    "bf16": 16,
    "fp16": 16,
    "fp8": 8,
    "int8": 8,
    "q8_0": 8.5,
    "q5_1": 6,
    "q5_0": 5.5,
    "q4_1": 5,
    "q4_0": 4.5,
}

_SPELLINGS = {
    "fp32": ("float32", "f32", "float"),
    "bf16": ("bfloat16",),
    "fp16": ("float16", "f16", "half"),
    "fp8": ("float8", "fp8_e4m3", "fp8_e5m2", "float8_e4m3fn", "float8_e5m2"),
}
_CANONICAL = {spelling: name for name, others in _SPELLINGS.items() for spelling in others}


def canonical_dtype(value: object) -> str:
    name = str(value).strip().lower().removeprefix("torch.")
    return _CANONICAL.get(name, name)


def parse_weight_dtype(value: object) -> str:
    if canonical_dtype(value) in CACHE_DTYPE_BITS.keys() - WEIGHT_DTYPE_BYTES.keys():
        raise ValueError(f"{quoted(value)} is a quantization; give it to `weights --quant`")
    return _parse(value, WEIGHT_DTYPE_BYTES)


def parse_cache_dtype(value: object) -> str | None:
    """None for `auto`, which is vLLM's word for the default."""
    return None if canonical_dtype(value) == "auto" else _parse(value, CACHE_DTYPE_BITS)


def _parse(value: object, known: Mapping[str, float]) -> str:
    if (name := canonical_dtype(value)) not in known:
        raise ValueError(f"{quoted(value)} is not a known format; choose from {', '.join(known)}")
    return name


class DtypeOption(Request):
    dtype: Annotated[
        str | None,
        Option(
            parse_weight_dtype,
            "NAME",
            "The weights' format: fp32, bf16 or fp16. Default: the model's own.",
        ),
    ] = None


KvDtype = Annotated[
    str | None,
    Option(
        parse_cache_dtype,
        "NAME",
        "The KV cache's format, such as bf16, fp8, q8_0 or q4_0. Default: 16 bits.",
        aliases=("kv_cache_dtype",),
    ),
]


class CacheDtypeOptions(Request):
    kv_dtype: KvDtype = None
    state_dtype: Annotated[
        str | None,
        Option(
            parse_cache_dtype,
            "NAME",
            "The format of recurrent state, as in Mamba. Default: the config's, else fp32.",
        ),
    ] = None
