"""mlx-lm's peak beyond its weights and cache: in the last step of a prompt that fills the context.

A prefill step's logits are never evaluated, so the vocabulary does not count.
"""

from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.inventory.records import Group, Piece
from llmsize.result import Estimate
from llmsize.serving.deployment import ServedModel
from llmsize.serving.engines.mlx import caches
from llmsize.serving.engines.mlx.constants import mlx_constants
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.recurrent import Mamba2

_FLOAT_BYTES = 4


def activation_bytes(served: ServedModel, sequences: int, ctx: int, step: int) -> Estimate:
    constants, groups, tokens = mlx_constants(), served.inventory.groups, min(step, ctx)
    layer = max(_layer_bytes_per_token(served, group) for group in groups) * tokens
    scores = max(
        _attention_bytes(served, piece, ctx, tokens) for group in groups for piece in group.pieces
    )
    others = (sequences - 1) * caches.sequence_bytes(served, ctx)
    return (
        constants.layers_in_flight * layer
        + constants.score_copies * scores
        + constants.batch_copy_share * others
        + _held_for_the_step(served, ctx, tokens)
        + _growth_bytes(served, ctx)
    )


def _layer_bytes_per_token(served: ServedModel, group: Group) -> int:
    """The inputs and outputs of its matrices, and each head's decays within a scan's chunk."""
    widths = sum(sum(one.shape) * one.used for one in group.weights if one.use == "matmul")
    scan_heads = sum(one.part.heads for one in group.pieces if isinstance(one.part, Mamba2))
    scan = scan_heads * mlx_constants().scan_chunk_tokens * _FLOAT_BYTES
    return widths * WEIGHT_DTYPE_BYTES[served.storage.dtype] + scan


def _attention_bytes(served: ServedModel, piece: Piece, ctx: int, tokens: int) -> int:
    """The mask, and the scores of every head where Metal has no fused kernel."""
    part = piece.part
    if not isinstance(part, Attention | LatentAttention):
        return 0
    cache, element_bytes = piece.caches[0], WEIGHT_DTYPE_BYTES[served.storage.dtype]
    keys = min(ctx, cache.reach.span + tokens) if cache.reach.is_windowed else ctx
    mask, scores = tokens * keys, part.heads * tokens * keys * element_bytes
    if cache.kind == "latent":
        # The rotary part is scored apart, and the whole context's latents are expanded.
        return mask + 2 * scores + keys * cache.mha_elements * element_bytes
    return mask if _is_fused(served, part) else mask + scores


def _is_fused(served: ServedModel, part: Attention | LatentAttention) -> bool:
    if served.cache.kv_dtype in caches.KV_BITS or (isinstance(part, Attention) and part.softcap):
        return False
    key_size, value_size = caches.head_sizes(part, served.model.hidden_size)
    return key_size == value_size and key_size in mlx_constants().fused_head_sizes


def _held_for_the_step(served: ServedModel, ctx: int, tokens: int) -> float:
    """In every layer at once: a window also holds the step, until the first token is decoded.

    Mamba-2's convolution state is a slice of the step's input, which keeps all of that alive.
    """
    total = 0.0
    for group in served.inventory.groups:
        for piece in group.pieces:
            for cache in piece.caches:
                more = 0.0
                if cache.owned and cache.reach.is_windowed:
                    more = min(ctx, cache.reach.span + tokens) - caches.entries(cache.reach, ctx)
                elif cache.kind == "convolution" and isinstance(piece.part, Mamba2):
                    more = tokens / max(1, piece.part.kernel - 1)
                total += max(0, more) * caches.entry_bytes(served, cache) * len(group.layers)
    return total


def _growth_bytes(served: ServedModel, ctx: int) -> float:
    """A cache grows by being copied, one layer after another."""
    sizes = (
        caches.entry_bytes(served, cache) * caches.entries(cache.reach, ctx)
        for cache, _ in served.inventory.caches()
    )
    return max(sizes, default=0)
