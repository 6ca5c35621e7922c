"""One training step: what is alive at the peak of each phase, and whether a GPU holds that.

Under ZeRO 3 the order of gathers and reductions is that of torch's FSDP2 (`fully_shard`).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from llmsize.hardware.devices import Gpu
from llmsize.inventory.lower import lower
from llmsize.result import Estimate, Verdict, verdict_of
from llmsize.specs.model import Model, Settings
from llmsize.storage.choice import storage_for
from llmsize.training.activations import (
    Bound,
    LossMemory,
    Op,
    Tape,
    checkpointed_masks_bytes,
    head_ops,
    loss_memory,
    part_ops,
    saved_bytes,
)
from llmsize.training.model_state import ModelState, Stage, Unit, pipeline_stages, total_state
from llmsize.training.modules import Module, all_modules, find_targets, is_hidden_matrix
from llmsize.training.recipe import BF16, FP32, Recipe
from llmsize.units import GIB, MAX_SIZE, largest_count

# Muon's Newton-Schulz iteration holds a matrix, its next value and two Gram matrices, in 16 bits.
_MUON_COPIES = 4


class LiveBytes(NamedTuple):
    """The tensors that are alive at one moment."""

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

    @property
    def short_lived(self) -> float:
        """All that is not model state."""
        return self.activations + self.loss + self.temporaries + self.communication

    def plus(self, **sizes: float) -> "LiveBytes":
        return self.joined(LiveBytes(**sizes))

    def joined(self, other: "LiveBytes") -> "LiveBytes":
        return LiveBytes(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def peak_of(moments: Iterable[LiveBytes]) -> LiveBytes:
    return max(moments, key=attrgetter("total"))


class Step:
    """On one GPU of one pipeline stage."""

    def __init__(self, stage: Stage, recipe: Recipe, settings: Settings, bound: Bound) -> None:
        self.stage, self.recipe, self.settings, self.bound = stage, recipe, settings, bound
        self.block_ops = {
            name: [op for tape in self.tapes(unit) for op in part_ops(tape)]
            for name, unit in stage.blocks.items()
        }
        [head] = self.tapes(stage.outputs)
        self.head_ops = list(head_ops(head)) if head.modules else []
        self.loss = loss_memory(head) if head.modules else LossMemory()
        self.hidden_state_bytes = recipe.tokens * settings.hidden_size * recipe.hidden_element_bytes
        # FSDP's root unit holds the embedding and the head, and stays gathered for the whole pass.
        self.root_state = total_state((stage.inputs.state, stage.outputs.state))

    def tapes(self, unit: Unit) -> list[Tape]:
        return [Tape(self.recipe, self.settings, self.bound, *piece) for piece in unit.pieces]

    def layer_saved_bytes(self, block: str) -> float:
        """What a layer keeps from forward until backward. With checkpointing, only its input."""
        if self.recipe.checkpointing:
            return self.hidden_state_bytes
        return saved_bytes(self.block_ops[block])

    @cached_property
    def phases(self) -> dict[str, LiveBytes]:
        """The peak of each."""
        *in_layers, after_layers = self._backward_layers()
        return {
            "forward": peak_of((self._forward_end(), self._in_last_layer)),
            "backward_start": peak_of(self._backward_start()),
            "backward_layers": peak_of(in_layers),
            "backward_end": peak_of(self._backward_end(after_layers)),
            "optimizer_step": self._optimizer_step(),
        }

    @property
    def peak(self) -> LiveBytes:
        return peak_of(self.phases.values())

    @cached_property
    def _after_last_layer(self) -> LiveBytes:
        stage, state = self.stage, self.stage.state
        parts = (piece.part for unit in stage.blocks.values() for piece, _ in unit.pieces)
        by_block = {name: self.layer_saved_bytes(name) for name in stage.blocks}
        micro_batch_bytes = sum(by_block[name] for name in stage.layers)
        micro_batch_bytes += checkpointed_masks_bytes(parts, self.recipe)
        persistent_grad_bytes = state.gradients_bytes if self.recipe.gradients_persist else 0
        return LiveBytes(
            weights=state.weights_bytes,
            gradients=persistent_grad_bytes + self._second_gradient_copy_bytes,
            optimizer=state.optimizer_bytes,
            activations=stage.micro_batches_in_flight * micro_batch_bytes,
            communication=self.root_state.all_gather_bytes,
        )

    @property
    def _second_gradient_copy_bytes(self) -> float:
        """At the top of the range: DDP's buckets by default, or Megatron's fp32 gradients."""
        recipe = self.recipe
        may_have_one = recipe.zero < 3 and (recipe.layout.dp > 1 or recipe.precision == "mixed")
        return self.stage.state.gradients_bytes if may_have_one and self.bound == "high" else 0

    @property
    def _after_head(self) -> LiveBytes:
        """FSDP prefetches the last layer, which is the first that backward needs."""
        last_layer = self.stage.blocks[self.stage.layers[-1]].state
        return self._after_last_layer.plus(
            activations=saved_bytes(self.head_ops), communication=last_layer.all_gather_bytes
        )

    @property
    def _in_last_layer(self) -> LiveBytes:
        last_ops = self.block_ops[self.stage.layers[-1]]
        return self._after_last_layer.plus(temporaries=max(op.forward_bytes for op in last_ops))

    def _forward_end(self) -> LiveBytes:
        recipe, autocast_cache_bytes = self.recipe, 0.0
        if recipe.precision == "amp" and recipe.checkpointing and not recipe.lora:
            # Autocast caches its 16-bit copy of every weight until the forward pass ends. Without
            # checkpointing, those copies are already counted as saved.
            fp32_bytes = {
                name: sum(op.weight_grad_bytes for op in ops)
                for name, ops in self.block_ops.items()
            }
            autocast_cache_bytes = sum(fp32_bytes[name] for name in self.stage.layers) * BF16 / FP32
        return self._after_head.plus(loss=self.loss.forward_bytes, temporaries=autocast_cache_bytes)

    def _backward_start(self) -> Iterator[LiveBytes]:
        yield self._after_head.plus(loss=self.loss.backward_bytes)
        yield self._after_head.joined(self._backward_growth(self.head_ops))

    def _backward_layers(self) -> Iterator[LiveBytes]:
        """The peak of each layer from the last to the first, and then what is left after them."""
        recipe, blocks = self.recipe, self.stage.blocks
        growth = {name: self._backward_growth(ops) for name, ops in self.block_ops.items()}
        if recipe.checkpointing:  # The layer's forward runs again first.
            for name, ops in self.block_ops.items():
                growth[name] = growth[name].plus(activations=saved_bytes(ops))
        freed_bytes = {name: self.layer_saved_bytes(name) - self._retained_bytes for name in blocks}
        # The gradient of the hidden state passes from layer to layer.
        now = self._after_last_layer.joined(self._head_gradient())
        now = now.plus(temporaries=self.hidden_state_bytes)
        order, previous = self.stage.layers[::-1], ModelState()
        for name, upcoming in zip(order, [*order[1:], None], strict=True):
            # While a layer runs, FSDP prefetches the next and reduce-scatters the one before.
            state = blocks[name].state
            prefetch_bytes = blocks[upcoming].state.all_gather_bytes if upcoming else 0
            buffer_bytes = state.all_gather_bytes + prefetch_bytes + previous.reduce_scatter_bytes
            yield now.joined(growth[name]).plus(communication=buffer_bytes)
            new_grad_bytes = 0 if recipe.gradients_persist else state.gradients_bytes
            now = now.plus(gradients=new_grad_bytes, activations=-freed_bytes[name])
            previous = state
        yield now.plus(communication=previous.reduce_scatter_bytes)

    @property
    def _retained_bytes(self) -> float:
        """In published FSDP runs with LoRA, each layer's input and its gradient outlive it."""
        if self.recipe.zero == 3 and self.recipe.lora and self.bound != "low":
            return 2 * self.hidden_state_bytes
        return 0

    def _head_gradient(self) -> LiveBytes:
        """What the head's backward leaves. A tied head's gradient waits for the embedding's."""
        new_grad_bytes = self.stage.outputs.state.unsharded_grad_bytes + self._tied_grad_bytes
        if self.recipe.shards_gradients:
            return LiveBytes(communication=new_grad_bytes)
        if self.recipe.gradients_persist:
            return LiveBytes(gradients=self._tied_grad_bytes)
        return LiveBytes(gradients=new_grad_bytes)

    @property
    def _tied_grad_bytes(self) -> float:
        if self.recipe.lora:
            return 0
        tied = (module.elements for module in self.stage.outputs.modules if module.first.tied)
        return sum(tied) * self.recipe.grad_element_bytes

    def _backward_end(self, now: LiveBytes) -> Iterator[LiveBytes]:
        """The embedding's gradient is dense. If tied, it and the head's are summed into a third."""
        recipe, tied_grad_bytes = self.recipe, self._tied_grad_bytes
        embedding_grad_bytes = self.stage.inputs.state.unsharded_grad_bytes
        if tied_grad_bytes or recipe.gradients_persist or recipe.shards_gradients:
            yield now.plus(temporaries=embedding_grad_bytes + tied_grad_bytes)
        else:
            yield now.plus(gradients=embedding_grad_bytes)
        if recipe.shards_gradients:
            root = self.root_state
            yield now._replace(communication=root.unsharded_grad_bytes + root.reduce_scatter_bytes)

    def _optimizer_step(self) -> LiveBytes:
        state = self.stage.state
        temporary_bytes = state.optimizer_step_bytes
        if self.recipe.optimizer == "muon" and not self.recipe.lora:
            modules = (module for unit in self.stage.blocks.values() for module in unit.modules)
            sizes = (one.inputs * one.outputs for one in modules if is_hidden_matrix(one.first))
            temporary_bytes = _MUON_COPIES * BF16 * max(sizes, default=0)
        return LiveBytes(
            weights=state.weights_bytes,
            gradients=state.gradients_bytes + self._second_gradient_copy_bytes,
            optimizer=state.optimizer_bytes,
            temporaries=temporary_bytes,
        )

    def _backward_growth(self, ops: Sequence[Op]) -> LiveBytes:
        """The most that backward through these operations adds to what was alive before."""
        recipe = self.recipe
        moments, grad_bytes, freed_bytes = [LiveBytes()], 0.0, 0.0
        for op in reversed(ops):
            if recipe.gradients_persist and not recipe.shards_gradients:
                grad_bytes = op.weight_grad_bytes  # It is added into `.grad`, and then freed.
            else:
                grad_bytes += op.weight_grad_bytes
            now = LiveBytes(activations=-freed_bytes, temporaries=op.backward_bytes)
            if recipe.shards_gradients:
                moments.append(now.plus(communication=grad_bytes))
            else:
                moments.append(now.plus(gradients=grad_bytes))
            freed_bytes += op.saved_bytes
        return peak_of(moments)


