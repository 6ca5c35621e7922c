"""What data parallelism holds on a GPU, to gather weights and to reduce gradients."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from llmsize.training.model_state import ModelState
from llmsize.training.modules import Module
from llmsize.training.recipe import BF16, FP32, DeepSpeedLimits, Recipe

_NONE: Mapping[str, float] = MappingProxyType({})


class Buffers(NamedTuple):
    """In bytes. The mappings are by block."""

    gradient_buckets: float = 0
    """Those that are allocated once, and kept."""
    in_passes: float = 0
    """Throughout forward and backward."""
    in_backward: float = 0
    in_optimizer_step: float = 0
    gathered_for_use: Mapping[str, float] = _NONE
    """While a layer runs, and while it is prefetched."""
    gathered_until_backward: Mapping[str, float] = _NONE
    reduced_after_use: Mapping[str, float] = _NONE
    """While the next layer's backward runs."""
    reduced_last: float = 0
    """The embedding's and the head's, once backward ends."""


def buffers_of(
    recipe: Recipe,
    whole: ModelState,
    root: ModelState,
    blocks: Mapping[str, ModelState],
    modules: Iterable[Module],
) -> Buffers:
    """For a stage. `root` is the part of its `whole` state that is the embedding and the head."""
    if recipe.deepspeed:
        return _deepspeed(recipe, recipe.deepspeed, whole, modules)
    if recipe.is_ddp:  # Its buckets are a second copy, without `gradient_as_bucket_view`.
        return Buffers(gradient_buckets=whole.reduce_bytes)
    return _fsdp(recipe, whole, root, blocks) if recipe.shards_gradients else Buffers()


def _fsdp(
    recipe: Recipe, whole: ModelState, root: ModelState, blocks: Mapping[str, ModelState]
) -> Buffers:
    """As torch's FSDP2 (`fully_shard`), whose root unit stays gathered for the whole pass."""
    gathered = {name: state.all_gather_bytes for name, state in blocks.items()}
    buffers = Buffers(
        in_passes=root.all_gather_bytes,
        reduced_after_use={name: state.reduce_bytes for name, state in blocks.items()},
        reduced_last=root.unsharded_grad_bytes + root.reduce_bytes,
    )
    if not recipe.keeps_weights_gathered:
        buffers = buffers._replace(gathered_for_use=gathered)
    elif recipe.layout.pp == 1:
        buffers = buffers._replace(gathered_until_backward=gathered)
    else:  # torch's pipeline schedules reshard only after the last micro-batch.
        buffers = buffers._replace(in_passes=whole.all_gather_bytes)
    if recipe.defers_reduction:
        buffers = buffers._replace(in_passes=buffers.in_passes + whole.reduce_bytes)
    return buffers


def _deepspeed(
    recipe: Recipe, limits: DeepSpeedLimits, whole: ModelState, modules: Iterable[Module]
) -> Buffers:
    """As runtime/zero/stage_1_and_2.py and stage3.py in DeepSpeed 0.19."""
    stepped = whole.updated_parameters
    largest = max((module.elements for module in modules), default=0)
    bucket_bytes = BF16 * limits.reduce_bucket * limits.reduce_buckets if recipe.zero else 0
    # The step takes an fp32 copy of the gradient shard, unless the host does it.
    copy_bytes = 0 if "optimizer" in recipe.offload else FP32
    if recipe.zero < 3:
        return Buffers(in_backward=bucket_bytes, in_optimizer_step=copy_bytes * stepped)
    # ZeRO 3 copies one sub-group at a time, which it first flattens in 16 bits.
    sub_group = min(stepped, max(limits.sub_group, largest / recipe.layout.replicas))
    return Buffers(
        gradient_buckets=BF16 * limits.reduce_bucket,
        # It gathers by module, and keeps what it will use again soon, up to its limit.
        in_passes=min(whole.all_gather_bytes, BF16 * max(limits.live_parameters, largest)),
        in_optimizer_step=(copy_bytes + BF16) * sub_group if copy_bytes else 0,
    )
