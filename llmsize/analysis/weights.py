"""How many bytes the weights take, in a format or as they ship."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from llmsize.analysis.count import count
from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.errors import LlmsizeError
from llmsize.inventory.lower import lower, lower_mtp
from llmsize.inventory.records import COMPONENTS
from llmsize.request import ExplainOption, switch
from llmsize.result import Estimate, ModelResult, ranges_of
from llmsize.sources.checkpoint import measure_checkpoint
from llmsize.sources.hub_ids import parse_hub_id
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions, loaded_dtype, storage_for
from llmsize.storage.storage import Storage, Stored
from llmsize.sweeps.option import VaryOption

_MOST_A_TOWER_SHRINKS = 0.75  # From 16 bits to 4.
_COMMON_QUANTS = ("fp8", "awq", "nvfp4", "Q8_0", "Q4_K_M")


@dataclass(frozen=True)
class ComponentBytes:
    parameters: int
    size_bytes: int
    formats: tuple[str, ...]


@dataclass(frozen=True)
class FormatBytes:
    weight_format: str
    total_bytes: int
    bits_per_weight: float
    exact: bool


@dataclass(frozen=True)
class CheckpointBytes:
    """Measured from safetensors headers."""

    source: str
    files: int
    tensors: int
    total_bytes: int
    complete: bool
    """Every shard is there, and no file ends before its tensors do."""


@dataclass(frozen=True, kw_only=True)
class WeightsResult(ModelResult):
    weight_format: str
    total_bytes: int
    """The language model and its vision tower, or all that a GGUF file holds."""
    bits_per_weight: float
    components: Mapping[str, ComponentBytes]
    mtp_bytes: int
    """Multi-token-prediction layers beside `total_bytes`. A GGUF file's are a component instead."""
    omitted: tuple[str, ...]
    other_formats: tuple[FormatBytes, ...]
    checkpoint: CheckpointBytes | None


class WeightsRequest(ExplainOption, VaryOption, WeightFormatOptions):
    from_checkpoint: Annotated[
        bool, switch("Also sum the real safetensors headers. No weights are fetched.")
    ] = False


def weights(model: Model, request: WeightsRequest) -> WeightsResult:
    """Stored bytes, scales included. With no format given: as it ships, and in common formats."""
    model, dtype, quant = model.as_shipped(), request.dtype, request.quant
    checkpoint, about_files = _checkpoint(model) if request.from_checkpoint else (None, [])
    notes = []
    shipped = () if dtype or quant else model.settings.quantization
    if checkpoint and any(scheme.format == "unknown" for scheme in shipped):
        quant = "none"
        notes.append(
            "Its quantization cannot be sized, so only the checkpoint's figure is as shipped."
        )
    storage = storage_for(model, dtype, quant)
    components = _components(storage)
    own = _summary(storage, components)
    alternatives = [] if dtype or quant else _common_storages(model, storage)
    mtp = None if storage.is_gguf else lower_mtp(model)
    spread = Estimate.around(1, storage.uncertainty)
    total = spread * own.total_bytes + Estimate(0, 0, round(storage.unquantized_experts_bytes))
    if (tower := vision_bytes(storage)) and storage.label != storage.dtype:
        notes.append(f"The vision tower is taken to stay in {storage.dtype}; it may be quantized.")
        total -= Estimate(0, 0, tower * _MOST_A_TOWER_SHRINKS)
    return WeightsResult(
        model=model.name,
        overrides=model.origin.overrides,
        weight_format=storage.label,
        total_bytes=own.total_bytes,
        bits_per_weight=own.bits_per_weight,
        components=components,
        mtp_bytes=round(sum(one.size_bytes for one in storage.stored_group(mtp))) if mtp else 0,
        omitted=model.settings.omitted,
        other_formats=tuple(_summary(other, _components(other)) for other in alternatives),
        checkpoint=checkpoint,
        ranges=ranges_of(
            total_bytes=total,
            # Divided first, so that an end of the range that is the figure itself stays so exactly.
            bits_per_weight=total.map(lambda size: size / own.total_bytes * own.bits_per_weight),
        ),
        assumptions=(*storage.notes(), *notes, *model.origin.notes),
        warnings=(*model.origin.warnings, *storage.warnings(), *about_files),
        explanation=tuple(_explain(storage)) if request.explain else (),
    )


