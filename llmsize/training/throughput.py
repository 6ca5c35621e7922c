"""Tokens a second and MFU, from the model of a step or as given, and how long a run then takes."""

from typing import NamedTuple

from llmsize.analysis.flops import TRAINING_PASSES, AttentionCounting, forward_flops
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Host
from llmsize.inventory.records import Inventory
from llmsize.result import Estimate
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import Recipe
from llmsize.training.request import TrainRequest
from llmsize.training.timing import LayoutTimer, StepSeconds, with_retries
from llmsize.training.work import model_work
from llmsize.units import format_share

HOURS_A_DAY, SECONDS_AN_HOUR = 24, 3600


class Throughput(NamedTuple):
    tokens_per_s: Estimate
    """On one GPU."""
    mfu: Estimate
    peak_flops: float
    step: StepSeconds | None = None
    """None where the rate or the MFU was given."""


class Duration(NamedTuple):
    """Each figure is None where what it needs was not given."""

    tokens: int | None = None
    flops: int | None = None
    gpu_hours: Estimate | None = None
    days: Estimate | None = None
    cost: Estimate | None = None


def throughput(footprint: Footprint, request: TrainRequest) -> Throughput | None:
    """None without a GPU whose FLOPs are known."""
    trainee, recipe = footprint.trainee, footprint.recipe
    gpu, machine = request.chosen_gpu, request.machine
    if request.mfu and request.tokens_per_s:
        raise LlmsizeError("--mfu and --tokens-per-s each decide the other; give one")
    if not (gpu and (peak_flops := gpu.peak_flops(recipe.compute_dtype))):
        for flag in request.flags_among(("mfu", "tokens_per_s", "price")):
            raise LlmsizeError(f"{flag} needs a --gpu with known FLOPs, such as h100")
        return None
    at_peak = peak_tokens_per_s(trainee.inventory, recipe, peak_flops)
    step = None
    if request.mfu:
        mfu = Estimate.exactly(request.mfu)
        return Throughput(mfu * at_peak, mfu, peak_flops)
    if request.tokens_per_s:
        rate = Estimate.exactly(request.tokens_per_s)
        if rate.value > at_peak:
            raise LlmsizeError(
                f"--tokens-per-s: that is {format_share(rate.value / at_peak)} of {gpu.id}'s peak; "
                "give the rate of one GPU"
            )
    else:
        work, host = model_work(trainee, recipe), machine.host if machine else Host()
        step = LayoutTimer(trainee, recipe, work, gpu, host).seconds(recipe)
        constants = recipe.framework.speed
        step = with_retries(step, recipe, footprint.memory_share(gpu), constants)
        rate = tokens_per_s(recipe, step)
        # The range stops where the step would be quicker than its products alone.
        rate = rate.at_most(Estimate.exactly(max(rate.value, constants.matmul * at_peak)))
    return Throughput(rate, rate * (1 / at_peak), peak_flops, step)


def peak_tokens_per_s(inventory: Inventory, recipe: Recipe, peak_flops: float) -> float:
    """One GPU's rate at 100% MFU. A run's MFU is its own rate over this."""
    return peak_flops * recipe.ctx / sequence_flops(inventory, recipe)


def tokens_per_s(recipe: Recipe, step: StepSeconds) -> Estimate:
    tokens = recipe.step_tokens / recipe.layout.num_gpus
    return recipe.framework.speed.error.map(lambda error: tokens / (step.total * error))


def duration(
    inventory: Inventory, recipe: Recipe, request: TrainRequest, rate: Throughput | None
) -> Duration:
    if not (tokens := request.tokens):
        if request.price:
            raise LlmsizeError("--price needs --tokens, such as 15T")
        return Duration()
    flops = sequence_flops(inventory, recipe) * tokens // recipe.ctx
    if not rate:
        return Duration(tokens, flops)
    hours = rate.tokens_per_s.map(lambda each: tokens / each / SECONDS_AN_HOUR)
    days = hours * (1 / (HOURS_A_DAY * recipe.layout.num_gpus))
    return Duration(tokens, flops, hours, days, hours * request.price if request.price else None)


def sequence_flops(
    inventory: Inventory, recipe: Recipe, counting: AttentionCounting = "causal"
) -> int:
    """As MFU counts them (PaLM, arXiv 2204.02311, appendix B): without recomputation.

    A frozen matrix needs no gradient of its own, so it costs two passes and not three. A reference
    model is one more forward pass.
    """
    forward = forward_flops(inventory, recipe.ctx, counting)
    forward_total = sum(forward.values())
    flops = TRAINING_PASSES * forward_total
    if recipe.reference_model != "none":
        flops += forward_total
    if recipe.lora:
        flops -= forward_total - forward["attention_scores"] - forward["recurrence"]
    return flops


def mfu_by_attention(inventory: Inventory, recipe: Recipe, causal_mfu: float) -> dict[str, float]:
    """By each way of counting attention's scores, named as in `flops --attention`."""
    countings: tuple[AttentionCounting, ...] = ("causal", "full", "none")
    causal = sequence_flops(inventory, recipe)
    return {one: causal_mfu * sequence_flops(inventory, recipe, one) / causal for one in countings}
