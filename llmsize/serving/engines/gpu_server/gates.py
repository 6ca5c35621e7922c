"""Holding a deployment against presets/gates.yaml."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from math import gcd
from typing import Any, Literal, NamedTuple

from llmsize.hardware.devices import Gpu
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.gpu_server.options import GpuServerOptions
from llmsize.serving.engines.gpu_server.releases import Release, Version
from llmsize.serving.engines.mlx.checkpoints import is_mlx_checkpoint
from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER
from llmsize.specs.attention import Attention, CompressedAttention, LatentAttention
from llmsize.specs.fields import Spec
from llmsize.specs.model import Model

Condition = Literal[
    "weights", "method", "dtype", "kv", "attention", "family", "speculative", "has", "splits"
]

# Both engines' expert kernels can cut a scale's group into smaller ones, down to this size.
_FINEST_GROUP = 32
_FIRST_WITH_BF16 = (8, 0)


class Gate(Spec):
    when: Mapping[Condition, frozenset[str]] = {}
    below: Release | None = None
    """A compute capability, which is written as a release is."""
    releases: tuple[Release, Release] | tuple[()] | None = None
    unread: tuple[Release, Release] | None = None
    says: str
    source: str

    def is_certain_in(self, version: Version) -> bool:
        if self.releases is None:
            return True
        return len(self.releases) == 2 and self.releases[0] <= version <= self.releases[1]

    def is_unread_in(self, version: Version) -> bool:
        return bool(self.unread and self.unread[0] <= version <= self.unread[1])


class SplitScales(NamedTuple):
    """A matrix that is cut between inputs that share a scale."""

    can_be_refined: bool
    words: str
    advice: str


@cache
def gates_of(engine: str) -> tuple[Gate, ...]:
    return tuple(map(Gate.model_validate, _gate_data()[engine]))


@cache
def _gate_data() -> Mapping[str, Any]:
    return read_document(DATA_FOLDER / "gates.yaml").data


def lack_bf16(gpus: Sequence[Gpu]) -> bool:
    return any(gpu.is_below(_FIRST_WITH_BF16) for gpu in gpus)


class GateFacts:
    """What a gate's conditions ask of one deployment."""

    def __init__(self, deployment: Deployment, options: GpuServerOptions) -> None:
        self.deployment, self.options = deployment, options

    def refusal(self, gate: Gate) -> str | None:
        """None where the gate does not apply."""
        gpus = [gpu for gpu in self.deployment.gpus if not gate.below or gpu.is_below(gate.below)]
        if not (gpus and all(self._holds(*condition) for condition in gate.when.items())):
            return None
        gpu, (model, _, storage, _) = gpus[0], self.deployment.target
        split = self._split_scales if "splits" in gate.when else None
        return gate.says.format(
            gpu=f"{gpu.id} ({gpu.compute_capability})" if gpu.compute_capability else gpu.id,
            weights=storage.label,
            dtype=storage.dtype,
            family=model.family,
            shard=split and split.words,
            shard_advice=split and split.advice,
        )

    def _holds(self, name: Condition, wanted: frozenset[str]) -> bool:
        if name != "splits":
            return bool(self._values[name] & wanted)
        # Only this one needs the model placed, which a search would rather not wait for.
        split = self._split_scales
        return bool(split and ("experts' scales" if split.can_be_refined else "scales") in wanted)

    @cached_property
    def _values(self) -> Mapping[Condition, set[str]]:
        model, _, storage, cache = served = self.deployment.target
        draft = self.options.speculative
        return {
            "weights": _weight_formats(served),
            "method": {_quantization_method(model)} if storage.is_shipped else set(),
            "dtype": {storage.dtype},
            "kv": {cache.kv_dtype},
            "attention": set(attention_kinds(model)),
            "family": {model.family or ""},
            "speculative": {draft.method} if draft else set(),
            "has": self._features(),
        }

    def _features(self) -> set[str]:
        _, _, storage, cache = self.deployment.target
        layout = self.deployment.layout
        features = {
            "quantized weights": storage.label != storage.dtype and not storage.is_gguf,
            "a cache in the other 16-bit format": (
                {cache.kv_dtype, storage.dtype} == {"bf16", "fp16"}
            ),
            "stages": layout.pp > 1,
            "attention dp": layout.attention_dp > 1,
            "dcp": self.options.dcp > 1,
            "lora": self.options.lora_slots,
        }
        return {name for name, is_so in features.items() if is_so}

    @cached_property
    def _split_scales(self) -> SplitScales | None:
        """The worst of them."""
        storage = self.deployment.target.storage
        if self.deployment.layout.expert_gpus == 1 or storage.label == storage.dtype:
            return None
        return None if storage.is_gguf else min(_all_split_scales(self.deployment), default=None)


def attention_kinds(model: Model) -> Iterator[str]:
    for _, part in model.parts():
        if isinstance(part, LatentAttention):
            yield from ("latent", "sparse latent") if part.top_k else ("latent",)
        elif isinstance(part, CompressedAttention):
            yield from ("compressed", "window")
        elif isinstance(part, Attention) and (part.window or part.chunk):
            yield "window"


def _weight_formats(served: ServedModel) -> set[str]:
    storage = served.storage
    if storage.is_gguf:
        return {"gguf"}
    if storage.is_shipped and is_mlx_checkpoint(served.model):
        return {"mlx"}
    return set(storage.label.split(" + "))


def _quantization_method(model: Model) -> str:
    """The tool that made the checkpoint, which decides the engine's loader for it."""
    declared = (model.origin.config or {}).get("quantization_config")
    method = str(declared.get("quant_method", "")) if isinstance(declared, Mapping) else ""
    if any(scheme.format == "int" for scheme in model.settings.quantization):
        return "compressed-tensors"
    is_modelopt = "modelopt" in method or (isinstance(declared, Mapping) and "producer" in declared)
    return "modelopt" if is_modelopt else method


def _all_split_scales(deployment: Deployment) -> Iterator[SplitScales]:
    layout = deployment.layout
    holdings = (holding for share in deployment.placement.stages for holding in share.holdings)
    for weight, stored_as, _ in (one for holding in holdings for one in holding.stored):
        is_expert = weight.component == "experts"
        degree = layout.expert_tp if is_expert else layout.tp
        is_row_parallel = degree > 1 and weight.split and weight.split.axis == 1
        # The engines pad MXFP4 shards themselves.
        if not is_row_parallel or stored_as.name == "mxfp4":
            continue
        channels, group = weight.shape[1], stored_as.group_size or 1
        # Where the groups do not divide the whole matrix, a real checkpoint has others.
        if channels % group and not channels * degree % group:
            yield SplitScales(
                can_be_refined=is_expert and gcd(channels, group) >= _FINEST_GROUP,
                words=f"a shard of {channels} channels splits {stored_as.name}'s groups of {group}",
                advice=f"use --ep {layout.expert_gpus}" if is_expert else "use a lower --tp",
            )
