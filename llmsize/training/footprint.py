"""A recipe's memory on each pipeline stage, and whether a machine holds it."""

from dataclasses import replace
from functools import cache, cached_property

from llmsize.hardware.devices import Gpu, Host
from llmsize.result import Estimate, Verdict, verdict_of
from llmsize.training.pipeline import micro_batches_in_flight, pipeline_stages
from llmsize.training.recipe import Recipe
from llmsize.training.step import MicroBatch, Step
from llmsize.training.tape import Bound
from llmsize.training.trainee import Trainee
from llmsize.units import GIB, MAX_SIZE, largest_count

# Conventions, with no measurement behind them: the CUDA context with cuBLAS's workspace, and
# NCCL's buffers.
_CONTEXT_GIB = Estimate(0.75, 0.5, 1.6)
_COLLECTIVES_GIB = Estimate(0.75, 0.25, 2)
# A peak that is all model state still leaves out small tensors, such as those of gradient clipping.
_LEAST_ALLOWANCE = 1.01
# DeepSpeed's estimators allow half as much again on the host, for pinned and staging buffers.
_HOST_ALLOWANCE = Estimate(1, 1, 1.5)


class Footprint:
    """The recipe's layout must divide the model."""

    def __init__(self, trainee: Trainee, recipe: Recipe) -> None:
        self.trainee, self.model, self.recipe = trainee, trainee.model, recipe
        self.stages = pipeline_stages(trainee, recipe)
        self._micro_batches: dict[Bound, MicroBatch] = {}
        self._steps: dict[tuple[int, Bound], Step] = {}

    @property
    def steps(self) -> list[Step]:
        """One for each stage."""
        return [self._step_on(rank) for rank in range(len(self.stages))]

    def fullest_step(self, bound: Bound = "central") -> Step:
        """Of stages that are alike, the first has the most micro-batches in flight."""
        ranks = sorted(map(self.stages.index, set(self.stages)))
        return max((self._step_on(rank, bound) for rank in ranks), key=lambda one: one.peak.total)

    @cached_property
    def step(self) -> Step:
        """That of the fullest GPU."""
        return self.fullest_step()

    @cached_property
    def peak_bytes(self) -> Estimate:
        framework, layout = self.recipe.framework, self.recipe.layout
        error = framework.model_parallel_error if layout.is_model_parallel else framework.error

        def peak_of_step(step: Step, factor: float) -> float:
            phases = step.phases.values()
            return round(max(live.total + live.short_lived * (factor - 1) for live in phases))

        central = peak_of_step(self.step, 1)
        high = peak_of_step(self.fullest_step("high"), error.high)
        return Estimate(
            central,
            peak_of_step(self.fullest_step("low"), error.low),
            max(high, round(central * _LEAST_ALLOWANCE)),
        )

    @property
    def slack_bytes(self) -> Estimate:
        """What the allocator has reserved, and no tensor is in."""
        short_lived_bytes = max(live.short_lived for live in self.step.phases.values())
        return (self.recipe.framework.slack_share * short_lived_bytes).map(round)

    @property
    def overhead_bytes(self) -> Estimate:
        """The slack, and what the driver and NCCL take."""
        outside_gib = _CONTEXT_GIB
        if self.recipe.layout.num_gpus > 1:
            outside_gib += _COLLECTIVES_GIB
        return (self.slack_bytes + outside_gib * GIB).map(round)

    @cached_property
    def host_bytes(self) -> Estimate:
        """For one GPU."""
        if not (self.recipe.offload or self.recipe.optimizer.is_paged):
            return Estimate.exactly(0)
        return (_HOST_ALLOWANCE * max(step.host_bytes for step in self.steps)).map(round)

    def node_host_bytes(self, gpu: Gpu) -> Estimate:
        return self.host_bytes * self._gpus_in_node(gpu)

    def gpu_spare_bytes(self, gpu: Gpu) -> Estimate:
        return gpu.usable_bytes - self.peak_bytes - self.overhead_bytes

    def host_spare_bytes(self, gpu: Gpu, host: Host) -> Estimate | None:
        """None where nothing is on the host, or its size is not known."""
        if not self.host_bytes.value:
            return None
        if gpu.unified:  # Offloading frees nothing there.
            return self.gpu_spare_bytes(gpu) - self.host_bytes
        if not host.usable_bytes:
            return None
        needed = self.host_bytes
        if self.recipe.optimizer.is_paged and "optimizer" not in self.recipe.offload:
            # Only the moments that the GPU has no room for are paged out.
            paged = Estimate.exactly(self.step.state.moments_bytes)
            room = self.gpu_spare_bytes(gpu).at_least(Estimate.exactly(0))
            needed = needed * (1 - paged.value / needed.value) + paged - room.at_most(paged)
        return host.usable_bytes - needed * self._gpus_in_node(gpu)

    def _gpus_in_node(self, gpu: Gpu) -> int:
        return min(self.recipe.layout.num_gpus, gpu.node_gpus)

    @property
    def least_bytes(self) -> float:
        """A quick lower bound on the peak: the first stage's, at the end of its layers."""
        return self._step_on(0).after_last_layer.total

    def may_fit(self, gpu: Gpu) -> bool:
        return self.least_bytes <= gpu.usable_bytes.value

    def memory_share(self, gpu: Gpu) -> float:
        """Of what is usable, the share that the central estimate needs."""
        return (round(self.step.peak.total) + self.overhead_bytes.value) / gpu.usable_bytes.value

    def fits(self, gpu: Gpu, host: Host) -> bool:
        if self.memory_share(gpu) > 1:
            return False
        on_host = self.host_spare_bytes(gpu, host)
        return not on_host or on_host.value >= 0

    def verdict(self, gpu: Gpu, host: Host) -> Verdict:
        on_gpu = self.gpu_spare_bytes(gpu)
        return verdict_of(on_gpu.at_most(self.host_spare_bytes(gpu, host) or on_gpu))

    def max_batch(self, gpu: Gpu, host: Host) -> Estimate:
        @cache  # The three searches try mostly the same batches.
        def at(batch: int) -> Footprint:
            return Footprint(self.trainee, replace(self.recipe, batch=batch))

        return Estimate(
            largest_count(lambda batch: at(batch).fits(gpu, host), MAX_SIZE),
            largest_count(lambda batch: at(batch).verdict(gpu, host) == "fits", MAX_SIZE),
            largest_count(lambda batch: at(batch).verdict(gpu, host) != "no", MAX_SIZE),
        )

    def _step_on(self, rank: int, bound: Bound = "central") -> Step:
        if bound not in self._micro_batches:
            self._micro_batches[bound] = MicroBatch(self.trainee, self.recipe, bound)
        if (rank, bound) not in self._steps:
            in_flight = micro_batches_in_flight(self.recipe, rank)
            self._steps[rank, bound] = Step(
                self._micro_batches[bound], self.stages[rank], in_flight
            )
        return self._steps[rank, bound]
