"""vLLM's constants for each release, from presets/engines.yaml."""

from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from llmsize.serving.engines.constants import engine_data
from llmsize.specs.fields import Spec, Triple

Version = tuple[int, int]


def parse_version(text: object) -> Version:
    major, minor, *_ = str(text).removeprefix("v").split(".")
    return int(major), int(minor)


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
    vocabulary_multiple: int
    mxfp4_padding: dict[str, int]

    def release(self, version: Version) -> VllmRelease:
        changes = (fields for since, fields in self.releases.items() if since <= version)
        return VllmRelease.model_validate({k: v for fields in changes for k, v in fields.items()})


def format_version(version: Version) -> str:
    return ".".join(map(str, version))


@cache
def vllm_constants() -> VllmConstants:
    return VllmConstants.model_validate(engine_data()["vllm"])
