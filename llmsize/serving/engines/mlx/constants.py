"""mlx-lm's constants and its exceptions for some families, from presets/mlx.yaml."""

from functools import cache

from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER
from llmsize.specs.fields import Spec, Triple


class MlxFamilies(Spec):
    """By a spec's `family`. `model_types` also has the wrappers around them."""

    model_types: frozenset[str]
    wrapped: frozenset[str]
    uses_windows: frozenset[str]
    caches_whole_heads: frozenset[str]
    doubles_index: frozenset[str]
    no_quantized_cache: frozenset[str]
    eight_bit_modules: dict[str, tuple[str, ...]]

    def runs(self, family: str | None) -> bool:
        return family in self.model_types or family in self.wrapped


class MlxConstants(Spec):
    release: str
    cache_step_tokens: int
    prefill_step_tokens: int
    cache_group_size: int
    scan_chunk_tokens: int
    fused_head_sizes: frozenset[int]
    layers_in_flight: Triple
    score_copies: Triple
    batch_copy_share: Triple
    overhead_gib: Triple
    families: MlxFamilies


@cache
def mlx_constants() -> MlxConstants:
    return MlxConstants.model_validate(read_document(DATA_FOLDER / "mlx.yaml").data)