def vision_bytes(storage: Storage) -> int:
    extras = storage.model.settings.extras
    return (
        extras.vision * WEIGHT_DTYPE_BYTES[storage.dtype] if extras and not storage.is_gguf else 0
    )


def _components(storage: Storage) -> dict[str, ComponentBytes]:
    counts = count(storage.model)
    stored: dict[str, list[Stored]] = {name: [] for name in COMPONENTS}
    for one in storage.stored(lower(storage.model)):
        stored[one.weight.component].append(one)
    sizes = {name: round(sum(one.size_bytes for one in group)) for name, group in stored.items()}
    sizes["other"] += storage.loose_bytes - storage.mtp_bytes
    stored["other"] += storage.buffers
    components = {
        name: ComponentBytes(counts.components[name], sizes[name], _main_formats(group))
        for name, group in stored.items()
    }
    if storage.mtp_bytes:
        mtp = storage.mtp_weights
        parameters = sum(one.weight.parameters * one.layers for one in mtp)
        components["mtp"] = ComponentBytes(parameters, storage.mtp_bytes, _main_formats(mtp))
    if tower := vision_bytes(storage):
        components["vision"] = ComponentBytes(counts.extras["vision"], tower, (storage.dtype,))
    return components


def _main_formats(group: Sequence[Stored]) -> tuple[str, ...]:
    """Largest share first, and without the biases' format."""
    sizes: dict[str, float] = {}
    for one in [one for one in group if one.weight.use != "elementwise"] or group:
        sizes[one.format.name] = sizes.get(one.format.name, 0) + one.size_bytes
    return tuple(sorted(filter(sizes.get, sizes), key=lambda name: -sizes[name]))


def _summary(storage: Storage, components: Mapping[str, ComponentBytes]) -> FormatBytes:
    size = sum(component.size_bytes for component in components.values())
    parameters = sum(component.parameters for component in components.values())
    assumes_tower = "vision" in components and storage.label != storage.dtype
    # A file's MTP layers may come with no count of their parameters.
    uncounted_bytes = 0 if storage.mtp_weights else storage.mtp_bytes
    bits = 8 * (size - uncounted_bytes) / parameters
    return FormatBytes(storage.label, size, bits, not (storage.uncertainty or assumes_tower))


def _common_storages(model: Model, shipped: Storage) -> list[Storage]:
    storages = [storage_for(model, loaded_dtype(model))]
    storages += (storage_for(model, quant=quant) for quant in _COMMON_QUANTS)
    return [storage for storage in storages if storage.label != shipped.label]


def _checkpoint(model: Model) -> tuple[CheckpointBytes, list[str]]:
    """With warnings about its files."""
    if model.origin.file_bytes:
        raise LlmsizeError(
            "--from-checkpoint: a GGUF file's sizes are its own already; leave it out"
        )
    named = model.origin.checkpoint or model.source or ""
    if not (where := named if isinstance(named, Path) else parse_hub_id(named)):
        raise LlmsizeError("--from-checkpoint needs a model's folder or Hub id, not a single file")
    found = measure_checkpoint(where)
    warnings = list(found.gaps)
    if others := found.passed_over:
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        warnings.append(
            f"{others[0]}{more}: taken for another copy of the weights, and not counted"
        )
    measured = CheckpointBytes(
        str(where), found.files, found.tensors, found.size_bytes, not found.gaps
    )
    return measured, warnings


def _explain(storage: Storage) -> Iterator[str]:
    tensors: Counter[tuple[str, tuple[int, ...], str, float]] = Counter()
    own = (*storage.stored(lower(storage.model)), *storage.buffers)
    for prefix, group in (("", own), ("mtp ", storage.mtp_weights)):
        for weight, stored_as, layers in group:
            component, name, shape = weight.component, weight.name, weight.shape
            what = prefix + (name if name == component else f"{component} {name}")
            if not weight.tied:
                size = stored_as.size_bytes(shape)
                tensors[what, shape, stored_as.name, size] += len(layers) * weight.copies
    for (what, shape, name, size), copies in tensors.items():
        yield f"{what} = {copies:,} x {size:,.0f} bytes ({' x '.join(map(str, shape))} in {name})"
