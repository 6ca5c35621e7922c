"""The options of `vllm serve` that change its memory."""

from typing import Annotated

from llmsize.request import Option, Request, switch
from llmsize.units import parse_bytes, parse_share, parse_size


class VllmOptions(Request):
    gpu_memory_utilization: Annotated[
        float | None, Option(parse_share, "SHARE", "As in vLLM.", "Engine")
    ] = None
    max_num_seqs: Annotated[int | None, Option(parse_size, "N", "As in vLLM.", "Engine")] = None
    max_num_batched_tokens: Annotated[
        int | None, Option(parse_size, "N", "As in vLLM.", "Engine")
    ] = None
    kv_cache_memory: Annotated[
        int | None, Option(parse_bytes, "SIZE", "vLLM's cache on each GPU, if known.", "Engine")
    ] = None
    no_prefix_caching: Annotated[
        bool, switch("vLLM then keeps one recurrent state, not two.", "Engine")
    ] = False
