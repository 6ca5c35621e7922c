"""The layouts of a cluster that fit, quickest first."""

from bisect import insort
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.layout import Layout, share_gpus
from llmsize.hardware.sharding import divides
from llmsize.specs.feedforward import Moe
from llmsize.training.conflicts import conflicts
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import Recipe, Recompute, zero_in_effect
from llmsize.training.timing import LayoutTimer, StepSeconds, with_retries
from llmsize.training.trainee import Trainee
from llmsize.training.work import ModelWork, model_work

# The search leaves out what is seldom run, so that it stays quick. A flag may still ask for it.
_MOST_TP, _MOST_PP, _MOST_EP, _MOST_VP = 8, 64, 128, 8
_FEWEST_TOKENS_UNDER_CP, _CP_DEGREES = 4096, 3
_MOST_MICRO_BATCH_TOKENS = 65_536

SEARCHED = ("tp", "pp", "cp", "ep", "etp", "vp", "batch", "recompute", "zero")


class TimedRecipe(NamedTuple):
    recipe: Recipe
    seconds: StepSeconds
    timer: LayoutTimer


def _total_seconds(trial: TimedRecipe) -> float:
    return trial.seconds.total


class LayoutRanking:
    """Varies the `SEARCHED` settings of a recipe, but for those that are `fixed`."""

    def __init__(
        self, trainee: Trainee, base: Recipe, fixed: Collection[str], gpu: Gpu, host: Host
    ) -> None:
        self.trainee, self.base, self.fixed, self.gpu, self.host = trainee, base, fixed, gpu, host
        self._has_experts = trainee.model.has_part(Moe)
        self._recomputes = self._recompute_choices()
        self._next_recompute = dict(pairwise(self._recomputes))
        self._work: dict[tuple[int, ...], ModelWork | None] = {}
        self._least_failing_batch: dict[tuple[object, ...], int] = {}

    def fitting(self, num_gpus: int, global_batch: int) -> Iterator[tuple[Footprint, StepSeconds]]:
        """Each layout once, with the quickest of its batches and recomputations that fits."""
        layouts = self._layouts(num_gpus)
        trials = [one for layout in layouts for one in self._trials(layout, global_batch)]
        trials.sort(key=_total_seconds)
        taken: set[Layout] = set()
        while trials:
            recipe, seconds, timer = trials.pop(0)
            if recipe.layout in taken:
                continue
            if not (footprint := self._if_it_fits(recipe)):
                # Recomputation only adds time, so it is tried only now.
                if more := self._next_recompute.get(recipe.recompute):
                    recipe = replace(recipe, recompute=more)
                    slower = TimedRecipe(recipe, timer.seconds(recipe), timer)
                    insort(trials, slower, key=_total_seconds)
                continue
            share, constants = footprint.memory_share(self.gpu), recipe.framework.speed
            slowed = with_retries(seconds, recipe, share, constants)
            if slowed.allocator_retries and not seconds.allocator_retries:
                # Retries depend on the memory, which is known only now, so it is ranked again.
                insort(trials, TimedRecipe(recipe, slowed, timer), key=_total_seconds)
            else:
                taken.add(recipe.layout)
                yield footprint, seconds

    def leanest(self, num_gpus: int, global_batch: int) -> Recipe | None:
        """About the nearest to fitting, where none does. None where no layout divides."""
        recipes = []
        for layout in self._layouts(num_gpus):
            zero, vp = self._zero_stages(layout)[-1], self._virtual_stages(layout)[0]
            recipe = replace(self._recipe(layout, zero, vp), recompute=self._recomputes[-1])
            recipes += self._batches(recipe, global_batch)[:1]
        footprints = (Footprint(self.trainee, recipe) for recipe in recipes)
        leanest = min(footprints, key=lambda one: one.least_bytes, default=None)
        return leanest.recipe if leanest else None

    def _if_it_fits(self, recipe: Recipe) -> Footprint | None:
        kind = (recipe.layout, recipe.vp, recipe.zero, recipe.recompute)
        if recipe.batch >= self._least_failing_batch.get(kind, recipe.batch + 1):
            return None
        footprint = Footprint(self.trainee, recipe)
        if footprint.may_fit(self.gpu) and footprint.fits(self.gpu, self.host):
            return footprint
        self._least_failing_batch[kind] = recipe.batch
        return None

    def _trials(self, layout: Layout, global_batch: int) -> Iterator[TimedRecipe]:
        """With the least recomputation."""
        work = self._work_on(layout)
        for zero, vp in product(self._zero_stages(layout), self._virtual_stages(layout)):
            recipe = self._recipe(layout, zero, vp)
            if not work or self._state_bytes(recipe) > self.gpu.usable_bytes.value:
                continue
            if batches := self._batches(recipe, global_batch):
                timer = LayoutTimer(self.trainee, recipe, work, self.gpu, self.host)
                yield from (TimedRecipe(one, timer.seconds(one), timer) for one in batches)

    def _batches(self, recipe: Recipe, global_batch: int) -> list[Recipe]:
        """The smallest micro-batch first."""
        layout = recipe.layout
        most = max(1, _MOST_MICRO_BATCH_TOKENS * layout.cp // recipe.ctx)
        batches = self._choices("batch", recipe.batch, _powers_of_two(most))
        variants = (
            replace(recipe, batch=batch, grad_accum=global_batch // (batch * layout.dp))
            for batch in batches
            if global_batch % (batch * layout.dp) == 0
        )
        # torch's 1F1B schedule refuses fewer micro-batches than stages.
        return [
            one
            for one in variants
            if one.grad_accum >= layout.pp and not any(conflicts(self.trainee, one))
        ]

    def _layouts(self, num_gpus: int) -> Iterator[Layout]:
        base, layers = self.base.layout, len(self.trainee.layers)

        def degrees(name: str, gpus: int, usual: Sequence[int]) -> list[int]:
            tried = self._choices(name, getattr(base, name), usual)
            return [degree for degree in tried if gpus % degree == 0]

        tps = range(1, min(_MOST_TP, self.gpu.near_gpus) + 1)
        pps = range(1, min(_MOST_PP, layers) + 1)
        cps = _powers_of_two(self.base.ctx // _FEWEST_TOKENS_UNDER_CP)
        cps = sorted({1, *cps[:_CP_DEGREES], *cps[-_CP_DEGREES:]})
        eps = range(1, _MOST_EP + 1) if self._has_experts else [1]
        for tp in degrees("tp", num_gpus, tps):
            for pp in degrees("pp", num_gpus // tp, pps):
                for cp in degrees("cp", num_gpus // (tp * pp), cps):
                    for ep in degrees("ep", num_gpus // pp, eps):
                        layout = Layout(tp, pp, ep, num_gpus // (tp * pp * cp), cp=cp)
                        layout = layout._replace(etp=self._expert_tp(layout))
                        is_nested = layout.etp or share_gpus(tp, ep)
                        is_whole = is_nested and layout.stage_gpus % layout.expert_gpus == 0
                        if is_whole and pp <= layers and self._work_on(layout):
                            yield layout

    def _expert_tp(self, layout: Layout) -> int | None:
        """Where experts are spread whole, NVIDIA's own recipes do not cut them too."""
        if "etp" in self.fixed:
            return self.base.layout.etp
        if self.base.framework.etp_defaults_to_tp:
            return 1 if layout.ep > 1 else layout.tp
        return None

    def _virtual_stages(self, layout: Layout) -> Sequence[int]:
        """1, and the deepest interleaving that shares the layers evenly, or else a middling one."""
        layers, pp = len(self.trainee.layers), layout.pp
        counts = range(2, min(_MOST_VP, (layers + 2) // pp) + 1) if pp > 1 else ()
        # The embedding and the loss may each count as a layer.
        even = [vp for vp in counts if 0 in (layers % (pp * vp), (layers + 2) % (pp * vp))]
        interleaved = even or counts[: len(counts) // 2]
        return self._choices("vp", self.base.vp, [1, *interleaved[-1:]])

    def _choices(self, name: str, given: int, usual: Sequence[int]) -> Sequence[int]:
        if name in self.fixed:
            return [given]
        return usual if name in self.base.framework.flags else [1]

    def _recompute_choices(self) -> Sequence[Recompute]:
        """From the least."""
        recipe, framework = self.base, self.base.framework
        if "recompute" in self.fixed:
            return [recipe.recompute]
        # With a flash kernel there are no scores for selective recomputation to drop.
        saves_memory = framework.selective == "operations" or recipe.attention_kernel == "eager"
        if saves_memory and "recompute_selective" in framework.flags:
            return ["none", "selective", "full"]
        return ["none", "full"]

    def _zero_stages(self, layout: Layout) -> Sequence[int]:
        if "zero" in self.fixed:
            return [self.base.zero]
        stages = self.base.framework.zero_stages
        if not layout.is_replicated:
            return stages[-1:]
        # Model parallelism is for a model that is short of memory, and seldom goes without ZeRO.
        return [one for one in stages if one or not layout.is_model_parallel]

    def _recipe(self, layout: Layout, zero: int, vp: int) -> Recipe:
        base = self.base
        zero = zero_in_effect(zero, layout, base.framework, "weights" in base.offload)
        return replace(base, layout=layout, zero=zero, vp=vp, recompute=self._recomputes[0])

    def _work_on(self, layout: Layout) -> ModelWork | None:
        """None where the layout does not divide the model."""
        key = (layout.tp, layout.expert_tp, layout.ep)
        if key not in self._work:
            self._work[key] = None
            if divides(self.trainee.inventory, layout._replace(pp=1)):
                recipe = replace(self.base, layout=layout._replace(pp=1))
                self._work[key] = model_work(self.trainee, recipe)
        return self._work[key]

    def _state_bytes(self, recipe: Recipe) -> float:
        """The mean over the stages of the layers' weights and optimizer state: a lower bound."""
        blocks, total = self.trainee.units(recipe).blocks, 0.0
        for group in self.trainee.inventory.groups:
            state = blocks[group.name].state(recipe)
            total += len(group.layers) * (state.weights_bytes + state.optimizer_bytes)
        return total / recipe.layout.pp


def _powers_of_two(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]


def changes_for(recipe: Recipe, before: Recipe) -> dict[str, object]:
    """The options that turn one recipe into another that the search made from it."""

    def settings(one: Recipe) -> dict[str, object]:
        layout = one.layout
        return {
            "num_gpus": layout.num_gpus,
            **{name: getattr(layout, name) for name in ("tp", "pp", "cp", "ep")},
            **{name: getattr(one, name) for name in ("vp", "zero", "recompute", "batch")},
        }

    old = settings(before)
    changes = {name: value for name, value in settings(recipe).items() if value != old[name]}
    if recipe.layout.etp and (recipe.layout.ep > 1 or before.layout.etp != before.layout.tp):
        changes["etp"] = recipe.layout.etp
    return changes | {"grad_accum": recipe.grad_accum}
