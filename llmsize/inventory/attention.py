"""Lowering the parts that attend."""

from typing import NamedTuple

from llmsize.inventory.reach import FIXED, Reach
from llmsize.inventory.records import Cache, Piece, Split, Weight, Work
from llmsize.inventory.roles import Role
from llmsize.inventory.weights import linear, norm, splits, stacked
from llmsize.specs.attention import Attention, CompressedAttention, Indexer, LatentAttention
from llmsize.specs.model import Settings


class _PoolRoles(NamedTuple):
    values: Role
    gate: Role
    positions: Role
    norm_name: str


_POOL = _PoolRoles(Role.POOL_KV, Role.POOL_GATE, Role.POOL_POSITIONS, "pool_norm")
_INDEX_POOL = _PoolRoles(
    Role.INDEX_POOL_KV, Role.INDEX_POOL_GATE, Role.INDEX_POOL_POSITIONS, "index_pool_norm"
)


def attention(part: Attention, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    heads, kv_heads = part.heads, part.kv_head_count
    key_dim, value_dim = part.head_size(hidden), part.value_size(hidden)
    by_head, from_heads = splits(heads, "heads")
    by_kv_head = Split(0, kv_heads, "KV heads", replicates=True)
    qkv_bias, out_bias = part.bias in (True, "qkv"), part.bias in (True, "out")

    def project(role: Role, width: int, split: Split) -> tuple[Weight, ...]:
        return linear(role, "attention", (width, hidden), split, bias=qkv_bias)

    weights = project(Role.Q, heads * key_dim, by_head)
    if part.gate is True:
        weights = stacked(Role.Q, weights + project(Role.Q_GATE, heads * value_dim, by_head))
    if not part.shared_kv:
        weights += project(Role.K, kv_heads * key_dim, by_kv_head)
        if not part.keys_as_values:
            weights += project(Role.V, kv_heads * value_dim, by_kv_head)
    if part.fused:
        weights = stacked(Role.QKV, weights)
    weights += _own_gate(part, value_dim, hidden)
    weights += linear(
        Role.ATTENTION_OUT, "attention", (hidden, heads * value_dim), from_heads, bias=out_bias
    )
    if part.sinks:
        weights += (Weight(Role.SINKS, "attention", (heads,), split=by_head),)
    weights += _qk_norm("q_norm", part, by_head, settings)
    if not part.shared_kv:
        weights += _qk_norm("k_norm", part, by_kv_head, settings)

    reach = Reach(top_k=part.top_k)
    if part.window or part.chunk:
        reach = Reach("window" if part.window else "chunk", part.window or part.chunk or 0)
    pair = key_dim + value_dim
    cache = Cache("kv", kv_heads * pair, reach, by_kv_head, not part.shared_kv, heads * pair)
    piece = Piece(part, weights, (cache,), (_scores(2 * heads * pair, reach),))
    return _joined(piece, _grouped_indexer(part.indexer, settings)) if part.indexer else piece


def _own_gate(part: Attention | LatentAttention, value_dim: int, hidden: int) -> tuple[Weight, ...]:
    by_head = Split(0, part.heads, "heads")
    match part.gate:
        case "channel":
            return linear(Role.Q_GATE, "attention", (part.heads * value_dim, hidden), by_head)
        case "head":
            return linear(Role.HEAD_GATE, "attention", (part.heads, hidden), by_head)
    return ()


def _qk_norm(name: str, part: Attention, split: Split, settings: Settings) -> tuple[Weight, ...]:
    head_dim = part.head_size(settings.hidden_size)
    match part.qk_norm:
        case "head":
            return norm(name, head_dim, settings.norm)
        case "per_head" | "full":
            return norm(name, split.units * head_dim, split=split)
    return ()


def latent_attention(part: LatentAttention, settings: Settings) -> Piece:
    hidden, heads, bias = settings.hidden_size, part.heads, part.bias
    key_dim, latent_dim = part.nope_dim + part.rope_dim, part.kv_rank + part.rope_dim
    by_head, from_heads = splits(heads, "heads")
    if part.q_rank:
        weights = _low_rank_query(part.q_rank, heads * key_dim, hidden, by_head, bias=bias)
    else:
        weights = linear(Role.Q, "attention", (heads * key_dim, hidden), by_head)
    weights += (
        *linear(Role.KV_DOWN, "attention", (latent_dim, hidden), bias=bias),
        *norm("kv_norm", part.kv_rank),
        *linear(
            Role.KV_UP, "attention", (heads * (part.nope_dim + part.v_dim), part.kv_rank), by_head
        ),
        *_own_gate(part, part.v_dim, hidden),
        *linear(
            Role.ATTENTION_OUT, "attention", (hidden, heads * part.v_dim), from_heads, bias=bias
        ),
    )
    reach = Reach(top_k=part.top_k)
    mha_elements = heads * (key_dim + part.v_dim)
    cache = Cache("latent", latent_dim, reach, mha_elements=mha_elements)
    # Decoding folds kv_up into the query and the output, and attends to the latent itself.
    absorbed = 2 * heads * (latent_dim + part.kv_rank)
    work = Work(0, 2 * mha_elements, absorbed, reach)
    piece = Piece(part, weights, (cache,), (work,))
    if not part.indexer:
        return piece
    return _joined(piece, _latent_indexer(part.indexer, part.q_rank or hidden, hidden))


def _grouped_indexer(indexer: Indexer, settings: Settings) -> Piece:
    """As in transformers' Qwen4TextQSAIndexer. The heads' scores are summed, with no weights."""
    hidden, head_dim = settings.hidden_size, indexer.head_dim
    weights = (
        *linear(Role.INDEX_Q, "attention", (indexer.heads * head_dim, hidden)),
        *linear(Role.INDEX_K, "attention", (head_dim, hidden)),
        *norm("index_q_norm", head_dim, settings.norm),
        *norm("index_k_norm", head_dim, settings.norm),
    )
    caches = _index_caches(indexer, waiting_elements=head_dim)
    return Piece(None, weights, caches, (_scores(2 * indexer.heads * head_dim, caches[0].reach),))


def _latent_indexer(indexer: Indexer, query_size: int, hidden: int) -> Piece:
    """DeepSeek-V3.2's. It pools as transformers' Glm5NextTextIndexer does, by a gate a channel."""
    head_dim = indexer.head_dim
    weights = (
        *_index_query(indexer, query_size, hidden),
        *linear(Role.INDEX_K, "attention", (head_dim, hidden)),
        *norm("index_k_norm", head_dim, "layer"),
    )
    if indexer.pool > 1:
        weights += (
            *linear(Role.INDEX_POOL_GATE, "attention", (head_dim, hidden)),
            Weight(Role.INDEX_POOL_POSITIONS, "attention", (indexer.pool, head_dim)),
        )
    caches = _index_caches(indexer, waiting_elements=2 * head_dim)
    return Piece(None, weights, caches, (_index_scores(indexer, caches[0].reach),))


def _index_caches(indexer: Indexer, waiting_elements: int) -> tuple[Cache, ...]:
    """Its keys, and room for what each token leaves while its pool fills."""
    if indexer.pool == 1:
        return (Cache("index", indexer.head_dim),)
    keys = Cache("index", indexer.head_dim, Reach("compressed", indexer.pool))
    return keys, Cache("state", indexer.pool * waiting_elements, FIXED)


def _joined(piece: Piece, more: Piece) -> Piece:
    return Piece(
        piece.part, piece.weights + more.weights, piece.caches + more.caches, piece.work + more.work
    )


def compressed_attention(part: CompressedAttention, settings: Settings) -> Piece:
    hidden, heads, head_dim = settings.hidden_size, part.heads, part.head_dim
    by_head = Split(0, heads, "heads")
    by_group = Split(0, part.out_groups, "output groups", replicates=True)
    grouped = part.out_groups * part.out_rank
    weights = [
        *_low_rank_query(part.q_rank, heads * head_dim, hidden, by_head, bias=False),
        *linear(Role.KV_DOWN, "attention", (head_dim, hidden)),
        *norm("kv_norm", head_dim),
        *linear(Role.O_DOWN, "attention", (grouped, heads * head_dim // part.out_groups), by_group),
        *linear(Role.ATTENTION_OUT, "attention", (hidden, grouped), by_group._replace(axis=1)),
        Weight(Role.SINKS, "attention", (heads,), split=by_head),
    ]
    window = Reach("window", part.window)
    caches = [Cache("kv", head_dim, window, mha_elements=2 * heads * head_dim)]
    work = [_scores(4 * heads * head_dim, window)]
    if part.ratio:
        pooled = Reach("compressed", part.ratio)
        pooling = _compressor(part, part.ratio, head_dim, hidden, _POOL)
        weights += pooling.weights
        caches += [Cache("pooled", head_dim, pooled._replace(top_k=part.top_k)), *pooling.caches]
        work.append(_scores(4 * heads * head_dim, pooled._replace(top_k=part.top_k)))
        if part.indexer:
            index_dim = part.indexer.head_dim
            pooling = _compressor(part, part.ratio, index_dim, hidden, _INDEX_POOL)
            weights += (*_index_query(part.indexer, part.q_rank, hidden), *pooling.weights)
            caches += [Cache("index", index_dim, pooled), *pooling.caches]
            work.append(_index_scores(part.indexer, pooled))
    return Piece(part, tuple(weights), tuple(caches), tuple(work))


def _compressor(
    part: CompressedAttention, ratio: int, size: int, hidden: int, roles: _PoolRoles
) -> Piece:
    """Pools `ratio` tokens into one entry, and holds their values and gates until it can."""
    spans = 2 if part.overlap else 1
    weights = (
        *linear(roles.values, "attention", (spans * size, hidden)),
        *linear(roles.gate, "attention", (spans * size, hidden)),
        Weight(roles.positions, "attention", (ratio, spans * size)),
        *norm(roles.norm_name, size),
    )
    return Piece(part, weights, (Cache("state", spans * ratio * 2 * spans * size, FIXED),))


def _low_rank_query(
    rank: int, width: int, hidden: int, by_head: Split, *, bias: bool
) -> tuple[Weight, ...]:
    return (
        *linear(Role.Q_DOWN, "attention", (rank, hidden), bias=bias),
        *norm("q_norm", rank),
        *linear(Role.Q_UP, "attention", (width, rank), by_head),
    )


def _index_query(indexer: Indexer, query_size: int, hidden: int) -> tuple[Weight, ...]:
    return (
        *linear(Role.INDEX_Q, "attention", (indexer.heads * indexer.head_dim, query_size)),
        *linear(Role.INDEX_MIX, "attention", (indexer.heads, hidden)),
    )


def _index_scores(indexer: Indexer, reach: Reach) -> Work:
    """A dot product for each head, and one more that mixes the heads."""
    return _scores(2 * indexer.heads * (indexer.head_dim + 1), reach)


def _scores(flops_per_position: int, reach: Reach) -> Work:
    return Work(0, flops_per_position, flops_per_position, reach)
