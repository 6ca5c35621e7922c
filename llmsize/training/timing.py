"""The FLOPs, time and cost of training on a number of tokens."""

from typing import NamedTuple

from llmsize.analysis.flops import TRAINING_PASSES, forward_flops
from llmsize.errors import LlmsizeError
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.training.recipe import Recipe
from llmsize.training.request import TrainRequest

HOURS_A_DAY, SECONDS_AN_HOUR = 24, 3600


class Duration(NamedTuple):
    """Each figure is None where what it needs was not given."""

    tokens: int | None = None
    flops: int | None = None
    mfu: Estimate | None = None
    gpu_hours: Estimate | None = None
    days: Estimate | None = None
    cost: Estimate | None = None


def duration(inventory: Inventory, recipe: Recipe, request: TrainRequest) -> Duration:
    gpu, tokens, given_mfu, price = request.chosen_gpu, request.tokens, request.mfu, request.price
    peak_flops = gpu.peak_flops() if gpu else None
    if (given_mfu or price) and not (tokens and peak_flops):
        needs = "--tokens, such as 15T" if not tokens else "a --gpu with known FLOPs, such as h100"
        raise LlmsizeError(f"{'--mfu' if given_mfu else '--price'} needs {needs}")
    if not tokens:
        return Duration()
    flops = sequence_flops(inventory, recipe) * tokens // recipe.ctx
    if not peak_flops:
        return Duration(tokens, flops)
    mfu = Estimate.exactly(given_mfu) if given_mfu else recipe.framework.usual_mfu
    hours = mfu.map(lambda used: flops / (used * peak_flops) / SECONDS_AN_HOUR)
    days = hours * (1 / (HOURS_A_DAY * recipe.layout.num_gpus))
    return Duration(tokens, flops, mfu, hours, days, hours * price if price else None)


def sequence_flops(inventory: Inventory, recipe: Recipe) -> int:
    """As MFU counts them (PaLM, arXiv 2204.02311, appendix B): without recomputation.

    A frozen matrix needs no gradient of its own, so it costs two passes and not three.
    """
    forward = forward_flops(inventory, recipe.ctx, "causal")
    forward_total = sum(forward.values())
    if not recipe.lora:
        return TRAINING_PASSES * forward_total
    in_matrices = forward_total - forward["attention_scores"] - forward["recurrence"]
    return TRAINING_PASSES * forward_total - in_matrices
