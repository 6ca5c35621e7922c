"""What one layer keeps from forward until backward, under each kind of recomputation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from llmsize.specs.model import Settings
from llmsize.training.activations import part_ops
from llmsize.training.recipe import Recipe
from llmsize.training.tape import Bound, Op, Tape, saved_bytes
from llmsize.training.trainee import Trainee, Unit


class LayerTape(NamedTuple):
    """A whole layer's operations, on one micro-batch."""

    ops: Sequence[Op]
    kept_bytes: float
    recomputed_bytes: float
    """What its backward makes again first."""


def tapes_of(unit: Unit, recipe: Recipe, settings: Settings, bound: Bound) -> list[Tape]:
    return [Tape(recipe, settings, bound, *piece) for piece in unit.pieces]


def hidden_state_bytes(recipe: Recipe, settings: Settings) -> float:
    """The residual stream of one micro-batch, on one GPU."""
    return recipe.tokens * recipe.stream_share * settings.hidden_size * recipe.hidden_element_bytes


def layer_ops(trainee: Trainee, recipe: Recipe, bound: Bound) -> Mapping[str, Sequence[Op]]:
    """For each block. Many of the layouts that a search tries have the same."""
    layout, settings = recipe.layout, trainee.model.settings
    key = (layout.tp, layout.expert_tp, layout.ep, recipe.tokens, recipe.compute_dtype, bound)
    if key not in trainee.known_ops:
        trainee.known_ops[key] = {
            name: [op for tape in tapes_of(unit, recipe, settings, bound) for op in part_ops(tape)]
            for name, unit in trainee.units(recipe).blocks.items()
        }
    return trainee.known_ops[key]


def layer_tapes(trainee: Trainee, recipe: Recipe, bound: Bound) -> Mapping[str, LayerTape]:
    input_bytes = hidden_state_bytes(recipe, trainee.model.settings)
    by_block = layer_ops(trainee, recipe, bound)
    return {name: _layer_tape(ops, recipe, input_bytes) for name, ops in by_block.items()}


def _layer_tape(ops: Sequence[Op], recipe: Recipe, input_bytes: float) -> LayerTape:
    whole_bytes = saved_bytes(ops)
    if recipe.recompute == "full":
        return LayerTape(ops, input_bytes, whole_bytes)
    if recipe.recompute == "none":
        return LayerTape(ops, whole_bytes, 0)
    if recipe.framework.selective == "attention":  # Megatron's `core_attn`.
        kept_bytes = whole_bytes - sum(op.score_bytes for op in ops)
    else:  # torchtitan's SelectiveAC keeps attention's output, and every second product's.
        kept = [op for op in ops if op.kind == "product"][::2]
        kept += (op for op in ops if op.kind == "attention")
        kept_bytes = min(whole_bytes, input_bytes + sum(op.output_bytes for op in kept))
    return LayerTape(ops, kept_bytes, whole_bytes - kept_bytes)
