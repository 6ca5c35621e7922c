"""The FLOPs, time and cost of training on a number of tokens."""

from typing import NamedTuple

from llmsize.analysis.flops import TRAINING_PASSES, forward_flops
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import Gpu
from llmsize.inventory.records import Inventory
from llmsize.options import optional
from llmsize.result import Estimate
from llmsize.training.recipe import Recipe, TrainOptions
from llmsize.units import parse_count, parse_positive, parse_share

HOURS_A_DAY, SECONDS_AN_HOUR = 24, 3600

# A convention for a well-tuned run of a dense model, and no measurement.
USUAL_MFU = Estimate(0.4, 0.2, 0.5)


class Duration(NamedTuple):
    """Each figure is None where what it needs was not given."""

    tokens: int | None = None
    flops: int | None = None
    mfu: Estimate | None = None
    gpu_hours: Estimate | None = None
    days: Estimate | None = None
    cost: Estimate | None = None


def duration(
    inventory: Inventory, recipe: Recipe, gpu: Gpu | None, options: TrainOptions
) -> Duration:
    tokens = optional("tokens", parse_count, options.get("tokens"))
    share = optional("mfu", parse_share, options.get("mfu"))
    price = optional("price", parse_positive, options.get("price"))
    peak_flops = gpu.peak_flops() if gpu else None
    if (share or price) and not (tokens and peak_flops):
        needs = "--tokens, such as 15T" if not tokens else "a --gpu with known FLOPs, such as h100"
        raise LlmsizeError(f"{'--mfu' if share else '--price'} needs {needs}")
    if not tokens:
        return Duration()
    flops = sequence_flops(inventory, recipe) * tokens // recipe.ctx
    if not peak_flops:
        return Duration(tokens, flops)
    mfu = Estimate.exactly(share) if share else USUAL_MFU
    hours = mfu.map(lambda used: flops / (used * peak_flops) / SECONDS_AN_HOUR)
    days = hours * (1 / (HOURS_A_DAY * recipe.layout.num_gpus))
    return Duration(tokens, flops, mfu, hours, days, hours * price if price else None)


def sequence_flops(inventory: Inventory, recipe: Recipe) -> int:
    """As MFU counts them: without recomputation. A frozen matrix needs no gradient of its own."""
    forward = forward_flops(inventory, recipe.ctx, "causal")
    whole = sum(forward.values())
    frozen = whole - forward["attention_scores"] - forward["recurrence"] if recipe.lora else 0
    return TRAINING_PASSES * whole - frozen
