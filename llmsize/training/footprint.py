"""A recipe's peak on the fullest GPU, with its range and what a GPU needs beside it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from llmsize.hardware.gpus import Gpu
from llmsize.inventory.lower import lower
from llmsize.result import Estimate, Verdict, verdict_of
from llmsize.specs.model import Model
from llmsize.storage.choice import storage_for
from llmsize.training.modules import Module, all_modules, find_targets
from llmsize.training.recipe import Recipe
from llmsize.training.stages import stages_of
from llmsize.training.step import Memory, Step, fullest
from llmsize.training.tape import Lean
from llmsize.units import GIB, MAX_SIZE

# How far off all that is not model state may be. The first covers the errors in docs/training.md.
# TP, PP and EP have no measurement behind them.
_ERROR = Estimate(1, 0.87, 1.13)
_UNMEASURED_ERROR = Estimate(1, 0.6, 1.4)

# Conventions, not fits: the driver's context and cuBLAS's workspace, NCCL's buffers, and the share
# of the short-lived tensors that the allocator loses to fragments.
_CONTEXT = Estimate(0.75, 0.5, 1.6) * GIB
_COLLECTIVES = Estimate(0.75, 0.25, 2) * GIB
_SLACK_SHARE = Estimate(0.1, 0.02, 0.2)


class Peak(NamedTuple):
    step: Step
    phases: dict[str, Memory]

    @property
    def memory(self) -> Memory:
        return fullest(self.phases.values())


class Footprint:
    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.recipe, self.inventory = model, recipe, lower(model)
        self.targets = find_targets(model, self.inventory, recipe)
        self.storage = storage_for(model, recipe.dtype, "nf4" if recipe.nf4 else None)
        self.stages = stages_of(model, self.inventory, self.storage, recipe, self.targets.ranks)

    def modules(self) -> Iterator[tuple[Module, int]]:
        """Every module of the whole model, with the number of layers that have it."""
        for _, module, layers in all_modules(self.model, self.inventory, self.targets.ranks):
            yield module, layers

    def with_batch(self, batch: int) -> "Footprint":
        other = copy(self)
        other.recipe = replace(self.recipe, batch=batch)
        return other

    def peak(self, lean: Lean = "central") -> Peak:
        steps = (Step(stage, self.recipe, self.model.settings, lean) for stage in self.stages)
        return max((Peak(step, step.phases()) for step in steps), key=lambda p: p.memory.total)

    def peak_bytes(self) -> Estimate:
        layout = self.recipe.layout
        error = _ERROR if layout.tp == layout.pp == layout.ep == 1 else _UNMEASURED_ERROR

        def bound(lean: Lean, factor: float) -> float:
            phases = self.peak(lean).phases.values()
            return round(max(one.total + _short_lived(one) * (factor - 1) for one in phases))

        return Estimate(bound("central", 1), bound("low", error.low), bound("high", error.high))

    def overhead_bytes(self, peak: Peak) -> Estimate:
        """Memory that no tensor is in."""
        slack = _SLACK_SHARE * max(map(_short_lived, peak.phases.values()))
        collectives = _COLLECTIVES if self.recipe.layout.num_gpus > 1 else 0
        return (_CONTEXT + collectives + slack).map(round)

    def fits(self, gpu: Gpu) -> bool:
        peak = self.peak()
        return round(peak.memory.total) + self.overhead_bytes(peak).value <= gpu.usable_bytes.value

    def verdict(self, gpu: Gpu) -> Verdict:
        return verdict_of(gpu.usable_bytes - self.peak_bytes() - self.overhead_bytes(self.peak()))

    def max_batch(self, gpu: Gpu) -> Estimate:
        return Estimate(
            _largest(lambda batch: self.with_batch(batch).fits(gpu)),
            _largest(lambda batch: self.with_batch(batch).verdict(gpu) == "fits"),
            _largest(lambda batch: self.with_batch(batch).verdict(gpu) != "no"),
        )


def _largest(holds: Callable[[int], bool]) -> int:
    """The last count that it holds for, or 0."""
    limit = 1
    while limit <= MAX_SIZE and holds(limit):
        limit *= 2
    return bisect_left(range(1, limit), True, limit // 2, key=lambda count: not holds(count))


def _short_lived(memory: Memory) -> float:
    return memory.activations + memory.loss + memory.temporaries + memory.communication
