"""What a GPU computes and moves for one token, which the time of a step follows from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from llmsize.inventory.roles import Role
from llmsize.specs.feedforward import Moe
from llmsize.training.layers import layer_ops
from llmsize.training.pipeline import Stage
from llmsize.training.recipe import BF16, Recipe
from llmsize.training.tape import saved_bytes
from llmsize.training.trainee import Trainee, Unit


class TokenWork(NamedTuple):
    """On one GPU. FLOPs are those of the forward pass."""

    product_flops: float = 0
    """Those of the hidden matrices."""
    head_flops: float = 0
    score_flops: float = 0
    """Attention's scores, and recurrences."""
    saved_bytes: float = 0
    stream_bytes: float = 0
    """The residual stream, once for each part that tensor parallelism cuts."""
    routed_bytes: float = 0
    """The rows that go to the experts."""
    kv_bytes: float = 0
    # These two are for a micro-batch, whatever its tokens.
    matrix_elements: float = 0
    parts: float = 0


class ModelWork(NamedTuple):
    blocks: Mapping[str, TokenWork]
    outputs: TokenWork

    def of_stage(self, stage: Stage) -> TokenWork:
        terms: list[Iterable[float]] = [self.outputs] if stage.has_outputs else []
        for name, count in stage.block_counts:
            terms.append([count * amount for amount in self.blocks[name]])
        return TokenWork(*map(sum, zip(*terms, strict=True)))


def model_work(trainee: Trainee, recipe: Recipe) -> ModelWork:
    """It is the same for any batch, recomputation, and number of stages or replicas."""
    # Narrow products save fewer bytes, but only after a cast has read the 16-bit ones.
    plain = replace(recipe, compute_dtype="bf16", batch=1)
    units, settings = trainee.units(plain), trainee.model.settings
    at_batch_1 = layer_ops(trainee, plain, "central")
    at_batch_2 = layer_ops(trainee, replace(plain, batch=2), "central")
    blocks = {}
    for name, unit in units.blocks.items():
        work = _unit_work(unit, recipe, settings.hidden_size)
        # What a second sequence adds grows with the tokens.
        activation_bytes = saved_bytes(at_batch_2[name]) - saved_bytes(at_batch_1[name])
        # The rest is copies of the weights, which are made once for a micro-batch.
        copied_elements = (saved_bytes(at_batch_1[name]) - activation_bytes) / BF16
        blocks[name] = work._replace(
            saved_bytes=activation_bytes / plain.tokens,
            matrix_elements=work.matrix_elements + copied_elements,
        )
    outputs = _unit_work(units.outputs, recipe, settings.hidden_size)
    head = outputs._replace(
        product_flops=0,
        head_flops=outputs.product_flops,
        saved_bytes=_logit_bytes(units.outputs, recipe),
    )
    return ModelWork(blocks, head)


def _logit_bytes(outputs: Unit, recipe: Recipe) -> float:
    """For a token. A plain loss counts as saving half of what it holds at its peak."""
    vocabulary = sum(one.outputs for one in outputs.modules if one.first.role is Role.HEAD)
    if recipe.fused_loss and not recipe.loss_chunk_tokens:
        return BF16 * vocabulary
    per_logit = recipe.framework.loss_bytes_per_logit
    return vocabulary * (per_logit.saved + per_logit.backward) / 2


def _unit_work(unit: Unit, recipe: Recipe, hidden_size: int) -> TokenWork:
    layout, ctx = recipe.layout, recipe.ctx
    pieces = [piece for piece, _ in unit.pieces]
    weights = [weight for piece in pieces for weight in piece.weights if weight.use == "matmul"]
    # The GPUs of a TP group route a share of the tokens each, and those of expert TP pool theirs.
    rows = layout.expert_tp / layout.tp
    routed_elements = sum(
        piece.part.top_k * (piece.part.latent_dim or hidden_size)
        for piece in pieces
        if isinstance(piece.part, Moe)
    )
    cut_parts = sum(
        any(weight.split and weight.component != "experts" for weight in piece.weights)
        for piece in pieces
    )
    caches = (cache for piece in pieces for cache in piece.caches)
    return TokenWork(
        product_flops=sum(
            weight.flops_per_token * (rows if weight.component == "experts" else 1)
            for weight in weights
        ),
        score_flops=sum(
            work.flops_per_token + work.flops_per_position * work.reach.attended_total(ctx) / ctx
            for piece in pieces
            for work in piece.work
        ),
        stream_bytes=BF16 * hidden_size * cut_parts,
        routed_bytes=BF16 * routed_elements / layout.tp,
        kv_bytes=BF16 * sum(cache.elements for cache in caches if cache.kind in ("kv", "latent")),
        matrix_elements=sum(weight.elements * weight.copies for weight in weights),
        parts=len(pieces),
    )
