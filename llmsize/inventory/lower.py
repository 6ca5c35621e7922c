"""From a model to its inventory."""

from collections.abc import Callable, Mapping
from typing import Any

from llmsize.inventory import attention, feedforward, recurrent
from llmsize.inventory.records import Group, Inventory, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.inventory.weights import extra, linear, norm
from llmsize.specs.model import AnyPart, Model, Settings

_LOWERINGS: Mapping[str, Callable[[Any, Settings], Piece]] = {
    "attention": attention.attention,
    "mla": attention.latent_attention,
    "compressed_attention": attention.compressed_attention,
    "mamba": recurrent.mamba,
    "mamba2": recurrent.mamba2,
    "deltanet": recurrent.deltanet,
    "kda": recurrent.kda,
    "conv": recurrent.short_conv,
    "mlp": feedforward.mlp,
    "moe": feedforward.moe,
    "layer_embedding": feedforward.layer_embedding,
}


def lower(model: Model) -> Inventory:
    layers: dict[str, list[int]] = {}
    for index, name in enumerate(model.layer_blocks):
        layers.setdefault(name, []).append(index)
    groups = tuple(_group(model, name, tuple(indices)) for name, indices in layers.items())
    return Inventory(_inputs(model.settings), groups, _outputs(model.settings))


def lower_mtp(model: Model) -> Group | None:
    """The multi-token-prediction layers, which share the model's embedding and head.

    Each is a block, a projection that joins the hidden state with the next token's embedding,
    and three norms.
    """
    settings = model.settings
    if not (settings.extras and settings.extras.mtp_layers):
        return None
    hidden, first = settings.hidden_size, settings.layers
    indices = tuple(range(first, first + settings.extras.mtp_layers))
    block = _group(model, settings.extras.mtp_block or model.layer_blocks[-1], indices)
    joining = linear(Role.MTP_JOIN, "other", (hidden, 2 * hidden))
    for name in ("mtp_hidden_norm", "mtp_embedding_norm", "mtp_final_norm"):
        joining += norm(name, hidden, settings.norm)
    return block._replace(pieces=(*block.pieces, Piece(None, joining)))


def residual_norm_names(part: AnyPart) -> tuple[str, str]:
    """Of the norm before a part, and of the one after it."""
    return f"{part.key}_norm", f"{part.key}_post_norm"


def _group(model: Model, name: str, layers: tuple[int, ...]) -> Group:
    return Group(name, layers, tuple(_piece(part, model.settings) for part in model.blocks[name]))


def _piece(part: AnyPart, settings: Settings) -> Piece:
    piece = _LOWERINGS[part.key](part, settings)
    weights, hidden = piece.weights, settings.hidden_size
    name_before, name_after = residual_norm_names(part)
    if part.norm_before:
        weights += norm(name_before, hidden, settings.norm)
    if part.norm_after:
        weights += norm(name_after, hidden, settings.norm)
    if part.extra_weights:
        weights += extra(part.extra_weights, hidden, getattr(part, "experts", 0))
    return piece._replace(weights=weights)


def _inputs(settings: Settings) -> tuple[Weight, ...]:
    hidden, vocab = settings.hidden_size, settings.vocab_size
    shape = (vocab, settings.embedding_dim or hidden)
    split = feedforward.vocabulary_split(vocab)
    weights = [Weight(Role.EMBEDDING, "embedding", shape, "lookup", split)]
    if settings.embedding_dim:
        weights += linear(Role.PROJECT_IN, "other", (hidden, settings.embedding_dim))
    if settings.learned_positions:
        rows = (settings.context or 0) + settings.position_offset
        weights.append(Weight(Role.POSITIONS, "embedding", (rows, hidden), "lookup"))
    if settings.embedding_norm:
        weights += norm("embedding_norm", hidden, settings.norm)
    return tuple(weights)


def _outputs(settings: Settings) -> tuple[Weight, ...]:
    hidden = settings.hidden_size
    weights = list(extra(settings.extra_weights, hidden))
    if settings.final_norm:
        weights += norm("final_norm", hidden, settings.norm)
    if settings.embedding_dim:
        weights += linear(Role.PROJECT_OUT, "other", (settings.embedding_dim, hidden))
    if not (rows := settings.logits):
        return tuple(weights)
    shape = (rows, settings.embedding_dim or hidden)
    head, *bias = linear(
        Role.HEAD, "head", shape, feedforward.vocabulary_split(rows), bias=settings.head_bias
    )
    return (*weights, head._replace(tied=settings.tie_embeddings), *bias)
