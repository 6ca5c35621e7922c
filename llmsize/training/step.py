"""One training step on one GPU: what is alive at the fullest moment of each phase."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from llmsize.specs.model import Settings
from llmsize.training.modules import Module
from llmsize.training.recipe import HALF, SINGLE, Recipe
from llmsize.training.saved import kept_masks_bytes, loss_op, output_ops, part_ops
from llmsize.training.stages import Stage
from llmsize.training.state import State, takes_muon, total_state
from llmsize.training.tape import Lean, Op, Tape

# Newton-Schulz holds a matrix, its next value and two Gram matrices, in 16 bits.
_MUON_COPIES = 4


class Memory(NamedTuple):
    """Live bytes at one moment."""

    weights: float = 0
    gradients: float = 0
    optimizer: float = 0
    activations: float = 0
    loss: float = 0
    temporaries: float = 0
    communication: float = 0

    @property
    def total(self) -> float:
        return sum(self)

    def plus(self, **sizes: float) -> "Memory":
        return Memory(*(held + sizes.get(name, 0) for name, held in self._asdict().items()))


def fullest(moments: Iterable[Memory]) -> Memory:
    return max(moments, key=attrgetter("total"))


class Step:
    def __init__(self, stage: Stage, recipe: Recipe, settings: Settings, lean: Lean) -> None:
        self.stage, self.recipe, self.settings, self.lean = stage, recipe, settings, lean
        self.block_ops = {
            name: [op for part, modules in block.parts for op in part_ops(part, self.tape(modules))]
            for name, block in stage.blocks.items()
        }
        head = self.tape(stage.outputs.modules)
        self.output_ops = list(output_ops(head)) if head.modules else []
        self.loss = loss_op(head) if head.modules else Op()
        self.hidden_bytes = recipe.tokens * settings.hidden_size * recipe.stream_bytes
        self.root = total_state((stage.inputs.state, stage.outputs.state))
        """FSDP keeps the embedding and the head in one unit, gathered for the whole pass."""

    def tape(self, modules: Sequence[Module]) -> Tape:
        return Tape(self.recipe, self.settings, self.lean, modules)

    def kept(self, block: str) -> float:
        """What a layer leaves behind in the forward pass."""
        return self.hidden_bytes if self.recipe.checkpointing else saved(self.block_ops[block])

    def phases(self) -> dict[str, Memory]:
        *layers, after_layers = self._backward()
        return {
            "forward": self._forward(),
            "backward_start": fullest(self._backward_start()),
            "backward_layers": fullest(layers),
            "backward_end": fullest(self._backward_end(after_layers)),
            "optimizer_step": self._optimizer_step(),
        }

    @cached_property
    def _after_layers(self) -> Memory:
        """When the last layer has run forward."""
        state, kept = self.stage.state, {name: self.kept(name) for name in self.block_ops}
        parts = (part for block in self.stage.blocks.values() for part, _ in block.parts)
        masks = kept_masks_bytes(parts, self.recipe)
        return Memory(
            state.weights,
            state.gradients * self.recipe.keeps_gradients + self._spare_gradients,
            state.optimizer,
            self.stage.in_flight * (masks + sum(kept[name] for name in self.stage.layers)),
            communication=self.root.gathered,
        )

    @property
    def _spare_gradients(self) -> float:
        """DDP's buckets are a second copy by default, and Megatron's gradients are in fp32."""
        recipe = self.recipe
        may_double = recipe.layout.dp > 1 or recipe.precision == "mixed"
        doubles = self.lean == "high" and recipe.zero < 3 and may_double
        return self.stage.state.gradients if doubles else 0

    @property
    def _after_head(self) -> Memory:
        prefetched = self.stage.blocks[self.stage.layers[-1]].state.gathered
        return self._after_layers.plus(activations=saved(self.output_ops), communication=prefetched)

    def _forward(self) -> Memory:
        """The logits, in 16 and in 32 bits, beside what the loss keeps."""
        logits = self.loss.scratch * (HALF + SINGLE) / (2 * SINGLE)
        recipe, casts = self.recipe, 0.0
        if recipe.precision == "amp" and recipe.checkpointing and not recipe.lora:
            # Autocast caches its copy of every weight until the pass ends.
            for name in self.stage.layers:
                casts += self._cast_bytes[name]
        return self._after_head.plus(loss=self.loss.saved + logits, temporaries=casts)

    @cached_property
    def _cast_bytes(self) -> dict[str, float]:
        return {
            name: sum(op.gradient for op in ops) * HALF / SINGLE
            for name, ops in self.block_ops.items()
        }

    def _backward_start(self) -> Iterator[Memory]:
        yield self._after_head.plus(loss=self.loss.saved + self.loss.scratch)
        yield self._after_head.plus(**self._worst(self.output_ops)._asdict())

    def _backward(self) -> Iterator[Memory]:
        """The fullest moment of each layer, from the last, and then what is left."""
        recipe, blocks = self.recipe, self.stage.blocks
        worst = {name: self._worst(ops) for name, ops in self.block_ops.items()}
        kept = {name: self.kept(name) for name in blocks}
        now = self._after_layers.plus(temporaries=self.hidden_bytes, **self._head_gradient())
        order, before = self.stage.layers[::-1], State()
        for name, following in zip(order, [*order[1:], None], strict=True):
            state = blocks[name].state
            prefetched = blocks[following].state.gathered if following else 0
            yield now.plus(**worst[name]._asdict()).plus(
                activations=saved(self.block_ops[name]) if recipe.checkpointing else 0,
                communication=state.gathered + prefetched + before.reducing,
            )
            now = now.plus(
                gradients=state.gradients * (not recipe.keeps_gradients),
                activations=self._lingering - kept[name],
            )
            before = state
        yield now.plus(communication=before.reducing)

    @property
    def _lingering(self) -> float:
        """With frozen weights, published FSDP runs keep each layer's input and its gradient."""
        lingers = self.recipe.zero == 3 and self.recipe.lora and self.lean != "low"
        return 2 * self.hidden_bytes if lingers else 0

    def _head_gradient(self) -> dict[str, float]:
        """What the head's backward leaves. A tied head's waits for the embedding's."""
        whole = self.stage.outputs.state.made + self._tied_bytes
        if self.recipe.zero >= 2:
            return {"communication": whole}
        return {"gradients": self._tied_bytes if self.recipe.keeps_gradients else whole}

    @property
    def _tied_bytes(self) -> float:
        tied = sum(module.elements for module in self.stage.outputs.modules if module.first.tied)
        return 0 if self.recipe.lora else tied * self.recipe.gradient_bytes

    def _backward_end(self, now: Memory) -> Iterator[Memory]:
        """The embedding's gradient is dense. If tied, it and the head's are summed into a third."""
        made, tied = self.stage.inputs.state.made, self._tied_bytes
        is_new = not (tied or self.recipe.keeps_gradients or self.recipe.zero >= 2)
        yield now.plus(gradients=made * is_new, temporaries=made * (not is_new) + tied)
        if self.recipe.zero >= 2:
            yield now._replace(communication=self.root.made + self.root.reducing)

    def _optimizer_step(self) -> Memory:
        state, scratch = self.stage.state, self.stage.state.step
        if self.recipe.optimizer == "muon" and not self.recipe.lora:
            sizes = (
                one.inputs * one.outputs for one in self.stage.modules if takes_muon(one.first)
            )
            scratch = _MUON_COPIES * HALF * max(sizes, default=0)
        gradients = state.gradients + self._spare_gradients
        return Memory(state.weights, gradients, state.optimizer, temporaries=scratch)

    def _worst(self, ops: Sequence[Op]) -> Memory:
        """The most that going back through these adds to what was alive before."""
        is_sharded = self.recipe.zero >= 2
        is_added_in_place = self.recipe.keeps_gradients and not is_sharded
        moments, made, freed = [Memory()], 0.0, 0.0
        for op in reversed(ops):
            made = op.gradient + made * (not is_added_in_place)
            kind = "communication" if is_sharded else "gradients"
            moments.append(Memory(activations=-freed, temporaries=op.scratch).plus(**{kind: made}))
            freed += op.saved
        return fullest(moments)


def saved(ops: Iterable[Op]) -> float:
    return sum(op.saved for op in ops)
