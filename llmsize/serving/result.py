"""What the results of `fit` and `speed` both say about the set-up."""

from dataclasses import dataclass
from typing import Any

from llmsize.result import Result
from llmsize.serving.setup import Setup


@dataclass(frozen=True, kw_only=True)
class ServingResult(Result):
    model: str
    engine: str
    gpu: str
    num_gpus: int
    tp: int
    pp: int
    ep: int
    replicas: int
    batch: int
    weight_format: str
    kv_dtype: str


def setup_fields(setup: Setup) -> dict[str, Any]:
    return {
        "model": setup.model.name,
        "engine": setup.engine.label,
        "gpu": setup.gpu.id,
        "num_gpus": setup.layout.num_gpus,
        "tp": setup.layout.tp,
        "pp": setup.layout.pp,
        "ep": setup.layout.ep,
        "replicas": setup.layout.dp,
        "batch": setup.batch,
        "weight_format": setup.storage.label,
        "kv_dtype": setup.cache.kv_dtype,
    }
