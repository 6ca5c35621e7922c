"""Changes that make a recipe fit.

A remedy is a changed request. Each is worked out as `train` would, so it holds when its flags are
added to the call. A saving leaves the trained model as it would have been; a trade-off does not, or
takes more GPUs.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu
from llmsize.hardware.sharding import divides
from llmsize.inventory.lower import lower
from llmsize.request import as_flags
from llmsize.result import Remedy
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.storage.choice import storage_for
from llmsize.training.recipe import Recipe
from llmsize.training.request import TrainRequest
from llmsize.training.step import Footprint
from llmsize.units import ceil_div

_LORA_RANK = 16
_SHORTEST_CTX = 256
_MOST_GPUS = 2048
_TENSOR_DEGREES, _EXPERT_DEGREES = (4, 8), (8, 32)


class Adjustment(NamedTuple):
    words: str
    options: Mapping[str, object]


Adjustments = tuple[Adjustment, ...]


class RecipeSearch(NamedTuple):
    model: Model
    request: TrainRequest
    gpu: Gpu

    def remedies(self) -> tuple[Remedy, ...]:
        """Savings where they are enough, and otherwise the mildest trade-off of each kind."""
        recipe = self.request.recipe(self.model)
        savings = _savings(recipe)
        alone = [(saving,) for saving in savings] + [self._largest_micro_batch(recipe)]
        if found := tuple(dict.fromkeys(filter(None, map(self._remedy, alone)))):
            return found
        if together := self._first_that_fits([()], savings):
            return (together,)
        kinds = (
            _lighter_optimizer(recipe),
            _adapters(self.model, recipe),
            _shorter_contexts(recipe),
            _more_gpus(recipe),
        )
        return tuple(filter(None, (self._first_that_fits(kind, savings) for kind in kinds)))

    def _largest_micro_batch(self, recipe: Recipe) -> Adjustments:
        batch = recipe.batch
        while batch := batch // 2:
            if self._fitting(smaller := (_micro_batch(recipe, batch),)):
                return smaller
        return ()

    def _first_that_fits(
        self, trade_offs: Iterable[Adjustments], savings: Adjustments
    ) -> Remedy | None:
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
        try:
            recipe = self.request.changed(**self._changes(adjustments)).recipe(self.model)
        except LlmsizeError:  # Degrees that do not go together.
            return None
        if not divides(lower(self.model), recipe.layout):
            return None
        footprint = Footprint(self.model, recipe)
        return footprint if footprint.fits(self.gpu) else None

    def _remedy(self, adjustments: Adjustments) -> Remedy | None:
        if not (footprint := self._fitting(adjustments)):
            return None
        words = ", ".join(adjustment.words for adjustment in adjustments)
        return Remedy(words, as_flags(self._changes(adjustments)), footprint.verdict(self.gpu))

    def _changes(self, adjustments: Adjustments) -> dict[str, object]:
        changes = {name: value for one in adjustments for name, value in one.options.items()}
        # On more GPUs, --enable-expert-parallel would ask to spread experts that are not there.
        is_dense = not self.model.has_part(Moe)
        if self.request.enable_expert_parallel and is_dense and changes.keys() & {"tp", "num_gpus"}:
            changes.setdefault("ep", 1)
        return changes


def _savings(recipe: Recipe) -> Adjustments:
    """The cheapest in time first."""
    savings = []
    if recipe.attention_kernel == "eager":
        savings.append(Adjustment("flash attention", {"attention_kernel": "flash"}))
    if recipe.optimizer == "adamw-foreach":
        savings.append(Adjustment("fused AdamW", {"optimizer": "adamw"}))
    if not recipe.fused_loss:
        savings.append(Adjustment("a fused loss", {"fused_loss": True}))
    if recipe.layout.dp > 1 and recipe.zero < 3:
        savings.append(Adjustment("ZeRO 3", {"zero": 3}))
    if recipe.batch > 1:
        savings.append(_micro_batch(recipe, 1))
    if not recipe.checkpointing:
        savings.append(Adjustment("checkpointing", {"checkpointing": True}))
    return tuple(savings)


def _micro_batch(recipe: Recipe, batch: int) -> Adjustment:
    """With enough gradient accumulation to keep the sequences in a step."""
    grad_accum = ceil_div(recipe.batch * recipe.grad_accum, batch)
    return Adjustment(f"micro-batches of {batch:,}", {"batch": batch, "grad_accum": grad_accum})


def _lighter_optimizer(recipe: Recipe) -> Iterator[Adjustments]:
    if recipe.optimizer in ("adamw", "adamw-foreach"):
        yield (Adjustment("8-bit AdamW", {"optimizer": "adamw8bit"}),)


def _adapters(model: Model, recipe: Recipe) -> Iterator[Adjustments]:
    rank = {} if recipe.lora else {"lora": _LORA_RANK}
    if not recipe.lora:
        yield (Adjustment("LoRA", rank),)
    if not recipe.nf4:
        has_experts = storage_for(model, quant="nf4").unquantized_experts_bytes
        words = "QLoRA with a loader that quantizes experts" if has_experts else "QLoRA"
        qlora = (Adjustment(words, {**rank, "quant": "nf4"}),)
        yield qlora
        yield from ((*qlora, *shorter) for shorter in _shorter_contexts(recipe))


def _shorter_contexts(recipe: Recipe) -> Iterator[Adjustments]:
    ctx = 1 << (recipe.ctx - 1).bit_length()
    while (ctx := ctx // 2) >= _SHORTEST_CTX:
        yield (Adjustment(f"sequences of {ctx:,} tokens", {"ctx": ctx}),)


def _more_gpus(recipe: Recipe) -> Iterator[Adjustments]:
    """ZeRO 3 alone; else, as a gathered layer or the activations are too large, EP or TP too."""
    layout = recipe.layout
    counts = [layout.num_gpus << times for times in range(1, _MOST_GPUS.bit_length())]
    larger = [
        Adjustment(f"{count:,} GPUs under ZeRO 3", {"num_gpus": count, "zero": 3})
        for count in counts
        if count <= _MOST_GPUS
    ]
    yield from ((more,) for more in larger)
    splits = []
    if layout.ep == 1:
        splits += [Adjustment("expert parallelism", {"ep": degree}) for degree in _EXPERT_DEGREES]
    if layout.tp == 1:
        splits += [Adjustment("tensor parallelism", {"tp": degree}) for degree in _TENSOR_DEGREES]
    yield from ((split,) for split in splits)
    yield from product(larger, splits)
