"""How long a training step takes, and where that time goes.

The constants are in presets/frameworks.yaml, and the formulas in docs/training-time.md.
"""

from collections import Counter
from collections.abc import Iterable
from math import hypot
from typing import NamedTuple

from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.layout import Layout
from llmsize.hardware.links import host_link_bytes_per_s
from llmsize.training.frameworks import StepConstants
from llmsize.training.model_state import total_state
from llmsize.training.pipeline import Stage, pipeline_stages
from llmsize.training.recipe import BF16, Recipe
from llmsize.training.traffic import Replicated, StepTraffic, exposed_seconds
from llmsize.training.trainee import Trainee, Unit, Units
from llmsize.training.work import ModelWork, TokenWork

# For a GPU whose memory bandwidth is not known: about an H100's 16-bit FLOPs for each byte.
ASSUMED_FLOPS_PER_BYTE = 300
# For a class of framework whose runs had no experts. A guess: about four times Megatron's.
_ASSUMED_ROUTING_PASSES = 100
# Backward costs twice what forward does, and is what traffic can travel behind.
_FORWARD_SHARE, _BACKWARD_SHARE = 1 / 3, 2 / 3
# The shares of a GPU's memory between which the allocator's retries set in.
_RETRIES_FROM, _RETRIES_IN_FULL = 0.85, 0.95


class StepSeconds(NamedTuple):
    """Traffic counts only where no compute hides it."""

    compute: float = 0
    recomputation: float = 0
    tp_traffic: float = 0
    cp_traffic: float = 0
    ep_traffic: float = 0
    pp_traffic: float = 0
    bubble: float = 0
    dp_traffic: float = 0
    optimizer: float = 0
    offload: float = 0
    allocator_retries: float = 0

    @property
    def total(self) -> float:
        return sum(self)


class _ComputeSeconds(NamedTuple):
    """For one micro-batch on one stage."""

    forward_and_backward: float
    recomputation: float
    forward_scores: float


