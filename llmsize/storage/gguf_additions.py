"""Tensors that a GGUF file holds beside the model's own weights."""

from llmsize.inventory.lower import lower_mtp
from llmsize.inventory.records import Group, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.storage.gguf_families import Conversion


def mtp_block(model: Model, conversion: Conversion) -> Group | None:
    """The multi-token-prediction layers, where the converter keeps them."""
    if not (conversion.keeps_mtp and (group := lower_mtp(model))):
        return None
    added = []
    if conversion.mtp_has_tables:
        shape = (model.vocab_size, model.hidden_size)
        for name in ("mtp_embedding", "mtp_head"):
            added.append(Weight(Role.EXTRA, "other", shape, "lookup", own_name=name))
    if size := sum(_balance_bias(piece.part, conversion) for piece in group.pieces):
        added.append(Weight(Role.EXTRA, "router", (size,), own_name="balance_bias"))
    return group._replace(pieces=(*group.pieces, Piece(None, tuple(added))))


def buffers(model: Model, conversion: Conversion) -> list[Weight]:
    """Vectors that are no parameters. Each stands for those of all the layers."""
    layer_blocks = model.layer_blocks
    biases = rope_factors = 0
    for name, block in model.blocks.items():
        for part in block:
            biases += _balance_bias(part, conversion) * layer_blocks.count(name)
            rope_factors = max(rope_factors, _rope_factors(part, model.hidden_size))
    sizes = {
        "balance_biases": biases,
        "layer_scales": model.layers if conversion.has_layer_scale else 0,
        "rope_factors": rope_factors,
    }
    return [
        Weight(Role.EXTRA, "other", (size,), own_name=name) for name, size in sizes.items() if size
    ]


def _balance_bias(part: AnyPart | None, conversion: Conversion) -> int:
    if conversion.has_balance_bias and isinstance(part, Moe) and not part.router_bias:
        return part.experts
    return 0


def _rope_factors(part: AnyPart, hidden_size: int) -> int:
    """`generate_extra_tensors` spells out the scalings that llama.cpp does not compute."""
    if not (isinstance(part, Attention | LatentAttention) and (rope := part.rope)):
        return 0
    if rope.proportional or (rope.scaling and rope.scaling.type == "llama3"):
        return part.rotatable_size(hidden_size) // 2
    return len(rope.scaling.short_factors + rope.scaling.long_factors) if rope.scaling else 0
