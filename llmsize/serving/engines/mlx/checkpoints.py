"""The weights that mlx-lm loads as they are, and those that `mlx_lm.convert` makes."""

from llmsize.errors import LlmsizeError
from llmsize.serving.engines.mlx.constants import mlx_constants
from llmsize.specs.model import Model
from llmsize.specs.quantization import Scheme
from llmsize.storage.choice import WeightFormatOptions, loaded_dtype, storage_for
from llmsize.storage.schemes import SchemeStorage
from llmsize.storage.storage import Storage

_ADVICE = "use --quant mlx (4 bits), --dtype bf16, or an MLX checkpoint"
# gpt-oss's own format: `load_model` (utils.py) takes its experts unchanged.
_MXFP4_EXPERTS = ("mxfp4", ())


def is_mlx_checkpoint(model: Model) -> bool:
    """Only MLX puts every matrix, the embedding included, in one of the float formats."""
    schemes = model.settings.quantization
    return any(scheme.format == "mlx" or scheme.targets == ("*",) for scheme in schemes)


def mlx_storage(model: Model, options: WeightFormatOptions) -> Storage:
    dtype, quant = options.dtype, options.quant
    if quant == "mlx":
        return _quantized(model, dtype)
    if quant == "mxfp4" and _ships_mxfp4_experts(model) and not dtype:
        return storage_for(model)
    if quant not in (None, "none"):
        raise LlmsizeError(f"--quant: MLX is not sized in {quant}; {_ADVICE}")
    if quant or dtype:
        return storage_for(model, dtype, quant)
    if model.origin.file_bytes:
        raise LlmsizeError(f"mlx-lm does not read GGUF; {_ADVICE}, or --engine llama.cpp")
    schemes = model.settings.quantization
    if schemes and not (is_mlx_checkpoint(model) or _ships_mxfp4_experts(model)):
        shipped = schemes[-1].method or schemes[-1].format
        raise LlmsizeError(f"{model.name} ships in {shipped}, which MLX is not sized in; {_ADVICE}")
    return storage_for(model)


def needs_converting(storage: Storage) -> bool:
    """mlx-lm has no flag that casts or quantizes weights as it loads them."""
    model = storage.model
    return bool(model.origin.file_bytes) or not storage.is_shipped or storage.dtype != model.dtype


def eight_bit_modules(model: Model) -> tuple[str, ...]:
    return mlx_constants().families.eight_bit_modules.get(model.family or "", ())


def _quantized(model: Model, dtype: str | None) -> Storage:
    """As `quantize_model` (utils.py) does it, which passes over what is quantized already."""
    usual = Scheme(format="mlx")
    shipped = model.settings.quantization
    if not dtype and shipped in ((usual,), (usual.replace(bits=4, group_size=64),)):
        return storage_for(model)
    schemes = list(shipped) if _ships_mxfp4_experts(model) else []
    modules = eight_bit_modules(model)
    if targets := tuple(name for name in modules if name != "lm_head" or not model.tie_embeddings):
        schemes.append(Scheme(format="mlx", bits=8, targets=targets))
    return SchemeStorage(model, dtype or loaded_dtype(model), [*schemes, usual])


def _ships_mxfp4_experts(model: Model) -> bool:
    return [(one.format, one.targets) for one in model.settings.quantization] == [_MXFP4_EXPERTS]