class LayoutTimer:
    """For one layout, on a GPU whose FLOPs are known. `seconds` takes any batch on that layout."""

    def __init__(
        self, trainee: Trainee, recipe: Recipe, work: ModelWork, gpu: Gpu, host: Host
    ) -> None:
        self.gpu, self.host, self.hidden_size = gpu, host, trainee.model.hidden_size
        self.peak_16_bit_flops = gpu.peak_flops() or 0
        self.peak_flops = gpu.peak_flops(recipe.compute_dtype) or 0
        if gpu.bandwidth_gb_s:
            self.memory_bytes_per_s = gpu.bandwidth_gb_s * 1e9
        else:
            self.memory_bytes_per_s = self.peak_16_bit_flops / ASSUMED_FLOPS_PER_BYTE
        # Stages with the same blocks take the same time, whatever their order.
        stages = Counter(stage._replace(layers=()) for stage in pipeline_stages(trainee, recipe))
        self.stages = [(work.of_stage(stage), count) for stage, count in stages.items()]
        self.most_parts = max(work.parts for work, _ in self.stages)
        self.fullest = _fullest_stage_state(trainee.units(recipe), stages, recipe.layout)

    def seconds(self, recipe: Recipe, constants: StepConstants | None = None) -> StepSeconds:
        traffic = StepTraffic(self.gpu, recipe, constants or recipe.framework.speed)
        pp_seconds = traffic.pp_seconds(self.hidden_size)
        by_stage = [(self._micro_batch(work, traffic, pp_seconds), n) for work, n in self.stages]
        slowest = max((seconds for seconds, _ in by_stage), key=sum)
        # While the pipeline fills and drains, the slowest stage waits for each of the others once.
        idle_seconds = sum(seconds.total * count for seconds, count in by_stage) - slowest.total
        backward_seconds = _BACKWARD_SHARE * (slowest.compute + slowest.recomputation)
        return StepSeconds._make([recipe.grad_accum * part for part in slowest])._replace(
            bubble=idle_seconds / recipe.vp,
            dp_traffic=traffic.dp_seconds(self.fullest, self.most_parts, backward_seconds),
            optimizer=self._optimizer_seconds(recipe),
            offload=recipe.grad_accum * slowest.offload + traffic.offload_seconds(self.fullest),
        )

    def _micro_batch(self, work: TokenWork, traffic: StepTraffic, pp_seconds: float) -> StepSeconds:
        """Its forward and backward, on one stage."""
        recipe = traffic.recipe
        compute, recomputation, scores = self._compute_seconds(work, recipe, traffic.constants)
        tp_seconds, ep_seconds = traffic.tp_seconds(work), traffic.ep_seconds(work)
        total, exposed_share = tp_seconds + ep_seconds + pp_seconds, 1.0
        if recipe.framework.overlaps_all_traffic and total:
            exposed_share = exposed_seconds(total, _BACKWARD_SHARE * compute) / total
        offload_seconds = 0.0
        if "activations" in recipe.offload and not recipe.checkpointing:
            round_trip_bytes = 2 * recipe.tokens * work.saved_bytes
            offload_seconds = max(0, round_trip_bytes / host_link_bytes_per_s(self.gpu) - compute)
        return StepSeconds(
            compute=compute,
            recomputation=recomputation,
            tp_traffic=exposed_share * tp_seconds,
            cp_traffic=traffic.cp_seconds(work, scores),
            ep_traffic=exposed_share * ep_seconds,
            pp_traffic=exposed_share * pp_seconds,
            offload=offload_seconds,
        )

    def _compute_seconds(
        self, work: TokenWork, recipe: Recipe, constants: StepConstants
    ) -> _ComputeSeconds:
        """Products, the head and scores are timed for forward, and elementwise work for both."""
        tokens = recipe.tokens
        # However few the tokens, a product reads all of its matrix. A quantized one is unpacked.
        matrix_bytes = BF16 * work.matrix_elements * (2 if recipe.frozen_format else 1)
        products = tokens * work.product_flops / (self.peak_flops * constants.matmul)
        products += matrix_bytes / self.memory_bytes_per_s
        head = tokens * work.head_flops / (self.peak_16_bit_flops * constants.matmul)
        scores = tokens * work.score_flops / (self.peak_16_bit_flops * constants.attention)
        routing_passes = constants.routing_passes or _ASSUMED_ROUTING_PASSES
        moved_bytes = work.saved_bytes * constants.activation_passes
        moved_bytes += work.routed_bytes * routing_passes
        elementwise = tokens * moved_bytes / self.memory_bytes_per_s

        # A frozen matrix needs no gradient of its own.
        compute = (2 if recipe.lora else 3) * (products + head) + 3 * scores + elementwise
        layers_forward = products + scores + elementwise * _FORWARD_SHARE
        if recipe.reference_model != "none":
            compute += layers_forward + head
        recomputation = 0.0
        if recipe.recompute == "full":
            recomputation = layers_forward
        elif recipe.recompute == "selective" and recipe.framework.selective == "attention":
            recomputation = scores
        elif recipe.recompute == "selective":
            recomputation = products / 2 + elementwise * _FORWARD_SHARE
        # The CPU launches kernels while the GPU runs, so the longer of the two mostly decides.
        slowdown = hypot(1, work.parts * constants.part_us * 1e-6 / compute) if compute else 1
        return _ComputeSeconds(compute * slowdown, recomputation * slowdown, scores)

    def _optimizer_seconds(self, recipe: Recipe) -> float:
        """It reads and writes its share of the model state, on the GPU or on the host."""
        stepped_bytes = sum(
            (state.optimizer_bytes + state.gradients_bytes + state.unsharded_grad_bytes)
            / recipe.shards(replicas)
            for state, replicas, _ in self.fullest
        )
        if "optimizer" not in recipe.offload:
            return 2 * stepped_bytes / self.memory_bytes_per_s
        gpus_in_node = min(recipe.layout.num_gpus, self.gpu.node_gpus)
        return 2 * stepped_bytes * gpus_in_node / (self.host.bandwidth_gb_s * 1e9)


def with_retries(
    seconds: StepSeconds, recipe: Recipe, memory_share: float, constants: StepConstants
) -> StepSeconds:
    """Where the fullest GPU needs that share of its memory."""
    if recipe.layout.pp == 1:
        return seconds
    onset = (memory_share - _RETRIES_FROM) / (_RETRIES_IN_FULL - _RETRIES_FROM)
    share = constants.retry_share * min(1, max(0, onset))
    return seconds._replace(allocator_retries=share * seconds.total)


def _fullest_stage_state(units: Units, stages: Iterable[Stage], layout: Layout) -> list[Replicated]:
    """Of the stage with the most weights: its dense ones, and its experts if it has any."""

    def weights_bytes(counted: list[tuple[Unit, int]]) -> float:
        return sum((one.dense.weights_bytes + one.experts.weights_bytes) * n for one, n in counted)

    fullest = max((_units_on(stage, units) for stage in stages), key=weights_bytes)
    dense = total_state(unit.dense.times(count) for unit, count in fullest)
    experts = total_state(unit.experts.times(count) for unit, count in fullest)
    held = [Replicated(dense, layout.replicas, layout.tp)]
    if experts.weights_bytes:
        held.append(Replicated(experts, layout.expert_dp, layout.expert_gpus))
    return held


def _units_on(stage: Stage, units: Units) -> list[tuple[Unit, int]]:
    """Each with how many of it the stage has."""
    counted = [(units.blocks[name], count) for name, count in stage.block_counts]
    if stage.has_inputs:
        counted.append((units.inputs, 1))
    if stage.has_outputs:
        counted.append((units.outputs, 1))
    return counted
