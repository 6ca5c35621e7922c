"""Shapes that no model can have."""

from collections.abc import Iterator

from llmsize.errors import FieldPath, Problem, ProblemKind, suggestion
from llmsize.specs.attention import AnyAttention, Attention, CompressedAttention, LatentAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import DeltaNet, Mamba2
from llmsize.specs.rope import Rope
from llmsize.units import round_up

MAX_ROTARY_DIMS = 65_536


def shape_problems(model: Model) -> Iterator[Problem]:
    """Every impossible shape, with its spec field. A setting that blocks share may repeat."""
    settings = model.settings
    for path, part in model.parts():
        yield from _part_problems(path, part, settings.hidden_size)
    if settings.learned_positions and not settings.context:
        yield Problem("bad-value", "learned positions need a context; add it", ("context",))
    if settings.tie_embeddings and settings.head_outputs not in (None, settings.vocab_size):
        message = "a tied head has an output for each token; remove it, or untie the head"
        yield Problem("bad-value", message, ("head_outputs",))
    mtp_block = settings.extras and settings.extras.mtp_block
    if mtp_block and mtp_block not in model.blocks:
        message = f"there is no such block; {suggestion(mtp_block, model.blocks)}"
        yield Problem("bad-value", message, ("extras", "mtp_block"))
    yield from _borrowing_problems(model)


def _part_problems(path: FieldPath, part: AnyPart, hidden_size: int) -> Iterator[Problem]:
    match part:
        case Attention():
            yield from _attention_problems(path, part, hidden_size)
        case LatentAttention() | CompressedAttention():
            yield from _sparse_problems(path, part)
        case Mamba2():
            yield from _uneven((*path, "groups"), part.heads, "heads", part.groups, "groups")
        case DeltaNet():
            field = (*path, "key_heads")
            yield from _uneven(field, part.value_heads, "value heads", part.key_heads, "key heads")
        case Moe() if part.top_k > part.experts:
            message = f"a token cannot use {part.top_k} of {part.experts} experts; lower it"
            yield Problem("top-k", message, (*path, "top_k"))
    if isinstance(part, AnyAttention) and part.rope:
        yield from _rope_problems(path, part, part.rope, hidden_size)


def _attention_problems(path: FieldPath, part: Attention, hidden_size: int) -> Iterator[Problem]:
    yield from _uneven((*path, "kv_heads"), part.heads, "heads", part.kv_head_count, "KV heads")
    if not part.head_dim and hidden_size % part.heads:
        message = (
            f"hidden size {hidden_size} does not divide into {part.heads} heads; "
            f"make it {round_up(hidden_size, 2 * part.heads)}, change the heads, or set head_dim"
        )
        yield Problem("head-size", message, (*path, "heads"))
    if part.window and part.chunk:
        yield Problem("bad-value", "a layer has a window or a chunk; remove one", (*path, "chunk"))
    if bool(part.top_k) != bool(part.indexer):
        message = "top_k and an indexer go together; add the other"
        yield Problem("bad-value", message, (*path, "top_k" if part.top_k else "indexer"))
    if part.top_k and (part.window or part.chunk):
        message = "an indexer chooses among all positions; remove the window or chunk"
        yield Problem("bad-value", message, (*path, "top_k"))
    if part.keys_as_values and part.value_size(hidden_size) != part.head_size(hidden_size):
        yield Problem("bad-value", "keys that serve as values set its size", (*path, "v_dim"))


def _sparse_problems(
    path: FieldPath, part: LatentAttention | CompressedAttention
) -> Iterator[Problem]:
    if part.indexer and not part.top_k:
        yield Problem("bad-value", "an indexer needs top_k; add it", (*path, "indexer"))
    if isinstance(part, CompressedAttention):
        yield from _uneven((*path, "out_groups"), part.heads, "heads", part.out_groups, "groups")
        if part.indexer and part.indexer.pool > 1:
            message = "this indexer pools by ratio; remove its pool"
            yield Problem("bad-value", message, (*path, "indexer"))
        if part.top_k and not (part.indexer and part.ratio):
            yield Problem("bad-value", "needs an indexer and a ratio; add them", (*path, "top_k"))


def _rope_problems(
    path: FieldPath, part: AnyAttention, rope: Rope, hidden_size: int
) -> Iterator[Problem]:
    size_key = "rope_dim" if isinstance(part, LatentAttention) else "head_dim"
    if isinstance(part, Attention) and not part.head_dim and hidden_size % part.heads:
        return
    head_size = part.rotatable_size(hidden_size)
    dims = rope.rotary_dims(head_size)
    kind: ProblemKind = "rotary-size"
    if dims % 2 or not dims:
        message = f"RoPE turns pairs, and the rotary size is {dims}; make it even and positive"
        yield Problem(kind, message, (*path, size_key))
    elif dims > min(head_size, MAX_ROTARY_DIMS):
        message = f"the rotary size {dims} is above {min(head_size, MAX_ROTARY_DIMS)}; lower it"
        yield Problem(kind, message, (*path, size_key))
    elif rope.scaling and rope.scaling.type == "longrope":
        for factors in (rope.scaling.short_factors, rope.scaling.long_factors):
            if len(factors) != dims // 2:
                message = f"has {len(factors)} factors for {dims // 2} pairs; give one for each"
                yield Problem(kind, message, (*path, "rope", "scaling"))


def _borrowing_problems(model: Model) -> Iterator[Problem]:
    """A layer that reads another's cache, or its choice of positions, must come after it."""
    hidden_size = model.hidden_size
    caches: set[tuple[int | None, ...]] = set()
    indexed = False
    for name in dict.fromkeys(run.block for run in (*model.first, *model.pattern)):
        for part in model.blocks[name]:
            if isinstance(part, Attention):
                sizes = (part.head_size(hidden_size), part.value_size(hidden_size))
                cache = (part.window, part.chunk, part.kv_head_count, *sizes)
                if part.shared_kv and cache not in caches:
                    message = "no earlier layer has a cache of this shape and window to share"
                    yield Problem("bad-value", message, ("blocks", name, part.key, "shared_kv"))
                caches.add(cache)
            elif isinstance(part, LatentAttention) and part.top_k:
                if not (indexed or part.indexer):
                    message = "neither this layer nor an earlier one has an indexer; add one"
                    yield Problem("bad-value", message, ("blocks", name, part.key, "top_k"))
                indexed = True


def _uneven(field: FieldPath, total: int, noun: str, parts: int, unit: str) -> Iterator[Problem]:
    if total % parts:
        choices = _nearest_divisors(total, parts)
        message = f"{total} {noun} do not divide among {parts} {unit}; use {choices}"
        yield Problem("head-groups", message, field)


def _nearest_divisors(total: int, near: int) -> str:
    """The divisors of `total` on either side of `near`, as "4 or 8"."""
    divisors = [size for size in range(1, min(total, 4096) + 1) if total % size == 0]
    below = [size for size in divisors if size < near][-1:]
    above = [size for size in divisors if size > near][:1]
    return " or ".join(map(str, below + above))
