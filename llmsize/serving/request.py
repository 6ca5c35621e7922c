"""From the settings of `fit` and `speed` to a set-up."""

from llmsize.analysis.kvcache import cache_formats, is_automatic
from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.gpus import Gpu, GpuOptions
from llmsize.hardware.layout import LayoutOptions, read_layout
from llmsize.options import Quantity, option, optional
from llmsize.serving.constants import Version, engine_constants, parse_version
from llmsize.serving.llama_cpp import LlamaCpp
from llmsize.serving.setup import Engine, Setup
from llmsize.serving.vllm import Vllm
from llmsize.serving.vllm_launch import VllmTuning
from llmsize.sources.presets import bare
from llmsize.specs.model import Model
from llmsize.storage.choice import parse_quant
from llmsize.storage.gguf_mixes import MIXES
from llmsize.units import parse_bytes, parse_share, parse_size


class ServingOptions(GpuOptions, LayoutOptions, total=False):
    engine: str
    batch: Quantity
    dtype: str
    quant: str
    kv_dtype: str
    state_dtype: str
    gpu_memory_utilization: Quantity
    max_num_seqs: Quantity
    max_num_batched_tokens: Quantity
    kv_cache_memory: Quantity
    no_prefix_caching: bool


def read_setup(model: Model, gpu: Gpu, workload: Workload, options: ServingOptions) -> Setup:
    """The layout is not yet checked against the model or the engine."""
    engine = _engine(options.get("engine") or _usual_engine(model, gpu, options), options)
    storage = engine.storage(model, options.get("dtype"), options.get("quant"))
    loaded, kv_dtype = model.with_settings(dtype=storage.dtype), options.get("kv_dtype")
    asked = cache_formats(loaded, kv_dtype, options.get("state_dtype"))
    cache = engine.cache_formats(loaded, asked, kv_is_chosen=not is_automatic(kv_dtype))
    layout = read_layout(options)
    return Setup(model, storage, cache, engine, gpu, layout, workload.batch, workload.ctx)


def parse_engine(value: object) -> str:
    """`llama.cpp`, or `vllm@` and a release."""
    name, _, release = str(value).strip().lower().partition("@")
    if name == "vllm":
        major, minor = _vllm_version(release) if release else engine_constants().vllm.latest
        return f"vllm@{major}.{minor}"
    if release or bare(name) != "llamacpp":
        raise ValueError(f"{quoted(value)} is not one of vllm, vllm@0.19, llama.cpp")
    return LlamaCpp.label


def _usual_engine(model: Model, gpu: Gpu, options: ServingOptions) -> str:
    """vLLM, unless the weights or the device are llama.cpp's."""
    quant = optional("quant", parse_quant, options.get("quant"))
    is_gguf = quant in MIXES if quant else bool(model.origin.file_bytes)
    return LlamaCpp.label if is_gguf or gpu.kind == "apple" else "vllm"


def _engine(name: str, options: ServingOptions) -> Engine:
    tuning = VllmTuning(
        optional("gpu_memory_utilization", parse_share, options.get("gpu_memory_utilization")),
        optional("max_num_seqs", parse_size, options.get("max_num_seqs")),
        optional("max_num_batched_tokens", parse_size, options.get("max_num_batched_tokens")),
        optional("kv_cache_memory", parse_bytes, options.get("kv_cache_memory")),
        bool(options.get("no_prefix_caching")),
    )
    if (label := option("engine", parse_engine, name)) != LlamaCpp.label:
        return Vllm(parse_version(label.removeprefix("vllm@")), tuning)
    for key, value in tuning._asdict().items():
        if value:
            raise LlmsizeError(f"--{key.replace('_', '-')} is vLLM's; leave it out for llama.cpp")
    return LlamaCpp()


def _vllm_version(text: str) -> Version:
    constants = engine_constants().vllm
    oldest, latest = min(constants.releases), constants.latest
    try:
        version = parse_version(text)
    except ValueError:
        version = (-1, 0)
    if not oldest <= version <= latest:
        known = " to ".join(f"{major}.{minor}" for major, minor in (oldest, latest))
        raise ValueError(f"vLLM {quoted(text)} is not known; choose from {known}")
    return version
