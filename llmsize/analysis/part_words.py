"""A part of a block, in the words that papers use for it."""

from collections.abc import Iterator

from llmsize.specs.attention import AnyAttention, Attention, CompressedAttention, LatentAttention
from llmsize.specs.feedforward import LayerEmbedding, Mlp, Moe
from llmsize.specs.model import AnyPart
from llmsize.specs.recurrent import AnyRecurrent, DeltaNet, Kda, Mamba, Mamba2, ShortConv
from llmsize.units import plural


def title_of(part: AnyPart, hidden_size: int) -> str:
    match part:
        case Attention():
            heads = f"Attention: {plural(part.heads, 'head')} of {part.head_size(hidden_size):,}"
            if part.kv_head_count == part.heads:
                return heads
            return f"{heads}, {plural(part.kv_head_count, 'KV head')}"
        case LatentAttention():
            return f"Latent attention (MLA): {plural(part.heads, 'head')}, rank {part.kv_rank:,}"
        case CompressedAttention():
            return f"Compressed attention: {plural(part.heads, 'head')} of {part.head_dim:,}"
        case Mlp():
            return f"{'Gated MLP' if part.gated else 'MLP'}: width {part.inner_size(hidden_size):,}"
        case Moe():
            routed = f"Experts (MoE): {part.top_k:,} of {part.experts:,}, of width {part.width:,}"
            return f"{routed}, plus shared" if part.shared_width else routed
        case LayerEmbedding():
            return f"The layer's own embedding: width {part.width:,}"
    return _recurrent_title(part, hidden_size)


def _recurrent_title(part: AnyRecurrent, hidden_size: int) -> str:
    match part:
        case Mamba():
            return f"Mamba: {part.inner_size(hidden_size):,} channels, state {part.state:,}"
        case Mamba2():
            heads = plural(part.heads, "head")
            return f"Mamba 2: {heads} of {part.head_dim:,}, state {part.state:,}"
        case DeltaNet():
            return f"Gated DeltaNet: {plural(part.value_heads, 'head')} of {part.value_dim:,}"
        case Kda():
            return f"Kimi Delta Attention: {plural(part.heads, 'head')} of {part.head_dim:,}"
        case ShortConv():
            return f"Gated convolution over {plural(part.kernel, 'token')}"


def details_of(part: AnyPart) -> Iterator[str]:
    """What its matrices do not show."""
    if not isinstance(part, AnyAttention):
        return
    if isinstance(part, Attention | CompressedAttention) and part.window:
        yield f"attends to a window of the last {plural(part.window, 'token')}"
    elif isinstance(part, Attention) and part.chunk:
        yield f"attends within chunks of {plural(part.chunk, 'token')}"
    if isinstance(part, CompressedAttention) and part.ratio:
        yield f"and to one pooled entry for every {plural(part.ratio, 'token')}"
    if part.top_k:
        whose = "its indexer" if part.indexer else "an earlier layer's indexer"
        yield f"{whose} picks {part.top_k:,} entries to attend to"
    if isinstance(part, Attention) and part.qk_norm:
        yield "q has a norm of its own" if part.shared_kv else "q and k have norms of their own"
