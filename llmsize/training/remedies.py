"""Changes that make a recipe fit. Each is found by working it out as the command would."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple, cast

from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import Gpu
from llmsize.result import Remedy
from llmsize.specs.model import Model
from llmsize.storage.choice import storage_for
from llmsize.training.footprint import Footprint
from llmsize.training.recipe import Recipe, TrainOptions, read_recipe
from llmsize.units import ceil_div

_LORA_RANK = 16
_SHORTEST_CTX = 256
_MOST_GPUS = 2048
_TENSOR_DEGREES, _EXPERT_DEGREES = (4, 8), (8, 32)


class Change(NamedTuple):
    words: str
    options: Mapping[str, object]


Changes = tuple[Change, ...]


class Search(NamedTuple):
    model: Model
    options: TrainOptions
    gpu: Gpu

    def remedies(self) -> tuple[Remedy, ...]:
        """Cheapest first: those that train the same model the same way, then each trade."""
        recipe = read_recipe(self.model, self.options)
        if found := self._savings_alone(recipe):
            return found
        trades = (
            _lighter_optimizer(recipe),
            _adapters(self.model, recipe),
            _shorter_contexts(recipe),
            _more_gpus(recipe),
        )
        return tuple(filter(None, (self._first(options, recipe) for options in trades)))

    def _savings_alone(self, recipe: Recipe) -> tuple[Remedy, ...]:
        alone = (self._remedy((saving,)) for saving in _savings(recipe))
        found = tuple(filter(None, (*alone, self._remedy(self._largest_batch(recipe)))))
        return tuple(dict.fromkeys(found)) or tuple(filter(None, [self._first([()], recipe)]))

    def _largest_batch(self, recipe: Recipe) -> Changes:
        sizes = (recipe.batch >> halvings for halvings in range(1, recipe.batch.bit_length()))
        smaller = ((_smaller_batch(recipe, size),) for size in sizes)
        return next(filter(self._fitting, smaller), ())

    def _first(self, trades: Iterable[Changes], recipe: Recipe) -> Remedy | None:
        """The first trade that fits with every saving, less the savings that it can do without."""
        savings = _savings(recipe)
        for trade in trades:
            if self._fitting((*savings, *trade)):
                for saving in reversed(savings):
                    rest = tuple(other for other in savings if other != saving)
                    savings = rest if self._fitting((*rest, *trade)) else savings
                return self._remedy((*trade, *savings))
        return None

    def _fitting(self, changes: Changes) -> Footprint | None:
        options = cast(TrainOptions, {**self.options, **_merged(changes)})
        try:
            footprint = Footprint(self.model, read_recipe(self.model, options))
        except LlmsizeError:  # A layout that this model does not divide into.
            return None
        return footprint if footprint.fits(self.gpu) else None

    def _remedy(self, changes: Changes) -> Remedy | None:
        if not (footprint := self._fitting(changes)):
            return None
        flags = (
            f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
            for name, value in _merged(changes).items()
        )
        words = ", ".join(change.words for change in changes)
        return Remedy(words, " ".join(flags), footprint.verdict(self.gpu))


def _merged(changes: Changes) -> dict[str, object]:
    return {name: value for change in changes for name, value in change.options.items()}


def _savings(recipe: Recipe) -> Changes:
    """Those that leave the result of training as it is, the cheapest in time first."""
    offers = (
        (recipe.attention_kernel == "eager", "flash attention", {"attention_kernel": "flash"}),
        (recipe.optimizer == "adamw-foreach", "fused AdamW", {"optimizer": "adamw"}),
        (not recipe.fused_loss, "a fused loss", {"fused_loss": True}),
        (recipe.layout.dp > 1 and recipe.zero < 3, "ZeRO 3", {"zero": 3}),
        (recipe.batch > 1, *_smaller_batch(recipe, 1)),
        (not recipe.checkpointing, "checkpointing", {"checkpointing": True}),
    )
    return tuple(Change(words, options) for applies, words, options in offers if applies)


def _smaller_batch(recipe: Recipe, batch: int) -> Change:
    accumulated = ceil_div(recipe.batch * recipe.grad_accum, batch)
    return Change(f"micro-batches of {batch:,}", {"batch": batch, "grad_accum": accumulated})


def _lighter_optimizer(recipe: Recipe) -> Iterator[Changes]:
    if recipe.optimizer in ("adamw", "adamw-foreach"):
        yield (Change("8-bit AdamW", {"optimizer": "adamw8bit"}),)


def _adapters(model: Model, recipe: Recipe) -> Iterator[Changes]:
    rank = {} if recipe.lora else {"lora": _LORA_RANK}
    if not recipe.lora:
        yield (Change("LoRA", rank),)
    if not recipe.nf4:
        has_experts = storage_for(model, quant="nf4").unquantized_experts_bytes
        words = "QLoRA with a loader that quantizes experts" if has_experts else "QLoRA"
        qlora = (Change(words, {**rank, "quant": "nf4"}),)
        yield qlora
        yield from ((*qlora, *shorter) for shorter in _shorter_contexts(recipe))


def _shorter_contexts(recipe: Recipe) -> Iterator[Changes]:
    ctx = 1 << (recipe.ctx - 1).bit_length()
    while (ctx := ctx // 2) >= _SHORTEST_CTX:
        yield (Change(f"sequences of {ctx:,} tokens", {"ctx": ctx}),)


def _more_gpus(recipe: Recipe) -> Iterator[Changes]:
    """ZeRO 3 alone; else, as a gathered layer or the activations are too large, EP or TP too."""
    layout = recipe.layout
    counts = [layout.num_gpus << times for times in range(1, _MOST_GPUS.bit_length())]
    larger = [
        Change(f"{count:,} GPUs under ZeRO 3", {"num_gpus": count, "zero": 3})
        for count in counts
        if count <= _MOST_GPUS
    ]
    yield from ((more,) for more in larger)
    splits = []
    if layout.ep == 1:
        splits += [Change("expert parallelism", {"ep": degree}) for degree in _EXPERT_DEGREES]
    if layout.tp == 1:
        splits += [Change("tensor parallelism", {"tp": degree}) for degree in _TENSOR_DEGREES]
    yield from ((split,) for split in splits)
    yield from product(larger, splits)
