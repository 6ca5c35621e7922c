"""The flags that `fit` and `speed` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from llmsize.cli.flags import CacheDtypes, Device, Parallelism, WeightFormats, flag


def _engine_flag(*names: str, metavar: str | None = None, help: str) -> Any:
    return flag(*names, metavar=metavar, panel="Engine", help=help)


@dataclass(frozen=True)
class Serving(Parallelism, Device, CacheDtypes, WeightFormats):
    engine: Annotated[
        str | None,
        _engine_flag(
            "--engine",
            metavar="NAME",
            help="vllm (default), vllm@0.19, or llama.cpp (default for GGUF or a Mac).",
        ),
    ] = None
    gpu_memory_utilization: Annotated[
        str | None,
        _engine_flag("--gpu-memory-utilization", metavar="SHARE", help="As in vLLM."),
    ] = None
    max_num_seqs: Annotated[
        str | None, _engine_flag("--max-num-seqs", metavar="N", help="As in vLLM.")
    ] = None
    max_num_batched_tokens: Annotated[
        str | None, _engine_flag("--max-num-batched-tokens", metavar="N", help="As in vLLM.")
    ] = None
    kv_cache_memory: Annotated[
        str | None,
        _engine_flag(
            "--kv-cache-memory", metavar="SIZE", help="vLLM's cache on each GPU, if known."
        ),
    ] = None
    no_prefix_caching: Annotated[
        bool,
        _engine_flag("--no-prefix-caching", help="vLLM then keeps one recurrent state, not two."),
    ] = False
