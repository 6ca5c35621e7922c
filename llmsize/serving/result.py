"""What the results of `fit` and `speed` both say about the deployment."""

from dataclasses import dataclass
from typing import Any

from llmsize.analysis.workload import Workload, call_warnings
from llmsize.request import Request
from llmsize.result import Result
from llmsize.serving.deployment import Deployment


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


def deployment_fields(deployment: Deployment, workload: Workload) -> dict[str, Any]:
    model, _, storage, cache = deployment.target
    layout = deployment.layout
    return {
        "model": model.name,
        "engine": deployment.engine.label,
        "gpu": deployment.gpus[0].id,
        "num_gpus": layout.num_gpus,
        "tp": layout.tp,
        "pp": layout.pp,
        "ep": layout.ep,
        "replicas": layout.dp,
        "batch": workload.batch,
        "weight_format": storage.label,
        "kv_dtype": cache.kv_dtype,
    }


def deployment_warnings(
    deployment: Deployment, request: Request, workload: Workload
) -> tuple[str, ...]:
    return (
        *call_warnings(deployment.target.model, request, workload.ctx),
        *dict.fromkeys(deployment.engine.warnings(deployment, workload)),
        *deployment.target.storage.warnings(),
    )
