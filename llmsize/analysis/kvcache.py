"""How big the cache is: the architecture's own need, with no engine's paging."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from llmsize.analysis.explain import entry_formulas
from llmsize.analysis.workload import WorkloadOptions, call_warnings
from llmsize.dtypes import CACHE_DTYPE_BITS, CacheDtypeOptions
from llmsize.inventory.lower import lower
from llmsize.inventory.records import Cache
from llmsize.request import ExplainOption
from llmsize.result import ModelResult
from llmsize.specs.model import Model
from llmsize.sweeps.option import VaryOption
from llmsize.units import format_tokens, plural

_KIND_NAMES = {
    "kv": "keys and values",
    "latent": "latent",
    "index": "indexer keys",
    "pooled": "pooled entries",
    "convolution": "convolution state",
    "state": "recurrent state",
}


class CacheFormats(NamedTuple):
    kv_dtype: str
    state_dtype: str

    def entry_bytes(self, cache: Cache) -> float:
        dtype = self.state_dtype if cache.reach.retention == "fixed" else self.kv_dtype
        return cache.elements * CACHE_DTYPE_BITS[dtype] / 8

    def stored_bytes(self, cache: Cache, ctx: int) -> int:
        """For one sequence, in one layer."""
        return math.ceil(self.entry_bytes(cache) * cache.reach.held(ctx)) if cache.owned else 0

    def read_bytes(self, cache: Cache, position: int) -> float:
        """To decode one token, in one layer. A layer reads a cache that it shares, too."""
        return self.entry_bytes(cache) * cache.reach.attended(position)


@dataclass(frozen=True)
class CacheKindBytes:
    """All the layers with one kind of cache."""

    kind: str
    retention: str
    span: int | None
    shared: bool
    label: str
    layers: int
    entries: int
    """Tokens or pooled spans that each layer holds for a sequence; 1 for a fixed state."""
    elements_per_entry: int
    bytes_per_token: float
    bytes_per_sequence: int


@dataclass(frozen=True)
class MultiHeadCache:
    """The same model with a key and a value for every head and token."""

    bytes_per_token: float
    bytes_per_sequence: int
    total_bytes: int


@dataclass(frozen=True, kw_only=True)
class KvCacheResult(ModelResult):
    batch: int
    ctx: int
    kv_dtype: str
    state_dtype: str
    total_bytes: int
    bytes_per_sequence: int
    bytes_per_token: float
    """The growth while no window is full."""
    state_bytes: int
    """The part of `total_bytes` that does not grow with the context."""
    kinds: tuple[CacheKindBytes, ...]
    mha: MultiHeadCache | None


class KvCacheRequest(ExplainOption, VaryOption, CacheDtypeOptions, WorkloadOptions):
    pass


def cache_formats(
    model: Model, kv_dtype: str | None = None, state_dtype: str | None = None
) -> CacheFormats:
    sixteen_bits = "fp16" if model.dtype == "fp16" else "bf16"
    return CacheFormats(kv_dtype or sixteen_bits, state_dtype or model.settings.state_dtype)


def kvcache(model: Model, request: KvCacheRequest) -> KvCacheResult:
    """The cache for `batch` sequences of `ctx` tokens, recurrent state included."""
    batch, ctx = request.workload(model)
    formats = cache_formats(model, request.kv_dtype, request.state_dtype)
    layers: Counter[Cache] = Counter()
    for cache, count in lower(model).caches():
        layers[cache.as_stored] += count
    kinds = tuple(cache_kind(cache, count, formats, ctx) for cache, count in layers.items())
    sequence = sum(kind.bytes_per_sequence for kind in kinds)
    state = sum(kind.bytes_per_sequence for kind in kinds if kind.retention == "fixed")

    mha = None
    if elements := sum(cache.mha_elements * count for cache, count in layers.items()):
        per_token = _whole(elements * CACHE_DTYPE_BITS[formats.kv_dtype] / 8)
        per_sequence = math.ceil(per_token * ctx) + state
        mha = MultiHeadCache(per_token, per_sequence, per_sequence * batch)
    result = KvCacheResult(
        model=model.name,
        overrides=model.origin.overrides,
        batch=batch,
        ctx=ctx,
        kv_dtype=formats.kv_dtype,
        state_dtype=formats.state_dtype,
        total_bytes=sequence * batch,
        bytes_per_sequence=sequence,
        bytes_per_token=_whole(sum(kind.bytes_per_token for kind in kinds)),
        state_bytes=state * batch,
        kinds=kinds,
        mha=mha,
        assumptions=model.origin.notes,
        warnings=call_warnings(model, request, ctx),
    )
    if request.explain:
        return replace(result, explanation=tuple(_explain(result, model, formats)))
    return result


def cache_kind(cache: Cache, layers: int, formats: CacheFormats, ctx: int) -> CacheKindBytes:
    retention, span, _ = cache.reach
    growth = 0.0
    if cache.owned and retention != "fixed":
        growth = formats.entry_bytes(cache) / (span if retention == "compressed" else 1)
    return CacheKindBytes(
        kind=cache.kind,
        retention=retention,
        span=None if retention in ("all", "fixed") else span,
        shared=not cache.owned,
        label=_label(cache),
        layers=layers,
        entries=cache.reach.held(ctx) if cache.owned else 0,
        elements_per_entry=cache.elements,
        bytes_per_token=_whole(growth * layers),
        bytes_per_sequence=formats.stored_bytes(cache, ctx) * layers,
    )


def _label(cache: Cache) -> str:
    retention, span, _ = cache.reach
    name = _KIND_NAMES[cache.kind] if cache.owned else "shared"
    if retention == "compressed":
        return f"{name}, 1 in {span}"
    if retention in ("window", "chunk"):
        return f"{name}, {retention} {format_tokens(span)}"
    return name


def _whole(size: float) -> float:
    return int(size) if size == int(size) else size


def _explain(result: KvCacheResult, model: Model, formats: CacheFormats) -> Iterator[str]:
    terms, has_pairs = [], False
    for cache, layers, factors in entry_formulas(lower(model), model.hidden_size):
        kind = cache_kind(cache, layers, formats, result.ctx)
        if kind.shared:
            continue
        element_bytes = formats.entry_bytes(cache) / cache.elements
        entry_bytes = f"{_whole(formats.entry_bytes(cache) * layers):,}"
        product = f"{factors} x {element_bytes:g} byte{'s' * (element_bytes != 1)}"
        has_pairs |= factors.startswith("2 x")
        yield f"For the {kind.label}:"
        if kind.retention == "fixed":
            yield f"  a sequence = {product} = {kind.bytes_per_sequence:,}"
        else:
            is_pooled = kind.retention == "compressed"
            one, many = ("an entry", "entries") if is_pooled else ("a token", "tokens")
            yield f"  {one} = {product} = {entry_bytes}"
            held = f"{kind.entries:,} {many} x {entry_bytes}"
            yield f"  a sequence = {held} = {kind.bytes_per_sequence:,}"
        terms.append(f"{kind.bytes_per_sequence:,}")
    if sharing := sum(kind.layers for kind in result.kinds if kind.shared):
        yield f"Layers that read an earlier layer's cache, and store nothing: {sharing:,}."
    if len(terms) > 1:
        yield f"a sequence, in all = {' + '.join(terms)} = {result.bytes_per_sequence:,}"
    yield (
        f"total = {plural(result.batch, 'sequence')} x {result.bytes_per_sequence:,} "
        f"= {result.total_bytes:,} bytes"
    )
    if has_pairs:
        yield "The first 2 is a key and a value. After the heads comes the size of one."
