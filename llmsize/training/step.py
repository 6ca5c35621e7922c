"""One training step on one GPU: what is alive at the peak of each phase."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import add, attrgetter
from typing import NamedTuple

from llmsize.training.activations import checkpointed_masks_bytes, head_ops
from llmsize.training.buffers import buffers_of
from llmsize.training.layers import hidden_state_bytes, layer_tapes, tapes_of
from llmsize.training.loss import LossMemory, loss_memory
from llmsize.training.model_state import ModelState, total_state
from llmsize.training.modules import is_hidden_matrix
from llmsize.training.pipeline import Stage
from llmsize.training.recipe import BF16, FP32, Recipe
from llmsize.training.rollouts import generation_memory
from llmsize.training.tape import Bound, Op, saved_bytes
from llmsize.training.trainee import Trainee, Unit

# Muon's Newton-Schulz iteration holds a matrix, its next value and two Gram matrices, in 16 bits.
_MUON_COPIES = 4
# While one layer's activations are in use, the next one's are on their way from the host.
_OFFLOADED_LAYERS_ON_GPU = 2


class LiveBytes(NamedTuple):
    """The tensors that are alive at one moment."""

    weights: float = 0
    gradients: float = 0
    optimizer: float = 0
    activations: float = 0
    loss: float = 0
    temporaries: float = 0
    communication: float = 0
    reference: float = 0
    generation: float = 0

    @property
    def total(self) -> float:
        return sum(self)

    @property
    def short_lived(self) -> float:
        """All that is made and freed within a step."""
        return self.activations + self.loss + self.temporaries + self.communication

    def plus(self, **sizes: float) -> "LiveBytes":
        return self.joined(LiveBytes(**sizes))

    def joined(self, other: "LiveBytes") -> "LiveBytes":
        return LiveBytes._make(map(add, self, other))


def peak_of(moments: Iterable[LiveBytes]) -> LiveBytes:
    return max(moments, key=attrgetter("total"))


class MicroBatch:
    """What the stages share: each unit's state, and its operations on one micro-batch."""

    def __init__(self, trainee: Trainee, recipe: Recipe, bound: Bound) -> None:
        self.trainee, self.recipe, self.bound = trainee, recipe, bound
        self.settings, self.units = trainee.model.settings, trainee.units(recipe)
        self.block_states = {name: unit.state(recipe) for name, unit in self.units.blocks.items()}
        self.layers = layer_tapes(trainee, recipe, bound)
        [self._head] = tapes_of(self.units.outputs, recipe, self.settings, bound)
        self.hidden_state_bytes = hidden_state_bytes(recipe, self.settings)
        self.generation = generation_memory(trainee, recipe)

    @cached_property
    def head_ops(self) -> list[Op]:
        return list(head_ops(self._head)) if self._head.modules else []

    @cached_property
    def loss(self) -> LossMemory:
        return loss_memory(self._head) if self._head.modules else LossMemory()

    @cached_property
    def layer_growth(self) -> dict[str, LiveBytes]:
        """The most that each block's backward adds."""
        return {
            name: self.backward_growth(layer.ops).plus(activations=layer.recomputed_bytes)
            for name, layer in self.layers.items()
        }

    def backward_growth(self, ops: Sequence[Op]) -> LiveBytes:
        """The most that backward through these operations adds to what was alive before."""
        recipe = self.recipe
        # FSDP takes a unit's gradients together. Elsewhere each may be used and freed at once.
        waits_for_unit = recipe.shards_gradients and not recipe.deepspeed
        is_used_at_once = recipe.gradients_persist or recipe.optimizer_in_backward
        moments, grad_bytes, freed_bytes = [LiveBytes()], 0.0, 0.0
        for op in reversed(ops):
            if is_used_at_once and not waits_for_unit:
                grad_bytes = op.weight_grad_bytes
            else:
                grad_bytes += op.weight_grad_bytes
            now = LiveBytes(activations=-freed_bytes, temporaries=op.backward_bytes)
            if recipe.shards_gradients:
                moments.append(now._replace(communication=grad_bytes))
            else:
                moments.append(now._replace(gradients=grad_bytes))
            freed_bytes += op.saved_bytes
        return peak_of(moments)


