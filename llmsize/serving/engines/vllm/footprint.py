"""The tensors that vLLM holds beside its cache: loaded weights, and the profiling run's."""

from collections.abc import Mapping

from llmsize.analysis.weights import vision_bytes
from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.records import Piece
from llmsize.inventory.roles import Role
from llmsize.result import Estimate
from llmsize.serving.deployment import Holding
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model
from llmsize.storage.storage import Stored
from llmsize.units import round_up

# How far the profiling run's peak has been from the sum of the tensors that it must hold.
_FORWARD_SPREAD = Estimate(1, 0.6, 1.6)


def loaded_bytes(holding: Holding, tp: int, mxfp4_padding: Mapping[str, int]) -> float:
    """What vLLM logs as "Model loading took"."""
    model, _, storage, _ = holding.served
    stored_bytes = sum(_padded(one, mxfp4_padding).size_bytes for one in holding.stored)
    tower_bytes = vision_bytes(storage) / tp if holding.inventory.inputs else 0
    rope_table_bytes = _rope_table_elements(model) * WEIGHT_DTYPE_BYTES[storage.dtype]
    return stored_bytes + tower_bytes + rope_table_bytes


def activation_peak_bytes(
    holding: Holding, step_tokens: int, sampler_bytes_per_vocabulary_entry: Estimate
) -> Estimate:
    """`profile_run` sends a full step through the layers, and then runs the sampler."""
    model, _, storage, _ = holding.served
    pieces = [piece for group in holding.inventory.groups for piece in group.pieces]
    bytes_per_channel = _FORWARD_SPREAD * (step_tokens * WEIGHT_DTYPE_BYTES[storage.dtype])
    forward = bytes_per_channel * (4 * model.hidden_size + max(map(_mlp_elements, pieces)))
    expert_workspace = bytes_per_channel * max(map(_expert_workspace_elements, pieces))
    if not holding.inventory.outputs:
        return forward + expert_workspace
    sampler = sampler_bytes_per_vocabulary_entry * model.settings.logits
    return sampler.at_least(forward) + expert_workspace


def _padded(stored: Stored, mxfp4_padding: Mapping[str, int]) -> Stored:
    weight = stored.weight
    if not (stored.format.name == "mxfp4" and weight.component == "experts"):
        return stored
    axes = ("hidden", "width") if weight.role is Role.DOWN else ("width", "hidden")
    shape = tuple(
        round_up(size, mxfp4_padding[axis]) for size, axis in zip(weight.shape, axes, strict=False)
    )
    return stored._replace(weight=weight._replace(shape=shape))


def _mlp_elements(piece: Piece) -> int:
    """For one token: a dense network's gate, its up projection and their product."""
    return sum(
        3 * w.shape[0] for w in piece.weights if w.role is Role.UP and w.component != "experts"
    )


def _expert_workspace_elements(piece: Piece) -> int:
    """For one token: the two workspaces of the fused MoE kernel."""
    ups = (w for w in piece.weights if w.role is Role.UP and w.component == "experts")
    return sum(2 * w.used * max(2 * w.shape[0], w.shape[1]) for w in ups)


def _rope_table_elements(model: Model) -> float:
    """Every GPU keeps a `cos_sin_cache` with a row for each position, for each distinct RoPE."""
    settings = model.settings
    tables = {
        (part.rope, part.rope.rotary_dims(part.rotatable_size(settings.hidden_size)))
        for _, part in model.parts()
        if isinstance(part, AnyAttention) and part.rope
    }
    elements = 0.0
    for rope, dims in tables:
        positions: float = settings.context or 0
        if rope.scaling and rope.scaling.type in ("linear", "dynamic"):
            positions *= rope.scaling.factor
        elif rope.scaling and rope.scaling.type == "yarn":
            positions = rope.scaling.original_context * rope.scaling.factor
        elements += positions * dims
    return elements
