"""`train --search`: from a request to its ranked layouts."""

from dataclasses import replace
from itertools import islice

from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Host
from llmsize.request import as_flags
from llmsize.specs.model import Model
from llmsize.training.conflicts import obstacles, require_runnable
from llmsize.training.footprint import Footprint
from llmsize.training.framework_flags import framework_flags
from llmsize.training.ranking import SEARCHED, LayoutRanking, changes_for
from llmsize.training.request import TrainRequest
from llmsize.training.result import RankedLayout
from llmsize.training.throughput import peak_tokens_per_s, tokens_per_s
from llmsize.training.timing import StepSeconds
from llmsize.training.trainee import Trainee

MOST_LAYOUTS = 10
_FOR_ONE_LAYOUT = (
    "grad_accum",
    "stage_layers",
    "dp",
    "enable_expert_parallel",
    "mfu",
    "tokens_per_s",
)


def searched(model: Model, request: TrainRequest) -> tuple[TrainRequest, tuple[RankedLayout, ...]]:
    """The request for the quickest layout that fits, or else for the leanest, and the ranking."""
    gpu, global_batch = request.chosen_gpu, request.global_batch
    if not (gpu and gpu.peak_flops()):
        raise LlmsizeError("--search needs a --gpu with known FLOPs, such as h100")
    if not (num_gpus := request.num_gpus or request.cards):
        raise LlmsizeError("--search needs the size of the cluster; add --num-gpus")
    if not global_batch:
        raise LlmsizeError("--search needs the sequences in a step; add --global-batch")
    for flag in request.flags_among(_FOR_ONE_LAYOUT):
        raise LlmsizeError(f"{flag} is for one layout; leave it out, or --search")

    # Any layout will do to start from, and the global batch need not suit it.
    start = request.changed(grad_accum=1)
    if request.ep and not request.etp and request.chosen_framework.etp_defaults_to_tp:
        start = start.changed(etp=1)
    base = start.recipe(model)
    trainee, host = Trainee(model, base), request.machine.host if request.machine else Host()
    ranking = LayoutRanking(trainee, base, _fixed_settings(request), gpu, host)
    fitting = []
    if not any(obstacles(trainee, base, gpu)):
        fitting = list(islice(ranking.fitting(num_gpus, global_batch), MOST_LAYOUTS))
    if not (best := fitting[0][0].recipe if fitting else ranking.leanest(num_gpus, global_batch)):
        # A flag that fixes a setting may be at fault whatever the rest.
        require_runnable(trainee, replace(base, grad_accum=base.layout.pp), request.ep_flag)
        raise LlmsizeError(
            f"no layout of {num_gpus:,} GPUs divides both {model.name} and a global batch of "
            f"{global_batch:,}; use a multiple of {num_gpus * base.batch:,}, or fix fewer degrees"
        )
    layouts = tuple(_ranked(footprint, seconds, ranking) for footprint, seconds in fitting)
    return request.changed(**changes_for(best, base)), layouts


def _fixed_settings(request: TrainRequest) -> set[str]:
    """Those that a flag decides, which the search then leaves alone."""
    fixed = request.given.keys() & SEARCHED
    if request.checkpointing:
        fixed.add("recompute")
    if "weights" in request.offload:
        fixed.add("zero")
    return fixed


def _ranked(footprint: Footprint, seconds: StepSeconds, ranking: LayoutRanking) -> RankedLayout:
    recipe, layout = footprint.recipe, footprint.recipe.layout
    rate = tokens_per_s(recipe, seconds).value
    peak_flops = ranking.gpu.peak_flops(recipe.compute_dtype) or 1
    return RankedLayout(
        tp=layout.tp,
        pp=layout.pp,
        cp=layout.cp,
        ep=layout.ep,
        etp=layout.expert_tp,
        vp=recipe.vp,
        dp=layout.dp,
        zero=recipe.zero,
        batch=recipe.batch,
        grad_accum=recipe.grad_accum,
        recompute=recipe.recompute,
        peak_bytes=round(footprint.step.peak.total),
        overhead_bytes=round(footprint.overhead_bytes.value),
        verdict=footprint.verdict(ranking.gpu, ranking.host),
        tokens_per_s_per_gpu=rate,
        mfu=rate / peak_tokens_per_s(footprint.trainee.inventory, recipe, peak_flops),
        flags=as_flags(changes_for(recipe, ranking.base)),
        framework_flags=framework_flags(footprint.trainee, recipe),
    )
