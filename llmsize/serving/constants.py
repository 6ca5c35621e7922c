"""The typed view of presets/engines.yaml, which gives each constant's source."""

from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from llmsize.result import Estimate
from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER
from llmsize.specs.fields import Spec

Version = tuple[int, int]


def parse_version(text: object) -> Version:
    major, minor, *_ = str(text).removeprefix("v").split(".")
    return int(major), int(minor)


Triple = Annotated[Estimate, BeforeValidator(lambda values: Estimate(*map(float, values)))]
Release = Annotated[Version, BeforeValidator(parse_version)]


class Margin(Spec):
    floor_gib: float
    amd_floor_gib: float
    activation_share: float


class VllmRelease(Spec):
    utilization: float
    margin: Margin | None = None
    block_tokens: int
    batches_in_flight: int
    graphs_gib: Triple
    sampler_bytes: Triple
    tensor_parallel_gib: Triple


class SchedulerDefaults(Spec):
    min_gib: float
    since: Release = (0, 0)
    unless: tuple[str, ...] = ()
    batched_tokens: int
    sequences: int


class VllmConstants(Spec):
    latest: Release
    logged_until: Release
    releases: dict[Release, dict[str, Any]]
    non_torch_gib: Triple
    fast_link_gb_s: float
    slow_link_tensor_parallel_gib: Triple
    context_gib: Triple
    scheduler: tuple[SchedulerDefaults, ...]
    mxfp4_padding: dict[str, int]

    def release(self, version: Version) -> VllmRelease:
        changes = (fields for since, fields in self.releases.items() if since <= version)
        return VllmRelease.model_validate({k: v for fields in changes for k, v in fields.items()})


class LlamaCppConstants(Spec):
    context_padding: int
    micro_batch: int
    context_gib: Triple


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


class EngineConstants(Spec):
    vllm: VllmConstants
    llama_cpp: LlamaCppConstants
    speed: dict[str, Efficiency]


@cache
def engine_constants() -> EngineConstants:
    return EngineConstants.model_validate(read_document(DATA_FOLDER / "engines.yaml").data)
