"""From `--dtype` and `--quant`, or from the model as it ships, to a storage."""

from typing import Annotated

from llmsize.dtypes import DtypeOption
from llmsize.errors import LlmsizeError, quoted
from llmsize.request import Option
from llmsize.specs.model import Model
from llmsize.specs.quantization import Scheme
from llmsize.storage.gguf_file import FileStorage
from llmsize.storage.gguf_mixes import MIXES, MixStorage
from llmsize.storage.schemes import SchemeStorage
from llmsize.storage.storage import Storage

QUANTS = ("fp8", "fp8-block", "int8", "awq", "gptq", "nf4", "mxfp4", "nvfp4", "mlx", "none")

_OTHER_NAMES = {"awq-marlin": "awq", "gptq-marlin": "gptq", "bitsandbytes": "nf4"}


def parse_quant(value: object) -> str:
    typed = str(value).strip().lower().replace("_", "-")
    if (mix := typed.upper().replace("-", "_")) in MIXES:
        return mix
    if (name := _OTHER_NAMES.get(typed, typed)) in QUANTS:
        return name
    if typed in ("bf16", "fp16", "fp32"):
        raise ValueError(f"{typed} is not a quantization; give it to --dtype")
    raise ValueError(f"{quoted(value)} is not one of {', '.join((*QUANTS, *MIXES))}")


class WeightFormatOptions(DtypeOption):
    quant: Annotated[
        str | None,
        Option(
            parse_quant,
            "NAME",
            "fp8, fp8-block, int8, awq, gptq, nf4, mxfp4, nvfp4, or a GGUF mix: Q4_K_M...",
            aliases=("quantization",),
        ),
    ] = None


def storage_for(model: Model, dtype: str | None = None, quant: str | None = None) -> Storage:
    """`dtype` alone means no quantization; with `quant`, it is the format of what is kept."""
    if quant and quant in MIXES:
        if dtype:
            raise LlmsizeError(f"--dtype: {quant} sets the type of every tensor; leave one out")
        return MixStorage(model, quant)
    if quant == "none" or (dtype and not quant):
        return SchemeStorage(model, dtype or model.dtype, ())
    if quant:
        return SchemeStorage(
            model, dtype or loaded_dtype(model), [Scheme.model_validate({"format": quant})]
        )
    if model.origin.file_bytes:
        return FileStorage(model, model.origin.file_bytes)
    model = model.as_shipped()
    return SchemeStorage(model, model.dtype, model.settings.quantization)


def loaded_dtype(model: Model) -> str:
    """Engines and quantization tools load an fp32 checkpoint in 16 bits."""
    return "bf16" if model.dtype == "fp32" else model.dtype
