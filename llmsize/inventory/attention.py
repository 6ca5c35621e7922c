"""Lowering the parts that attend."""

from llmsize.inventory.reach import ALL, FIXED, Reach
from llmsize.inventory.records import Cache, Piece, Split, Weight, Work
from llmsize.inventory.weights import linear, norm, splits
from llmsize.specs.attention import Attention, CompressedAttention, Indexer, LatentAttention
from llmsize.specs.model import Settings


def attention(part: Attention, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    heads, kv_heads = part.heads, part.kv_head_count
    key_dim, value_dim = part.head_size(hidden), part.value_size(hidden)
    by_head, from_heads = splits(heads, "heads")
    by_kv_head = Split(0, kv_heads, "KV heads", replicates=True)
    qkv_bias, out_bias = part.bias in (True, "qkv"), part.bias in (True, "out")

    def project(role: str, width: int, split: Split, fused_into: str | None) -> tuple[Weight, ...]:
        shape = (width, hidden)
        return linear(role, "attention", shape, split, bias=qkv_bias, fused_into=fused_into)

    stack = "qkv" if part.fused else None
    weights = project("q", heads * key_dim, by_head, stack)
    if part.gate:
        weights += project("q_gate", heads * value_dim, by_head, stack or "q")
    if not part.shared_kv:
        weights += project("k", kv_heads * key_dim, by_kv_head, stack)
        if not part.keys_as_values:
            weights += project("v", kv_heads * value_dim, by_kv_head, stack)
    weights += linear("o", "attention", (hidden, heads * value_dim), from_heads, bias=out_bias)
    if part.sinks:
        weights += (Weight("sinks", "attention", (heads,), split=by_head),)
    weights += _qk_norm("q_norm", part, by_head, settings)
    if not part.shared_kv:
        weights += _qk_norm("k_norm", part, by_kv_head, settings)

    reach = ALL
    if part.window or part.chunk:
        reach = Reach("window" if part.window else "chunk", part.window or part.chunk or 0)
    pair = key_dim + value_dim
    cache = Cache("kv", kv_heads * pair, reach, by_kv_head, not part.shared_kv, heads * pair)
    return Piece(weights, (cache,), (_scores(2 * heads * pair, reach),))


def _qk_norm(role: str, part: Attention, split: Split, settings: Settings) -> tuple[Weight, ...]:
    head_dim = part.head_size(settings.hidden_size)
    match part.qk_norm:
        case "head":
            return norm(role, head_dim, settings.norm)
        case "per_head" | "full":
            return norm(role, split.units * head_dim, split=split)
    return ()


def latent_attention(part: LatentAttention, settings: Settings) -> Piece:
    hidden, heads, bias = settings.hidden_size, part.heads, part.bias
    key_dim, latent_dim = part.nope_dim + part.rope_dim, part.kv_rank + part.rope_dim
    by_head, from_heads = splits(heads, "heads")
    if part.q_rank:
        weights = _low_rank_query(part.q_rank, heads * key_dim, hidden, by_head, bias=bias)
    else:
        weights = linear("q", "attention", (heads * key_dim, hidden), by_head)
    weights += (
        *linear("kv_down", "attention", (latent_dim, hidden), bias=bias),
        *norm("kv_norm", part.kv_rank),
        *linear(
            "kv_up", "attention", (heads * (part.nope_dim + part.v_dim), part.kv_rank), by_head
        ),
        *linear("o", "attention", (hidden, heads * part.v_dim), from_heads, bias=bias),
    )
    reach = Reach(top_k=part.top_k)
    mha_elements = heads * (key_dim + part.v_dim)
    cache = Cache("latent", latent_dim, reach, mha_elements=mha_elements)
    # Decoding folds kv_up into the query and the output, and attends to the latent itself.
    absorbed = 2 * heads * (latent_dim + part.kv_rank)
    work = Work(0, 2 * mha_elements, absorbed, reach)
    if not part.indexer:
        return Piece(weights, (cache,), (work,))

    index_dim = part.indexer.head_dim
    weights += (
        *_index_query(part.indexer, part.q_rank or hidden, hidden),
        *linear("index_k", "attention", (index_dim, hidden)),
        *norm("index_k_norm", index_dim, "layer"),
    )
    index_work = _index_scores(part.indexer, ALL)
    return Piece(weights, (cache, Cache("index", index_dim)), (work, index_work))


def compressed_attention(part: CompressedAttention, settings: Settings) -> Piece:
    hidden, heads, head_dim = settings.hidden_size, part.heads, part.head_dim
    by_head = Split(0, heads, "heads")
    by_group = Split(0, part.out_groups, "output groups", replicates=True)
    grouped = part.out_groups * part.out_rank
    weights = [
        *_low_rank_query(part.q_rank, heads * head_dim, hidden, by_head, bias=False),
        *linear("kv_down", "attention", (head_dim, hidden)),
        *norm("kv_norm", head_dim),
        *linear("o_down", "attention", (grouped, heads * head_dim // part.out_groups), by_group),
        *linear("o", "attention", (hidden, grouped), by_group._replace(axis=1)),
        Weight("sinks", "attention", (heads,), split=by_head),
    ]
    window = Reach("window", part.window)
    caches = [Cache("kv", head_dim, window, mha_elements=2 * heads * head_dim)]
    work = [_scores(4 * heads * head_dim, window)]
    if part.ratio:
        pooled = Reach("compressed", part.ratio)
        pooling = _compressor("pool", head_dim, part.ratio, part.overlap, hidden)
        weights += pooling.weights
        caches += [Cache("pooled", head_dim, pooled._replace(top_k=part.top_k)), *pooling.caches]
        work.append(_scores(4 * heads * head_dim, pooled._replace(top_k=part.top_k)))
        if part.indexer:
            index_dim = part.indexer.head_dim
            pooling = _compressor("index_pool", index_dim, part.ratio, part.overlap, hidden)
            weights += (*_index_query(part.indexer, part.q_rank, hidden), *pooling.weights)
            caches += [Cache("index", index_dim, pooled), *pooling.caches]
            work.append(_index_scores(part.indexer, pooled))
    return Piece(tuple(weights), tuple(caches), tuple(work))


def _compressor(role: str, size: int, ratio: int, overlap: bool, hidden: int) -> Piece:
    """Pools `ratio` tokens into one entry, and holds their values and gates until it can."""
    spans = 2 if overlap else 1
    weights = (
        *linear(f"{role}_kv", "attention", (spans * size, hidden)),
        *linear(f"{role}_gate", "attention", (spans * size, hidden)),
        Weight(f"{role}_positions", "attention", (ratio, spans * size)),
        *norm(f"{role}_norm", size),
    )
    return Piece(weights, (Cache("state", spans * ratio * 2 * spans * size, FIXED),))


def _low_rank_query(
    rank: int, width: int, hidden: int, by_head: Split, *, bias: bool
) -> tuple[Weight, ...]:
    return (
        *linear("q_down", "attention", (rank, hidden), bias=bias),
        *norm("q_norm", rank),
        *linear("q_up", "attention", (width, rank), by_head),
    )


def _index_query(indexer: Indexer, query_size: int, hidden: int) -> tuple[Weight, ...]:
    return (
        *linear("index_q", "attention", (indexer.heads * indexer.head_dim, query_size)),
        *linear("index_mix", "attention", (indexer.heads, hidden)),
    )


def _index_scores(indexer: Indexer, reach: Reach) -> Work:
    """A dot product for each head, and one more that mixes the heads."""
    return _scores(2 * indexer.heads * (indexer.head_dim + 1), reach)


def _scores(flops_per_position: int, reach: Reach) -> Work:
    return Work(0, flops_per_position, flops_per_position, reach)
