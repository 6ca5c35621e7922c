"""How a family's config keys are found in a GGUF file. Each family's table is beside its record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import nextafter
from typing import Any

from llmsize.sources.hf.config import Config

# llama.cpp's converter stops a pair from rotating by dividing its frequency by 1e30.
_STOPPED = 1e29
_YARN_RAMP = ("beta_fast", "beta_slow")


@dataclass(frozen=True)
class Converted:
    """What a GGUF file says of its language model. Tensors go by names such as `attn_q` and
    `attn_q.bias`, with no block number and no `.weight`."""

    settings: Config
    """The metadata under the architecture's name."""
    layers: int
    shapes: Mapping[str, Mapping[int | None, tuple[int, ...]]]
    """For each tensor, by layer. The row length comes first."""
    rope_divisors: Mapping[str, list[float]]
    """The values in `rope_freqs` and its like: a divisor for each pair."""

    def has(self, *tensors: str) -> bool:
        """Whether it has any of them."""
        return any(tensor in self.shapes for tensor in tensors)

    def layers_with(self, tensor: str) -> list[bool]:
        return [layer in self.shapes.get(tensor, ()) for layer in range(self.layers)]

    def rows(self, tensor: str) -> int:
        """In the first layer that has it. Zero where none has."""
        shape = next(iter(self.shapes.get(tensor, {}).values()), (0,))
        return shape[1] if len(shape) > 1 else 0

    def head_size(self, suffix: str = "") -> int:
        size = self.settings.count
        usual = size("embedding_length") // max(1, size("attention.head_count"))
        return size(f"attention.key_length{suffix}") or size("attention.key_length") or usual


GgufKeys = Mapping[str, str | Callable[[Converted], object] | int | None]
"""For each config key: the metadata key with its value, a function that finds it, or the value."""


@dataclass(frozen=True)
class Gguf:
    """How llama.cpp's converter writes a family (its conversion/ folder)."""

    architectures: tuple[str, ...]
    """Each `general.architecture` that means it."""
    keys: GgufKeys = field(default_factory=dict)
    """Those that gguf/as_config.py lacks, or has wrong for this family."""
    when: Callable[[Converted], object] | None = None
    """What tells its files apart, where the architecture is otherwise another family's."""
    parameters_per_element: Mapping[str, int] = field(default_factory=dict)
    """By tensor, where it is not 1: 0 for a constant, and 2 for two weights multiplied together."""
    parameters_in_metadata: int = 0
    """For each layer."""


def has(*tensors: str) -> Callable[[Converted], bool]:
    return lambda file: file.has(*tensors)


def rows(tensor: str) -> Callable[[Converted], int]:
    return lambda file: file.rows(tensor)


def stated(key: str, otherwise: object) -> Callable[[Converted], object]:
    """A metadata key for which llama.cpp has a default."""
    return lambda file: file.settings.raw(key) if file.settings.has(key) else otherwise


def by_tensor(tensor: str, if_there: object, if_not: object) -> Callable[[Converted], list[Any]]:
    return lambda file: [if_there if is_there else if_not for is_there in file.layers_with(tensor)]


def rotary_fraction(file: Converted, suffix: str = "") -> float:
    dims, size = file.settings.count(f"rope.dimension_count{suffix}"), file.head_size(suffix)
    if not 0 < dims < size:
        return 1
    fraction = dims / size
    return fraction if int(size * fraction) == dims else nextafter(fraction, 1)


def rope_parameters(file: Converted) -> dict[str, Any]:
    """Those of the layers with full attention, where others differ."""
    settings = file.settings
    plain = {
        "rope_theta": settings.raw("rope.freq_base"),
        "partial_rotary_factor": rotary_fraction(file),
        "original_max_position_embeddings": settings.raw("rope.scaling.original_context_length"),
    }
    # Llama 3, LongRoPE and proportional scaling are not metadata, but small tensors.
    divisors = file.rope_divisors.get("rope_freqs") or file.rope_divisors.get("rope_factors_short")
    if divisors and divisors[-1] > _STOPPED:
        rotating = sum(divisor < _STOPPED for divisor in divisors) / len(divisors)
        return plain | {"rope_type": "proportional", "partial_rotary_factor": rotating}
    if divisors:
        longer = file.rope_divisors.get("rope_factors_long") or divisors
        return plain | {"rope_type": "longrope", "short_factor": divisors, "long_factor": longer}
    # Ollama's converter writes 0 for what a config leaves out.
    kind, factor = settings.text("rope.scaling.type"), settings.raw("rope.scaling.factor")
    if kind not in ("linear", "yarn") or not factor:
        return plain
    scaling = {"rope_type": kind, "factor": factor}
    scaling |= {key: settings.raw(f"rope.scaling.yarn_{key}") or None for key in _YARN_RAMP}
    if settings.has("rope.scaling.yarn_truncate"):
        scaling["truncate"] = settings.raw("rope.scaling.yarn_truncate")
    return plain | scaling


def two_ropes(file: Converted) -> dict[str, Any]:
    """For families whose windowed layers have a RoPE of their own, with no scaling."""
    settings = file.settings
    suffix = "_swa" if settings.has("rope.dimension_count_swa") else ""
    windowed = {
        "rope_theta": settings.raw("rope.freq_base_swa") or settings.raw("rope.freq_base"),
        "partial_rotary_factor": rotary_fraction(file, suffix),
    }
    return {"full_attention": rope_parameters(file), "sliding_attention": windowed}
