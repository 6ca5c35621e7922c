"""Lowering the parts that work on each token alone."""

from llmsize.inventory.records import VOCABULARY, Component, Piece, Split, Weight
from llmsize.inventory.roles import Role
from llmsize.inventory.weights import linear, splits, stacked
from llmsize.specs.feedforward import LayerEmbedding, Mlp, Moe
from llmsize.specs.model import Settings


def mlp(part: Mlp, settings: Settings) -> Piece:
    shape = (part.inner_size(settings.hidden_size), settings.hidden_size)
    return Piece(part, _network("mlp", shape, gated=part.gated, bias=part.bias, fused=part.fused))


def moe(part: Moe, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    weights = linear(Role.ROUTER, "router", (part.experts, hidden), bias=part.router_bias)
    expert = _network(
        "experts", (part.width, part.latent_dim or hidden), gated=part.gated, bias=part.bias
    )
    weights += tuple(weight._replace(copies=part.experts, used=part.top_k) for weight in expert)
    if part.latent_dim:
        weights += linear(Role.LATENT_DOWN, "mlp", (part.latent_dim, hidden), bias=part.shared_bias)
        weights += linear(Role.LATENT_UP, "mlp", (hidden, part.latent_dim), bias=part.shared_bias)
    if part.shared_width:
        shape = (part.shared_width, hidden)
        weights += _network("shared_experts", shape, gated=part.gated, bias=part.shared_bias)
        if part.shared_gate:
            weights += linear(Role.SHARED_GATE, "router", (1, hidden))
    return Piece(part, weights)


def layer_embedding(part: LayerEmbedding, settings: Settings) -> Piece:
    hidden, rows = settings.hidden_size, part.vocab_size or settings.vocab_size
    table = Weight(
        Role.LAYER_TABLE, "embedding", (rows, part.width), "lookup", vocabulary_split(rows)
    )
    return Piece(
        part,
        (
            table,
            *linear(Role.LAYER_INPUT, "other", (part.width, hidden)),
            *linear(Role.LAYER_GATE, "other", (part.width, hidden)),
            *linear(Role.LAYER_OUTPUT, "other", (hidden, part.width)),
        ),
    )


def vocabulary_split(rows: int) -> Split:
    return Split(0, rows, VOCABULARY)


def _network(
    component: Component, shape: tuple[int, int], *, gated: bool, bias: bool, fused: bool = False
) -> tuple[Weight, ...]:
    """`shape` is that of the up projection."""
    into, out_of = splits(shape[0], "expert channels" if component == "experts" else "MLP channels")
    inward = linear(Role.UP, component, shape, into, bias=bias)
    if gated:
        inward = linear(Role.GATE, component, shape, into, bias=bias) + inward
        if fused:
            inward = stacked(Role.GATE_UP, inward)
    return inward + linear(Role.DOWN, component, (shape[1], shape[0]), out_of, bias=bias)