class Footprint:
    """A recipe's memory on its fullest GPU. Its layout must divide the model."""

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.recipe, self.inventory = model, recipe, lower(model)
        self.targets = find_targets(model, self.inventory, recipe)
        self.storage = storage_for(model, recipe.dtype, "nf4" if recipe.nf4 else None)
        self.stages = pipeline_stages(self.inventory, self.storage, recipe, self.targets.ranks)

    def modules(self) -> Iterator[tuple[Module, int]]:
        """Every module of the whole model, with the number of layers that have it."""
        for _, module, layers in all_modules(self.inventory, self.targets.ranks):
            yield module, layers

    def fullest_step(self, bound: Bound = "central") -> Step:
        steps = (Step(stage, self.recipe, self.model.settings, bound) for stage in self.stages)
        return max(steps, key=lambda step: step.peak.total)

    def peak_bytes(self, central: Step) -> Estimate:
        """The peak of `fullest_step()`, with its range."""
        framework, layout = self.recipe.framework, self.recipe.layout
        error = framework.model_parallel_error if layout.is_model_parallel else framework.error

        def peak_of_step(step: Step, factor: float) -> float:
            phases = step.phases.values()
            return round(max(live.total + live.short_lived * (factor - 1) for live in phases))

        return Estimate(
            peak_of_step(central, 1),
            peak_of_step(self.fullest_step("low"), error.low),
            peak_of_step(self.fullest_step("high"), error.high),
        )

    def overhead_bytes(self, step: Step) -> Estimate:
        """Memory that no tensor is in."""
        framework = self.recipe.framework
        overhead = framework.context_gib * GIB
        if self.recipe.layout.num_gpus > 1:
            overhead += framework.collectives_gib * GIB
        short_lived_bytes = max(live.short_lived for live in step.phases.values())
        return (overhead + framework.fragmentation_share * short_lived_bytes).map(round)

    def fits(self, gpu: Gpu) -> bool:
        step = self.fullest_step()
        return round(step.peak.total) + self.overhead_bytes(step).value <= gpu.usable_bytes.value

    def verdict(self, gpu: Gpu) -> Verdict:
        step = self.fullest_step()
        needed = self.peak_bytes(step) + self.overhead_bytes(step)
        return verdict_of(gpu.usable_bytes - needed)

    def max_batch(self, gpu: Gpu) -> Estimate:
        return Estimate(
            self._largest_batch(lambda footprint: footprint.fits(gpu)),
            self._largest_batch(lambda footprint: footprint.verdict(gpu) == "fits"),
            self._largest_batch(lambda footprint: footprint.verdict(gpu) != "no"),
        )

    def _largest_batch(self, holds: Callable[["Footprint"], bool]) -> int:
        def holds_at(batch: int) -> bool:
            other = copy(self)  # The stages do not depend on the batch.
            other.recipe = replace(self.recipe, batch=batch)
            return holds(other)

        return largest_count(holds_at, MAX_SIZE)
