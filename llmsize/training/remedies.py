"""Changes that make a recipe fit.

A remedy is a changed request. Each is worked out as `train` would, so it holds when its flags are
added to the call. A saving leaves the trained model as it would have been; a trade-off does not, or
takes more GPUs, or much more time.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.layout import MAX_GPUS
from llmsize.request import as_flags
from llmsize.specs.feedforward import Moe
from llmsize.training.conflicts import obstacles, require_runnable
from llmsize.training.footprint import Footprint
from llmsize.training.ranking import LayoutRanking, changes_for
from llmsize.training.recipe import Recipe
from llmsize.training.request import TrainRequest
from llmsize.training.result import TrainingRemedy, degrees_in_words
from llmsize.training.trainee import Trainee
from llmsize.units import ceil_div, format_bytes

if TYPE_CHECKING:
    from llmsize.training.recipes.reading import RecipeReading

_LORA_RANK = 16
_SHORTEST_CTX = 256
_MOST_GPUS, _MOST_GROWTH = 2048, 8
# A recipe file cannot say every layout, so a few are tried.
_LAYOUTS_TRIED = 5
# Layouts are ranked by time, which needs a rate. Any will do for a GPU that is only a size.
_ANY_TFLOPS = 300
# The savings that the search for a layout does not vary.
_KERNEL_OPTIONS = {"attention_kernel", "optimizer", "fused_loss", "sync_each_batch"}


class Adjustment(NamedTuple):
    words: str
    options: Mapping[str, object]


Adjustments = tuple[Adjustment, ...]


@dataclass(frozen=True)
class TrainingRemedies:
    footprint: Footprint
    request: TrainRequest
    reading: "RecipeReading | None"
    gpu: Gpu
    host: Host

    def remedies(self) -> tuple[TrainingRemedy, ...]:
        """Savings where they are enough, and otherwise the mildest trade-off of each kind."""
        recipe = self.footprint.recipe
        savings, kernels = self._savings, self._kernel_savings
        alone = [(saving,) for saving in savings] + [self._largest_micro_batch()]
        found = list(dict.fromkeys(filter(None, map(self._remedy, alone))))
        if not found and (together := self._first_that_fits([()], savings)):
            found = [together]
        split = self._first_that_fits(self._layouts(recipe.layout.num_gpus), kernels)
        # Someone who is fine-tuning may rather give something up than split the model.
        if found or (split and not recipe.may_be_fine_tuning):
            return tuple(filter(None, (*found, split)))
        kinds = [_lighter_optimizer(recipe), _quantized_experts(self.footprint)]
        if recipe.may_be_fine_tuning:
            kinds += [_adapters(self.footprint), self._offloads()]
        kinds.append(_shorter_contexts(recipe))
        trade_offs = [self._first_that_fits(kind, savings) for kind in kinds]
        return tuple(filter(None, (*trade_offs, split or self._on_more_gpus())))

    @cached_property
    def _savings(self) -> Adjustments:
        return tuple(one for one in self._possible_savings() if self._can_be_offered((one,)))

    @property
    def _kernel_savings(self) -> Adjustments:
        """A layout's own batch, ZeRO stage and recomputation are already the quickest that fit."""
        return tuple(one for one in self._savings if one.options.keys() <= _KERNEL_OPTIONS)

    def _possible_savings(self) -> Iterator[Adjustment]:
        """The cheapest in time first."""
        recipe = self.footprint.recipe
        if recipe.attention_kernel == "eager":
            yield Adjustment("flash attention", {"attention_kernel": "flash"})
        if recipe.optimizer.name == "adamw-foreach":
            yield Adjustment("fused AdamW", {"optimizer": "adamw"})
        if recipe.framework.fine_tunes and not recipe.fused_loss:
            yield Adjustment("a fused loss", {"fused_loss": True})
        if recipe.defers_reduction and not recipe.syncs_each_micro_batch:
            yield Adjustment("a reduction after each micro-batch", {"sync_each_batch": True})
        if recipe.layout.is_replicated and recipe.zero < max(recipe.framework.zero_stages):
            yield self._most_sharding()
        if recipe.batch > 1:
            yield _micro_batch(recipe, 1)
        if not recipe.checkpointing:
            options = {"recompute": "full"} if self.request.recompute else {"checkpointing": True}
            yield Adjustment("checkpointing", options)

    def _most_sharding(self) -> Adjustment:
        recipe = self.footprint.recipe
        zero = max(recipe.framework.zero_stages)
        # A recipe's FSDP would keep whole gradients between micro-batches, unless told not to.
        if self.reading and not recipe.deepspeed and recipe.batch * recipe.grad_accum > 1:
            synced = Adjustment(f"ZeRO {zero}", {"zero": zero, "sync_each_batch": True})
            if self._can_be_offered((synced,)):
                return synced
        return Adjustment(f"ZeRO {zero}", {"zero": zero})

    def _largest_micro_batch(self) -> Adjustments:
        batch = self.footprint.recipe.batch
        while batch := batch // 2:
            if self._fitting(smaller := (_micro_batch(self.footprint.recipe, batch),)):
                return smaller
        return ()

    def _offloads(self) -> Iterator[Adjustments]:
        recipe = self.footprint.recipe
        steps = [("the optimizer", {"optimizer"})] if not recipe.lora else []
        steps += [("activations", {"activations"}), ("model state", {"optimizer", "weights"})]
        for what, more in steps:
            options: dict[str, object] = {"offload": ",".join(sorted(recipe.offload | more))}
            if "weights" in more and self.request.zero not in (None, 3):
                options["zero"] = 3
            if not more <= recipe.offload:
                yield (Adjustment(f"{what} in system memory", options),)

    @cached_property
    def _ranking(self) -> LayoutRanking:
        """One serves every count of GPUs, since they cut the model in the same ways."""
        model = self.footprint.model
        base = self._changed(self._kernel_savings).recipe(model)
        gpu = self.gpu if self.gpu.peak_flops() else self.gpu.replace(tflops={"bf16": _ANY_TFLOPS})
        fixed = ("zero",) if "weights" in self.footprint.recipe.offload else ()
        return LayoutRanking(Trainee(model, base), base, fixed, gpu, self.host)

    def _layouts(self, num_gpus: int) -> Iterator[Adjustments]:
        """The quickest, with those that surely fit first. Each GPU keeps its share of a step."""
        recipe = self.footprint.recipe
        # Splitting is seldom supported for quantized weights, or for a recipe's adapters or DPO.
        is_plain = not recipe.lora and recipe.method == "sft"
        may_be_split = is_plain or not (recipe.frozen_format or self.reading)
        if num_gpus == 1 or recipe.stage_layers or not may_be_split:
            return
        growth = num_gpus // recipe.layout.num_gpus
        ranked = self._ranking.fitting(num_gpus, recipe.global_batch * growth)
        footprints = [footprint for footprint, _ in islice(ranked, _LAYOUTS_TRIED)]
        footprints.sort(key=lambda one: one.verdict(self.gpu, self.host) != "fits")
        for footprint in footprints:
            layout = footprint.recipe.layout
            if growth == 1 and layout == recipe.layout:
                return  # Another remedy has that.
            changes = changes_for(footprint.recipe, recipe)
            if self.request.enable_expert_parallel:
                changes["ep"] = layout.ep
            yield (Adjustment(_layout_words(footprint.recipe, recipe), changes),)

    def _on_more_gpus(self) -> TrainingRemedy | None:
        """The fewest that will do: by ZeRO alone, or else with the model split."""
        if self.request.cards or self.gpu.unified:
            return None
        recipe = self.footprint.recipe
        count, zero = recipe.layout.num_gpus, max(recipe.framework.zero_stages)
        most = min(MAX_GPUS, max(_MOST_GPUS, count * _MOST_GROWTH))
        while (count := count * 2) <= most:
            more = Adjustment(
                f"{count:,} GPUs under ZeRO {zero}", {"num_gpus": count, "zero": zero}
            )
            remedy = self._first_that_fits([(more,)], self._savings)
            if not (remedy or self.reading):  # Each layout is slow to try in a recipe's keys.
                remedy = self._first_that_fits(self._layouts(count), self._kernel_savings)
            if remedy:
                return remedy
        return None

    def _first_that_fits(
        self, trade_offs: Iterable[Adjustments], savings: Adjustments
    ) -> TrainingRemedy | None:
        """The first trade-off that fits with every saving, less the savings it can do without."""
        for trade_off in trade_offs:
            if self._fitting((*savings, *trade_off)):
                for saving in reversed(savings):
                    others = tuple(other for other in savings if other != saving)
                    if self._fitting((*others, *trade_off)):
                        savings = others
                return self._remedy((*trade_off, *savings))
        return None

    def _fitting(self, adjustments: Adjustments) -> Footprint | None:
        if not adjustments:
            return None
        model = self.footprint.model
        try:
            recipe = self._changed(adjustments).recipe(model)
            require_runnable(trainee := Trainee(model, recipe), recipe)
        except LlmsizeError:  # Settings that do not go together.
            return None
        footprint = Footprint(trainee, recipe)
        fits = footprint.fits(self.gpu, self.host) and not any(obstacles(trainee, recipe, self.gpu))
        return footprint if fits and self._can_be_offered(adjustments) else None

    def _remedy(self, adjustments: Adjustments) -> TrainingRemedy | None:
        if not (footprint := self._fitting(adjustments)):
            return None
        changes = self._changes(adjustments)
        words = ", ".join(adjustment.words for adjustment in adjustments)
        if "offload" in changes:
            words += f" (~{format_bytes(footprint.node_host_bytes(self.gpu).value)} of RAM)"
        return TrainingRemedy(
            change=words,
            flags=as_flags(changes),
            verdict=footprint.verdict(self.gpu, self.host),
            recipe_edits=(self.reading and self.reading.edits(changes)) or "",
        )

    def _can_be_offered(self, adjustments: Adjustments) -> bool:
        """With a recipe, its tool must take the change, both as flags and as the file's keys."""
        if not (self.reading and self.reading.has_recipe):
            return True
        changes = self._changes(adjustments)
        has_keys = self.reading.edits(changes) is not None
        return has_keys and not self.reading.changed(changes).is_refused

    def _changed(self, adjustments: Adjustments) -> TrainRequest:
        changes = self._changes(adjustments)
        if self.reading:
            return self.reading.changed(changes).request
        return self.request.changed(**changes)

    def _changes(self, adjustments: Adjustments) -> dict[str, object]:
        changes = {name: value for one in adjustments for name, value in one.options.items()}
        # On more GPUs, --enable-expert-parallel would ask to spread experts that are not there.
        is_dense = not self.footprint.model.has_part(Moe)
        if self.request.enable_expert_parallel and is_dense and "num_gpus" in changes:
            changes.setdefault("ep", 1)
        return changes


