"""A model small enough to run anywhere, with every kind of block and every mechanism kept."""

from collections import Counter
from dataclasses import replace
from typing import Any

from llmsize.specs.attention import AnyAttention, Attention, CompressedAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model, Run
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import DeltaNet, Mamba, Mamba2

LAYERS_A_BLOCK = 2

# No two are alike, so that swapped fields cannot cancel. Head sizes stay, and with them RoPE.
_SETTINGS_LIMITS = {"vocab_size": 211, "hidden_size": 72, "embedding_dim": 44, "head_outputs": 211}
_PART_LIMITS = {
    "heads": 6,
    "width": 104,
    "shared_width": 88,
    "latent_dim": 52,
    "experts": 11,
    "vocab_size": 157,
    "q_rank": 56,
    "kv_rank": 40,
    "state": 20,
    "dt_rank": 9,
    "window": 5,
    "chunk": 6,
    "top_k": 7,
}
_INDEXER_LIMITS = {"heads": 3, "pool": 5}
_MAX_EXTRA_SIZE = 131
_MAX_GROUPS, _MAX_HEADS_A_GROUP, _MAX_POSITIONS = 2, 3, 256


def reduced(model: Model) -> Model:
    """Each block keeps its first two layers, so a layer still follows any that it reads from."""
    seen: Counter[str] = Counter()
    runs = []
    for name in model.layer_blocks:
        seen[name] += 1
        if seen[name] <= LAYERS_A_BLOCK:
            runs.append(Run(name, 1))
    settings = model.settings
    changes = _limited(settings, _SETTINGS_LIMITS) | {"layers": len(runs), "extras": None}
    if settings.learned_positions:
        changes |= _limited(settings, {"context": _MAX_POSITIONS})
    blocks = {
        name: tuple(_reduced_part(part, settings.hidden_size) for part in model.blocks[name])
        for name in seen
    }
    small = replace(model, blocks=blocks, first=(), pattern=tuple(runs))
    return replace(small.with_settings(**changes), origin=replace(model.origin, config=None))


def _reduced_part(part: AnyPart, hidden_size: int) -> AnyPart:
    changes = _limited(part, _PART_LIMITS) | {"extra_weights": _reduced_extras(part.extra_weights)}
    if isinstance(part, AnyAttention) and part.indexer:
        changes["indexer"] = part.indexer.replace(**_limited(part.indexer, _INDEXER_LIMITS))
    match part:
        case Attention():
            changes |= _grouped("heads", part.heads, "kv_heads", part.kv_head_count)
            changes["head_dim"] = part.head_size(hidden_size)
        case CompressedAttention():
            changes |= _grouped("heads", part.heads, "out_groups", part.out_groups)
        case Mamba2():
            changes |= _grouped("heads", part.heads, "groups", part.groups)
        case DeltaNet():
            changes |= _grouped("value_heads", part.value_heads, "key_heads", part.key_heads)
        case Mlp() | Mamba():
            changes["width"] = min(part.inner_size(hidden_size), _PART_LIMITS["width"])
        case Moe():
            changes["top_k"] = min(part.top_k, 3)
    return part.replace(**changes)


def _reduced_extras(weights: tuple[ExtraWeight, ...]) -> list[ExtraWeight]:
    def limited(size: int | str) -> int | str:
        return min(size, _MAX_EXTRA_SIZE) if isinstance(size, int) else size

    return [weight.replace(shape=tuple(map(limited, weight.shape))) for weight in weights]


def _limited(spec: object, limits: dict[str, int]) -> dict[str, Any]:
    sizes = {name: getattr(spec, name, None) for name in limits}
    return {name: min(size, limits[name]) for name, size in sizes.items() if size}


def _grouped(heads_key: str, heads: int, groups_key: str, groups: int) -> dict[str, int]:
    kept = min(groups, _MAX_GROUPS)
    return {groups_key: kept, heads_key: kept * min(heads // groups, _MAX_HEADS_A_GROUP)}
