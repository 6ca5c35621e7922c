"""Reading presets/engines.yaml, which gives each constant's source."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER
from llmsize.specs.fields import Spec


class Efficiency(Spec):
    """Shares of a device's peaks that an engine reaches, and its fixed costs."""

    bandwidth: float
    cache_bandwidth: float
    compute: float
    expert_compute: float
    min_tokens: float
    """Tiles and dequantization make a smaller product cost as much as one of this many tokens."""
    layer_us: float
    all_reduce_us: float
    """For each doubling of the GPUs."""
    error: tuple[float, float]
    """Measured over predicted time on held-out GPUs, at the 10th and 90th percentiles."""


@cache
def engine_data() -> Mapping[str, Any]:
    """Each engine validates its own section."""
    return read_document(DATA_FOLDER / "engines.yaml").data


@cache
def fitted_efficiency(name: str) -> Efficiency:
    return Efficiency.model_validate(engine_data()["speed"][name])
