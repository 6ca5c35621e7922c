"""From the settings of `fit` and `speed` to a set-up."""

from llmsize.analysis.cache import CacheFormats, cache_formats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import parse_cache_dtype
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.gpus import Gpu, GpuOptions
from llmsize.hardware.layout import LayoutOptions, read_layout
from llmsize.options import Quantity, option, optional
from llmsize.serving.constants import Version, engine_constants, parse_version
from llmsize.serving.llama_cpp import LlamaCpp
from llmsize.serving.setup import Engine, Setup
from llmsize.serving.vllm import Vllm, VllmTuning
from llmsize.sources.presets import bare
from llmsize.specs.model import Model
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
    engine = _engine(options)
    storage = engine.storage(model, options.get("dtype"), options.get("quant"))
    asked = options.get("kv_dtype")
    asked = None if str(asked).lower() == "auto" else optional("kv_dtype", parse_cache_dtype, asked)
    cache = CacheFormats(
        engine.kv_dtype(model.with_settings(dtype=storage.dtype), asked),
        cache_formats(model, None, options.get("state_dtype")).state_dtype,
    )
    return Setup(
        model, storage, cache, engine, gpu, read_layout(options), workload.batch, workload.ctx
    )


def _engine(options: ServingOptions) -> Engine:
    tuning = VllmTuning(
        optional("gpu_memory_utilization", parse_share, options.get("gpu_memory_utilization")),
        optional("max_num_seqs", parse_size, options.get("max_num_seqs")),
        optional("max_num_batched_tokens", parse_size, options.get("max_num_batched_tokens")),
        optional("kv_cache_memory", parse_bytes, options.get("kv_cache_memory")),
        bool(options.get("no_prefix_caching")),
    )
    if version := option("engine", parse_engine, options.get("engine") or "vllm"):
        return Vllm(version, tuning)
    for key, value in tuning._asdict().items():
        if value:
            raise LlmsizeError(f"--{key.replace('_', '-')} is vLLM's; leave it out for llama.cpp")
    return LlamaCpp()


def parse_engine(value: object) -> Version | None:
    """A vLLM release, or None for llama.cpp."""
    name, _, release = str(value).strip().lower().partition("@")
    if name == "vllm":
        return _vllm_version(release) if release else engine_constants().vllm.latest
    if release or bare(name) != "llamacpp":
        raise ValueError(f"{quoted(value)} is not one of vllm, vllm@0.19, llama.cpp")
    return None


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
