"""llama.cpp's constants and its exceptions for some families, from presets/engines.yaml."""

from functools import cache

from llmsize.serving.engines.constants import engine_data
from llmsize.specs.fields import Spec, Triple


class LlamaCppFamilies(Spec):
    """Each is a set of values of a spec's `family`."""

    runs: frozenset[str]
    runs_in_later_builds: frozenset[str]
    uses_windows: frozenset[str]
    caches_whole_heads: frozenset[str]
    has_uneven_heads: frozenset[str]
    fuses_experts: frozenset[str]
    loads_mtp: frozenset[str]


class LlamaCppConstants(Spec):
    build: int
    context_padding: int
    micro_batch: int
    logical_batch: int
    max_sequences: int
    max_gpus: int
    prompt_cache_mib: int
    checkpoints: int
    context_gib: Triple
    host_overhead_gib: Triple
    hbm_targets: frozenset[str]
    families: LlamaCppFamilies


@cache
def llama_cpp_constants() -> LlamaCppConstants:
    return LlamaCppConstants.model_validate(engine_data()["llama_cpp"])