class Step:
    """On one GPU of one pipeline stage, where `in_flight` micro-batches wait for backward."""

    def __init__(self, micro_batch: MicroBatch, stage: Stage, in_flight: float) -> None:
        self.micro_batch, self.stage, self.in_flight = micro_batch, stage, in_flight
        self.recipe, units = micro_batch.recipe, micro_batch.units
        self.blocks = {name: units.blocks[name] for name, _ in stage.block_counts}
        self.inputs = units.inputs if stage.has_inputs else Unit()
        self.outputs = units.outputs if stage.has_outputs else Unit()
        self.head_ops = micro_batch.head_ops if stage.has_outputs else []
        self.loss = micro_batch.loss if stage.has_outputs else LossMemory()
        states = micro_batch.block_states
        root = total_state((self.inputs.state(self.recipe), self.outputs.state(self.recipe)))
        in_layers = (states[name].times(count) for name, count in stage.block_counts)
        self.state: ModelState = total_state((root, *in_layers))
        units_here = (self.inputs, *self.blocks.values(), self.outputs)
        modules = (module for unit in units_here for module in unit.modules)
        self.buffers = buffers_of(self.recipe, self.state, root, states, modules)

    @cached_property
    def phases(self) -> dict[str, LiveBytes]:
        """The peak of each."""
        *in_layers, after_layers = self._backward_layers()
        phases = {
            "forward": peak_of((self._forward_end(), self._in_last_layer())),
            "backward_start": peak_of(self._backward_start()),
            "backward_layers": peak_of(in_layers or [after_layers]),
            "backward_end": peak_of(self._backward_end(after_layers)),
            "optimizer_step": self._optimizer_step(),
        }
        if self.micro_batch.generation.cache_bytes:
            return {"generation": self._generation(), **phases}
        return phases

    @property
    def peak(self) -> LiveBytes:
        return peak_of(self.phases.values())

    @property
    def host_bytes(self) -> float:
        is_offloaded = "activations" in self.recipe.offload
        return self.state.host_bytes + (self._kept_bytes if is_offloaded else 0)

    @cached_property
    def _kept_bytes(self) -> float:
        """What the layers keep for backward, over all the micro-batches in flight."""
        layers = self.micro_batch.layers
        one = sum(layers[name].kept_bytes * count for name, count in self.stage.block_counts)
        return one * self.in_flight

    @cached_property
    def _between_steps(self) -> LiveBytes:
        state, recipe = self.state, self.recipe
        gradients_bytes = self._gradients_bytes if recipe.gradients_persist else 0
        return LiveBytes(
            weights=state.weights_bytes,
            gradients=gradients_bytes + self.buffers.gradient_buckets,
            optimizer=state.optimizer_bytes,
            reference=state.reference_bytes,
            generation=self.micro_batch.generation.vllm_bytes,
        )

    @property
    def _gradients_bytes(self) -> float:
        """With master weights, a framework may keep them in a wider format than we take it to."""
        recipe, usual = self.recipe, self.recipe.framework.grad_bytes
        may_be_wider = recipe.has_master_weights and not recipe.is_fsdp
        is_wider = may_be_wider and self.micro_batch.bound == "high"
        return self.state.gradients_bytes * (usual.high / usual.value if is_wider else 1)

    @cached_property
    def after_last_layer(self) -> LiveBytes:
        """The peak is never below this, which is quick to work out."""
        kept_bytes, buffers = self._kept_bytes, self.buffers
        if "activations" in self.recipe.offload:
            layers = self.micro_batch.layers
            largest = max((layers[name].kept_bytes for name in self.blocks), default=0)
            kept_bytes = min(kept_bytes, _OFFLOADED_LAYERS_ON_GPU * largest)
        parts = (piece.part for unit in self.blocks.values() for piece, _ in unit.pieces)
        masks_bytes = checkpointed_masks_bytes(parts, self.recipe) * self.in_flight
        gathered_bytes = sum(
            buffers.gathered_until_backward.get(name, 0) * count
            for name, count in self.stage.block_counts
        )
        return self._between_steps.plus(
            activations=kept_bytes + masks_bytes, communication=buffers.in_passes + gathered_bytes
        )

    @property
    def _after_head(self) -> LiveBytes:
        """FSDP prefetches the last layer, which is the first that backward needs."""
        prefetched = (self.buffers.gathered_for_use.get(name, 0) for name in self.stage.layers[-1:])
        return self.after_last_layer.plus(
            activations=saved_bytes(self.head_ops), communication=sum(prefetched)
        )

    def _in_last_layer(self) -> LiveBytes:
        ops = (op for name in self.stage.layers[-1:] for op in self.micro_batch.layers[name].ops)
        largest = max((op.forward_bytes for op in ops), default=0)
        return self.after_last_layer.plus(temporaries=largest)

    def _forward_end(self) -> LiveBytes:
        recipe, autocast_cache_bytes = self.recipe, 0.0
        keeps_saved_tensors = not (recipe.checkpointing or "activations" in recipe.offload)
        if recipe.precision == "amp" and not (keeps_saved_tensors or recipe.lora):
            # Autocast caches its 16-bit copy of every weight until the forward pass ends. Where the
            # GPU keeps the saved tensors, those copies are already among them.
            for name, count in self.stage.block_counts:
                fp32_bytes = sum(op.weight_grad_bytes for op in self.micro_batch.layers[name].ops)
                autocast_cache_bytes += count * fp32_bytes * BF16 / FP32
        return self._after_head.plus(loss=self.loss.forward_bytes, temporaries=autocast_cache_bytes)

    def _backward_start(self) -> Iterator[LiveBytes]:
        start = self._after_head.plus(communication=self.buffers.in_backward)
        yield start.plus(loss=self.loss.backward_bytes)
        yield start.joined(self.micro_batch.backward_growth(self.head_ops))

    def _backward_layers(self) -> Iterator[LiveBytes]:
        """The peak of each layer from the last to the first, and then what is left after them."""
        buffers, growth = self.buffers, self.micro_batch.layer_growth
        left_behind = {name: self._left_by_backward(name) for name in self.blocks}
        # The gradient of the hidden state passes from layer to layer.
        now = self.after_last_layer.joined(self._head_gradient()).plus(
            temporaries=self.micro_batch.hidden_state_bytes, communication=buffers.in_backward
        )
        order, reducing_bytes = self.stage.layers[::-1], 0.0
        for index, name in enumerate(order):
            # While a layer runs, FSDP prefetches the next and reduce-scatters the one before.
            gathered = (buffers.gathered_for_use.get(one, 0) for one in order[index : index + 2])
            yield now.joined(growth[name]).plus(communication=sum(gathered) + reducing_bytes)
            now = now.joined(left_behind[name])
            reducing_bytes = buffers.reduced_after_use.get(name, 0)
        yield now.plus(communication=reducing_bytes)

    def _left_by_backward(self, block: str) -> LiveBytes:
        """What one layer's backward adds for good, less what it frees."""
        recipe, micro_batch = self.recipe, self.micro_batch
        is_allocated = not (
            recipe.gradients_persist or recipe.optimizer_in_backward or recipe.defers_reduction
        )
        freed_bytes = 0.0
        if "activations" not in recipe.offload:
            freed_bytes = micro_batch.layers[block].kept_bytes
            is_retained = recipe.framework.fsdp_lora_retains_inputs and micro_batch.bound != "low"
            if is_retained and recipe.is_fsdp and recipe.lora:
                freed_bytes -= 2 * micro_batch.hidden_state_bytes
        return LiveBytes(
            gradients=micro_batch.block_states[block].gradients_bytes if is_allocated else 0,
            activations=-freed_bytes,
            communication=-self.buffers.gathered_until_backward.get(block, 0),
        )

    def _head_gradient(self) -> LiveBytes:
        """What the head's backward leaves. A tied head's gradient waits for the embedding's."""
        recipe = self.recipe
        new_grad_bytes = self.outputs.dense.unsharded_grad_bytes + self._tied_grad_bytes
        if recipe.shards_gradients and not recipe.deepspeed:
            return LiveBytes(communication=new_grad_bytes)
        if recipe.gradients_persist or recipe.optimizer_in_backward:
            return LiveBytes(gradients=self._tied_grad_bytes)
        return LiveBytes(gradients=new_grad_bytes)

    @property
    def _tied_grad_bytes(self) -> float:
        if self.recipe.lora:
            return 0
        tied = (module.elements for module in self.outputs.modules if module.first.tied)
        return sum(tied) * self.recipe.whole_element_bytes

    def _backward_end(self, now: LiveBytes) -> Iterator[LiveBytes]:
        """The embedding's gradient is dense. If tied, it and the head's are summed into a third."""
        recipe, tied_grad_bytes = self.recipe, self._tied_grad_bytes
        embedding_grad_bytes = self.inputs.dense.unsharded_grad_bytes
        if tied_grad_bytes or recipe.gradients_persist or recipe.shards_gradients:
            yield now.plus(temporaries=embedding_grad_bytes + tied_grad_bytes)
        else:
            yield now.plus(gradients=embedding_grad_bytes)
        if self.buffers.reduced_last:
            yield now._replace(communication=self.buffers.reduced_last)

    def _optimizer_step(self) -> LiveBytes:
        recipe = self.recipe
        if recipe.optimizer_in_backward:
            return self._between_steps
        temporary_bytes = self.state.optimizer_step_bytes
        if recipe.deepspeed:  # It steps only what it has copied, which may be one sub-group.
            temporary_bytes = min(temporary_bytes, self.buffers.in_optimizer_step)
        if recipe.optimizer.name == "muon" and not recipe.lora:
            modules = (module for unit in self.blocks.values() for module in unit.modules)
            sizes = (one.inputs * one.outputs for one in modules if is_hidden_matrix(one.first))
            temporary_bytes = _MUON_COPIES * BF16 * max(sizes, default=0)
        new_grad_bytes = 0 if recipe.gradients_persist else self._gradients_bytes
        return self._between_steps.plus(
            gradients=new_grad_bytes + self.buffers.in_optimizer_step, temporaries=temporary_bytes
        )

    def _generation(self) -> LiveBytes:
        """transformers reads all the prompts at once. Under ZeRO 3, TRL gathers the whole model."""
        recipe, micro_batch = self.recipe, self.micro_batch
        completion_tokens = recipe.rollouts.completion_tokens if recipe.rollouts else 0
        prompts = recipe.grad_accum * (1 - completion_tokens / recipe.ctx)
        layer_share = len(self.stage.layers) / len(micro_batch.trainee.layers)
        ops = (op for name in self.blocks for op in micro_batch.layers[name].ops)
        return self._between_steps.plus(
            generation=micro_batch.generation.cache_bytes * layer_share,
            temporaries=prompts * max((op.saved_bytes for op in ops), default=0),
            communication=self.state.all_gather_bytes,
        )
