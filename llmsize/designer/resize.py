"""A template at another size. Head sizes and states stay, and the number of heads changes."""

from collections.abc import Sequence
from dataclasses import replace
from math import lcm, log
from typing import Any, NamedTuple

from llmsize.checks.conventions import ALIGNMENT, BEST_ALIGNMENT, feed_forwards
from llmsize.designer.template import routed_parts
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import DeltaNet, Kda, Mamba, Mamba2
from llmsize.units import round_up

# GQA (arXiv 2305.13245) chose this many KV heads, and models of every size stay near it.
_USUAL_KV_HEADS = 8


class Shape(NamedTuple):
    hidden_size: int
    layers: int
    width: int
    """Of an MLP, or of one routed expert. Every other feed-forward width is a multiple of it."""
    experts: int
    top_k: int
    tied: bool


def resized(template: Model, shape: Shape, tp: int) -> Model:
    blocks = {
        name: tuple(part.replace(**_changes(part, block, template, shape, tp)) for part in block)
        for name, block in template.blocks.items()
    }
    return replace(template, blocks=blocks).with_settings(
        hidden_size=shape.hidden_size, layers=shape.layers, tie_embeddings=shape.tied
    )


def nearest_multiple(value: float, step: int) -> int:
    return max(1, round(value / step)) * step


def _scaled_rank(rank: int | None, scale: float) -> int | None:
    return nearest_multiple(rank * scale, BEST_ALIGNMENT) if rank else None


def _changes(
    part: AnyPart, block: Sequence[AnyPart], template: Model, shape: Shape, tp: int
) -> dict[str, Any]:
    template_hidden_size = template.settings.hidden_size
    scale = shape.hidden_size / template_hidden_size
    match part:
        case Attention():
            return _attention(part, template, shape.hidden_size, tp)
        case LatentAttention():
            return _latent_attention(part, scale, shape.hidden_size, tp)
        case Mamba():
            return {
                "width": None,
                "expand": part.inner_size(template_hidden_size) / template_hidden_size,
                "dt_rank": None,
            }
        case Mamba2():
            return {"heads": nearest_multiple(part.heads * scale, lcm(part.groups, tp))}
        case DeltaNet():
            heads = nearest_multiple(part.key_heads * scale, tp)
            return {"key_heads": heads, "value_heads": heads * part.value_heads // part.key_heads}
        case Kda():
            return {"heads": nearest_multiple(part.heads * scale, tp)}
        case Mlp():
            return {
                "width": shape.width * _mlp_width_multiple(part, block, template),
                "expand": None,
            }
        case Moe():
            return _experts(part, scale, shape)
    return {}


def _attention(part: Attention, template: Model, hidden_size: int, tp: int) -> dict[str, Any]:
    """Where layers differ in head size, they still share one number of heads."""
    template_hidden_size = template.settings.hidden_size
    sizes = (
        one.head_size(template_hidden_size)
        for _, one in template.parts()
        if isinstance(one, Attention)
    )
    heads = nearest_multiple(hidden_size / round_up(min(sizes), ALIGNMENT), tp)
    head_size = round_up(part.head_size(template_hidden_size), ALIGNMENT)
    kv_heads = _kv_heads(part, heads, tp)
    return {
        "heads": heads,
        "kv_heads": None if kv_heads == heads else kv_heads,
        "head_dim": None if heads * head_size == hidden_size else head_size,
    }


def _kv_heads(part: Attention, heads: int, tp: int) -> int:
    if part.kv_head_count == part.heads:
        return heads
    if part.kv_head_count == 1:
        return 1
    wanted = min(heads * part.kv_head_count / part.heads, _USUAL_KV_HEADS)
    # KV heads must divide the heads, and be shared out among the GPUs or copied to them evenly.
    dividing = [n for n in range(2, heads) if heads % n == 0 and (n % tp == 0 or tp % n == 0)]
    # A power of two divides across every usual number of GPUs, or is copied evenly.
    if tp.bit_count() == 1:
        dividing = [n for n in dividing if n.bit_count() == 1] or dividing
    return min(dividing, key=lambda n: abs(log(n / wanted)), default=1)


def _latent_attention(
    part: LatentAttention, scale: float, hidden_size: int, tp: int
) -> dict[str, Any]:
    changes: dict[str, Any] = {
        "heads": nearest_multiple(part.heads * scale, lcm(2, tp)),
        "q_rank": _scaled_rank(part.q_rank, scale),
        "kv_rank": min(part.kv_rank, nearest_multiple(hidden_size / 4, BEST_ALIGNMENT)),
    }
    if part.indexer:
        heads = nearest_multiple(part.indexer.heads * scale, 2)
        changes["indexer"] = part.indexer.replace(heads=heads)
    return changes


def _mlp_width_multiple(part: Mlp, block: Sequence[AnyPart], template: Model) -> int:
    """An MLP beside experts keeps its proportion. One alone is as wide as a sparse layer's work."""
    if not (routed := routed_parts(template)):
        return 1
    moe = routed[0]
    if any(isinstance(other, Moe) for other in feed_forwards(block)):
        return _in_expert_widths(part.inner_size(template.settings.hidden_size), moe)
    return moe.top_k + _in_expert_widths(moe.shared_width, moe)


def _in_expert_widths(width: int, moe: Moe) -> int:
    return max(1, round(width / moe.width)) if width else 0


def _experts(part: Moe, scale: float, shape: Shape) -> dict[str, Any]:
    return {
        "experts": shape.experts,
        "top_k": shape.top_k,
        "width": shape.width,
        "shared_width": shape.width * _in_expert_widths(part.shared_width, part),
        "latent_dim": _scaled_rank(part.latent_dim, scale),
        "extra_weights": tuple(
            weight.replace(shape=(shape.experts,)) if weight.shape == (part.experts,) else weight
            for weight in part.extra_weights
        ),
    }