def _layout_words(recipe: Recipe, before: Recipe) -> str:
    layout = recipe.layout
    words = [f"{layout.num_gpus:,} GPUs"] if layout.num_gpus != before.layout.num_gpus else []
    split = degrees_in_words(tp=layout.tp, pp=layout.pp, vp=recipe.vp, cp=layout.cp, ep=layout.ep)
    words.append(split or "data parallelism alone")
    if recipe.zero != before.zero:
        words.append(f"ZeRO {recipe.zero}")
    if recipe.recompute not in ("none", before.recompute):
        words.append(f"{recipe.recompute} recomputation")
    return ", ".join(words)


def _micro_batch(recipe: Recipe, batch: int) -> Adjustment:
    """With enough gradient accumulation to keep the sequences in a step."""
    grad_accum = ceil_div(recipe.batch * recipe.grad_accum, batch)
    if recipe.optimizer_in_backward:
        return Adjustment(f"steps of {batch:,} a GPU", {"batch": batch})
    return Adjustment(f"micro-batches of {batch:,}", {"batch": batch, "grad_accum": grad_accum})


def _lighter_optimizer(recipe: Recipe) -> Iterator[Adjustments]:
    if recipe.optimizer.name in ("adamw", "adamw-foreach") and recipe.framework.fine_tunes:
        yield (Adjustment("8-bit AdamW", {"optimizer": "adamw8bit"}),)


