"""The bytes of weights, gradients and optimizer state for a parameter, and where they are kept.

The term, and what each ZeRO stage shards, are those of Rajbhandari et al. (arXiv 1910.02054).
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from llmsize.inventory.records import Weight
from llmsize.storage.storage import Stored
from llmsize.training.modules import Module, is_hidden_matrix
from llmsize.training.recipe import BF16, FP32, Recipe


class ModelState(NamedTuple):
    """On one GPU. The second group of fields is there for only a part of the step."""

    weights_bytes: float = 0
    gradients_bytes: float = 0
    optimizer_bytes: float = 0
    """With any master weights."""
    reference_bytes: float = 0
    """A frozen copy of the model, for DPO or GRPO."""

    optimizer_step_bytes: float = 0
    """The temporaries of a foreach update."""
    all_gather_bytes: float = 0
    """The unsharded weights, as they are computed with."""
    unsharded_grad_bytes: float = 0
    """The gradients as backward makes them."""
    reduce_bytes: float = 0
    """The same, in the format that they are reduced in."""

    moments_bytes: float = 0
    """The part of `optimizer_bytes` that is not master weights."""
    updated_parameters: float = 0
    """Those that this GPU's optimizer steps."""
    host_bytes: float = 0

    @property
    def resident_bytes(self) -> float:
        return self.weights_bytes + self.gradients_bytes + self.optimizer_bytes

    def times(self, count: float) -> "ModelState":
        return ModelState._make([size * count for size in self])


def total_state(states: Iterable[ModelState]) -> ModelState:
    return ModelState(*map(sum, zip(*states, strict=True)))


def whole_states(
    stored: Iterable[Stored], modules: Iterable[Module], recipe: Recipe
) -> Iterator[tuple[Weight, ModelState]]:
    """Of some weights, and of what PEFT adds to their modules, before ZeRO and offloading."""
    for one in stored:
        if recipe.lora:
            state = ModelState(weights_bytes=one.size_bytes, all_gather_bytes=one.size_bytes)
        else:
            state = _per_trained_parameter(one.weight, recipe, recipe.whole_element_bytes)
            state = state.times(one.weight.parameters * one.layers)
        if recipe.reference_model == "copy":
            state = state._replace(reference_bytes=one.size_bytes)
        yield one.weight, state
    for module in modules:
        if module.is_saved:
            state = _per_trained_parameter(module.first, recipe, recipe.whole_element_bytes)
            yield module.first, state.times(module.elements)
        elif recipe.lora and module.rank:
            state = _per_trained_parameter(module.first, recipe, recipe.lora.element_bytes)
            yield module.first, state.times(module.adapter_parameters)


def _per_trained_parameter(weight: Weight, recipe: Recipe, compute_bytes: int) -> ModelState:
    # DeepSpeed keeps master weights for adapters too.
    has_master = recipe.has_master_weights or (recipe.deepspeed and recipe.precision == "mixed")
    grad_bytes: float
    if not has_master:
        stored_bytes = grad_bytes = update_bytes = compute_bytes
        master_bytes = 0
    elif recipe.is_fsdp:
        # FSDP's shard is itself the master copy, and it reduces the gradients in fp32.
        stored_bytes = grad_bytes = update_bytes = FP32
        master_bytes = 0
    else:
        stored_bytes, grad_bytes = BF16, recipe.framework.grad_bytes.value
        master_bytes = update_bytes = FP32
    moments_bytes = _moments_bytes(weight, recipe, update_bytes)
    return ModelState(
        weights_bytes=stored_bytes,
        gradients_bytes=grad_bytes,
        optimizer_bytes=master_bytes + moments_bytes,
        optimizer_step_bytes=update_bytes if recipe.optimizer.foreach else 0,
        all_gather_bytes=compute_bytes,
        unsharded_grad_bytes=compute_bytes,
        reduce_bytes=min(grad_bytes, FP32),
        moments_bytes=moments_bytes,
        updated_parameters=1,
    )


def _moments_bytes(weight: Weight, recipe: Recipe, update_bytes: int) -> float:
    optimizer = recipe.optimizer
    if optimizer.exempts_embeddings and weight.use == "lookup" and not recipe.lora:
        return optimizer.moments * FP32
    if optimizer.name == "muon" and not is_hidden_matrix(weight):
        return 2 * update_bytes
    return optimizer.moments * optimizer.moment_bytes(update_bytes)


def state_on_one_gpu(state: ModelState, replicas: int, recipe: Recipe) -> ModelState:
    """One GPU's part of a whole state, where `replicas` GPUs have the same weights."""
    shards = recipe.shards(replicas)
    optimizer_shards = shards if recipe.zero >= 1 else 1
    gradient_shards = shards if recipe.zero >= 2 else 1
    weight_shards = shards if recipe.zero >= 3 else 1
    # Even with one shard, FSDP casts its master weights, and keeps what it has yet to reduce.
    is_cast = recipe.is_fsdp and recipe.has_master_weights
    is_gathered = weight_shards > 1 or is_cast or "weights" in recipe.offload
    is_reduced = replicas > 1 or recipe.defers_reduction
    state = ModelState(
        weights_bytes=state.weights_bytes / weight_shards,
        gradients_bytes=state.gradients_bytes / gradient_shards,
        optimizer_bytes=state.optimizer_bytes / optimizer_shards,
        reference_bytes=state.reference_bytes / weight_shards,
        optimizer_step_bytes=state.optimizer_step_bytes / optimizer_shards,
        all_gather_bytes=state.all_gather_bytes if is_gathered else 0,
        unsharded_grad_bytes=state.unsharded_grad_bytes,
        reduce_bytes=state.reduce_bytes if is_reduced else 0,
        moments_bytes=state.moments_bytes / optimizer_shards,
        updated_parameters=state.updated_parameters / optimizer_shards,
    )
    if "optimizer" in recipe.offload:
        state = _with_optimizer_on_host(state, recipe)
    elif recipe.optimizer.is_paged:
        # Unified memory is not torch's, and moves to the host when the GPU needs the room.
        state = state._replace(
            optimizer_bytes=state.optimizer_bytes - state.moments_bytes,
            host_bytes=state.moments_bytes,
        )
    if "weights" in recipe.offload:
        moved_bytes = state.weights_bytes + state.reference_bytes
        state = state._replace(
            weights_bytes=0, reference_bytes=0, host_bytes=state.host_bytes + moved_bytes
        )
    return state


def _with_optimizer_on_host(state: ModelState, recipe: Recipe) -> ModelState:
    """The host steps, so it needs the gradients too, and parameters to update.

    With master weights that is 16 bytes a parameter, as in DeepSpeed's own estimators.
    """
    has_master = state.optimizer_bytes > state.moments_bytes
    if has_master:
        host_bytes = state.optimizer_bytes + FP32 * state.updated_parameters
    else:
        host_bytes = state.optimizer_bytes + state.gradients_bytes
        if "weights" not in recipe.offload:
            host_bytes += state.gradients_bytes  # A copy of the parameters, in the same format.
    return state._replace(
        gradients_bytes=0 if recipe.shards_gradients else state.gradients_bytes,
        optimizer_bytes=0,
        optimizer_step_bytes=0,
        host_bytes=host_bytes,
    )
