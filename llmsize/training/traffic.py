"""The seconds that a step's GPUs spend sending to each other and to the host.

Ranks are in Megatron's order: TP innermost, then CP and data parallelism, and the pipeline last.
"""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from llmsize.hardware.devices import Gpu
from llmsize.hardware.links import (
    LinkSeconds,
    all_gather_seconds,
    all_to_all_seconds,
    hop_seconds,
    host_link_bytes_per_s,
    nodes_spanned,
)
from llmsize.training.frameworks import StepConstants
from llmsize.training.model_state import ModelState
from llmsize.training.recipe import BF16, Recipe
from llmsize.training.work import TokenWork


class Replicated(NamedTuple):
    """Some of a stage's weights, and the GPUs that have the same."""

    state: ModelState
    """Before ZeRO."""
    replicas: int
    spacing: int
    """How many ranks apart they are."""


class StepTraffic(NamedTuple):
    gpu: Gpu
    recipe: Recipe
    constants: StepConstants

    @property
    def _passes(self) -> int:
        """Through a layer, for one micro-batch."""
        passes = 3 if self.recipe.checkpointing else 2
        return passes if self.recipe.reference_model == "none" else passes + 1

    def tp_seconds(self, work: TokenWork) -> float:
        """In each pass a part gathers its input and scatters its output, or all-reduces once."""
        layout, tokens, one_way = self.recipe.layout, self.recipe.tokens, 0.0
        if layout.tp > 1:
            all_gather = all_gather_seconds(self.gpu, layout.tp, tokens * work.stream_bytes)
            latency = work.parts * self._latency_seconds(layout.tp, 1)
            one_way += self._achieved_seconds(all_gather) + latency
        if work.routed_bytes and (etp := layout.expert_tp) > 1:
            pooled_bytes = etp * tokens * work.routed_bytes
            one_way += self._achieved_seconds(all_gather_seconds(self.gpu, etp, pooled_bytes))
        return 2 * self._passes * one_way

    def ep_seconds(self, work: TokenWork) -> float:
        """In each pass a routed row goes to its expert, and comes back."""
        layout, routed_bytes = self.recipe.layout, self.recipe.tokens * work.routed_bytes
        if layout.ep == 1:
            return 0
        dispatch = all_to_all_seconds(self.gpu, layout.ep, routed_bytes, layout.expert_tp)
        return 2 * self._passes * self._achieved_seconds(dispatch)

    def cp_seconds(self, work: TokenWork, forward_score_seconds: float) -> float:
        """Ring attention (arXiv 2310.01889) passes keys and values on while it scores the last.

        Backward passes their gradients too.
        """
        layout = self.recipe.layout
        if layout.cp == 1:
            return 0
        passed_bytes = (layout.cp - 1) * self.recipe.tokens * work.kv_bytes
        ring = self._achieved_seconds(hop_seconds(self.gpu, layout.cp, passed_bytes, layout.tp))
        return (self._passes + 1) * max(0, ring - forward_score_seconds)

    def pp_seconds(self, hidden_size: int) -> float:
        """The residual stream leaves each virtual stage, and its gradient comes back."""
        recipe, layout = self.recipe, self.recipe.layout
        if layout.pp == 1:
            return 0
        sent_bytes = 2 * recipe.vp * BF16 * hidden_size * recipe.tokens * recipe.stream_share
        hop = hop_seconds(self.gpu, layout.pp, sent_bytes, layout.stage_gpus)
        return self._achieved_seconds(hop)

    def dp_seconds(self, held: Sequence[Replicated], parts: float, compute_seconds: float) -> float:
        """For a whole step, less what overlaps with each micro-batch's `compute_seconds`."""
        recipe = self.recipe
        each_micro_batch = once = after_step = 0.0
        for state, replicas, spacing in held:
            shards = recipe.shards(replicas) if recipe.zero else replicas
            per_byte = self._achieved_seconds(all_gather_seconds(self.gpu, shards, 1, spacing))
            latency = parts * self._latency_seconds(shards, spacing)
            reduce_scatter = latency + per_byte * state.reduce_bytes
            if recipe.shards_gradients and not recipe.defers_reduction:
                each_micro_batch += reduce_scatter
            else:
                once += reduce_scatter
            if recipe.zero == 0 or recipe.framework.always_all_reduces:
                once += reduce_scatter  # The second half of an all-reduce.

            if recipe.zero in (1, 2):  # The weights that were updated.
                after_step += latency + per_byte * state.unsharded_grad_bytes
            elif recipe.zero == 3:
                all_gather = latency + per_byte * (state.all_gather_bytes + state.reference_bytes)
                if recipe.layout.pp > 1:
                    once += all_gather
                else:
                    each_micro_batch += all_gather * (1 if recipe.keeps_weights_gathered else 2)

            if (copies := replicas // shards) > 1:  # HSDP all-reduces each shard among its copies.
                shard_bytes = state.reduce_bytes / shards
                across = all_gather_seconds(self.gpu, copies, shard_bytes, spacing * shards)
                once += 2 * self._achieved_seconds(across)
        if recipe.framework.overlaps_all_traffic:
            after_step = exposed_seconds(after_step, compute_seconds)
        earlier = (recipe.grad_accum - 1) * exposed_seconds(each_micro_batch, compute_seconds)
        return earlier + exposed_seconds(each_micro_batch + once, compute_seconds) + after_step

    def offload_seconds(self, held: Sequence[Replicated]) -> float:
        """For the model state that crosses to the host and back in a whole step."""
        recipe, moved_bytes = self.recipe, 0.0
        for state, replicas, _ in held:
            whole_bytes = 0.0
            if "optimizer" in recipe.offload:
                reductions = recipe.grad_accum if recipe.shards_gradients else 1
                whole_bytes += reductions * state.reduce_bytes + state.unsharded_grad_bytes
            if "weights" in recipe.offload:
                whole_bytes += 2 * recipe.grad_accum * state.weights_bytes
            moved_bytes += whole_bytes / recipe.shards(replicas)
        return moved_bytes / host_link_bytes_per_s(self.gpu)

    def _achieved_seconds(self, seconds: LinkSeconds) -> float:
        """At the share of each link's bandwidth that the framework reaches."""
        return seconds.near / self.constants.link + seconds.far / self.constants.network

    def _latency_seconds(self, peers: int, spacing: int) -> float:
        """What one collective waits, whatever its size."""
        crosses_nodes = nodes_spanned(self.gpu, peers, spacing) > 1
        return (peers - 1) * self.constants.ring_us * 1e-6 if crosses_nodes else 0


def exposed_seconds(traffic_seconds: float, compute_seconds: float) -> float:
    """The traffic that compute does not hide: a smooth form of max(0, traffic - compute)."""
    return hypot(traffic_seconds, compute_seconds) - compute_seconds