def _quantized_experts(footprint: Footprint) -> Iterator[Adjustments]:
    frozen = footprint.recipe.frozen_format
    if frozen and not frozen.has_experts and footprint.model.has_part(Moe):
        yield (Adjustment("a loader that quantizes experts", {"quantize_experts": True}),)


def _adapters(footprint: Footprint) -> Iterator[Adjustments]:
    recipe = footprint.recipe
    rank = {} if recipe.lora else {"lora": _LORA_RANK}
    if not recipe.lora:
        yield (Adjustment("LoRA", rank),)
    if recipe.frozen_format and recipe.frozen_format.name == "nf4":
        return
    qlora = Adjustment("QLoRA", {**rank, "quant": "nf4"})
    if footprint.model.has_part(Moe):
        options = {**qlora.options, "quantize_experts": True}
        qlora = Adjustment("QLoRA with a loader that quantizes experts", options)
    yield (qlora,)
    yield from ((qlora, *shorter) for shorter in _shorter_contexts(recipe))


def _shorter_contexts(recipe: Recipe) -> Iterator[Adjustments]:
    ctx = 1 << (recipe.ctx - 1).bit_length()
    while (ctx := ctx // 2) >= _SHORTEST_CTX:
        yield (Adjustment(f"sequences of {ctx:,} tokens", {"ctx": ctx}),)
