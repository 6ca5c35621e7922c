"""From `--dtype` and `--quant`, or from the model as it ships, to a storage."""

import re
from typing import Annotated

from llmsize.dtypes import DtypeOption
from llmsize.errors import LlmsizeError, quoted
from llmsize.inventory.records import Inventory
from llmsize.request import Option
from llmsize.specs.model import Model
from llmsize.specs.quantization import Scheme
from llmsize.storage.gguf_file import FileStorage
from llmsize.storage.gguf_mixes import MixStorage
from llmsize.storage.gguf_rules import MIXES
from llmsize.storage.schemes import SchemeStorage
from llmsize.storage.storage import Storage

QUANTS = ("fp8", "fp8-block", "int8", "awq", "gptq", "nf4", "mxfp4", "nvfp4", "mlx", "none")

_WORTHWHILE_SHARE = 0.8
_OTHER_NAMES = {"awq-marlin": "awq", "gptq-marlin": "gptq", "bitsandbytes": "nf4"}
_OTHER_MIX_NAMES = {"Q3_K": "Q3_K_M", "Q4_K": "Q4_K_M", "Q5_K": "Q5_K_M"}  # llama-quantize's.
# A plain mix with a publisher's prefix or suffix, as in UD-Q4_K_XL, Q6_K_L and i1-Q4_K_M.
_PUBLISHERS_MIX = re.compile(r"(?:UD_|I1_)?(?P<mix>[IT]?Q[1-8]_[A-Z0-9_]{1,5}?)(?:_X{0,2}L)?")
_NEAREST_MIXES = {**_OTHER_MIX_NAMES, "Q8_K": "Q8_0", "TQ1_0": "IQ1_S"}


def parse_quant(value: object) -> str:
    typed = str(value).strip().lower().replace("_", "-")
    as_mix = typed.upper().replace("-", "_")
    if (mix := _OTHER_MIX_NAMES.get(as_mix, as_mix)) in MIXES:
        return mix
    if (name := _OTHER_NAMES.get(typed, typed)) in QUANTS:
        return name
    if typed in ("fp16", "fp32"):
        raise ValueError(f"{typed} is not a quantization; give it to --dtype")
    if nearest := _nearest_plain_mix(as_mix):
        tag = str(value).strip()
        raise ValueError(
            f"{tag} is a publisher's own mix, which only its file can size; give that file or "
            f"org/name:{tag} as the model, or use {nearest}, the nearest plain mix"
        )
    stem = as_mix.removeprefix("I")[:2]
    if alike := [mix for mix in MIXES if mix.removeprefix("I")[:2] == stem]:
        raise ValueError(f"{quoted(value)} is not a GGUF mix; choose from {', '.join(alike)}")
    raise ValueError(
        f"{quoted(value)} is not one of {', '.join(QUANTS)}, or a GGUF mix such as Q4_K_M"
    )


def _nearest_plain_mix(name: str) -> str | None:
    if not (match := _PUBLISHERS_MIX.fullmatch(name)):
        return None
    mix = _NEAREST_MIXES.get(match["mix"], match["mix"])
    return mix if mix in MIXES and match["mix"] != name else None


class WeightFormatOptions(DtypeOption):
    quant: Annotated[
        str | None,
        Option(
            parse_quant,
            "NAME",
            "Quantize the weights: fp8, fp8-block, int8, awq, gptq, nf4, mxfp4, nvfp4, mlx, or "
            "a GGUF mix such as Q4_K_M. Default: as the model ships.",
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


def is_worth_trying(quant: str, model: Model, inventory: Inventory, present: Storage) -> bool:
    """Whether the model's weights are much smaller in that format than in the present one."""
    size_bytes = storage_for(model, quant=quant).size_bytes(inventory)
    return size_bytes < _WORTHWHILE_SHARE * present.size_bytes(inventory)


def loaded_dtype(model: Model) -> str:
    """Engines and quantization tools load an fp32 checkpoint in 16 bits."""
    return "bf16" if model.dtype == "fp32" else model.dtype
