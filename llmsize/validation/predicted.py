"""The figures under test. They come from the same functions that the other commands call."""

from llmsize.analysis.count import count
from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.analysis.rope import RopeRequest, rope
from llmsize.inventory.lower import lower
from llmsize.specs.model import Model


def parameters(model: Model) -> dict[str, int]:
    counted = count(model)
    return (
        {f"params.{name}": size for name, size in counted.components.items()}
        | {"params.total": counted.total}
        | {f"extras.{name}": size for name, size in counted.extras.items()}
    )


def weight_bytes(model: Model) -> int:
    return count(model).size_bytes


def active_parameters(model: Model) -> int:
    return count(model).active


def cache_bytes(model: Model, batch: int, ctx: int) -> int:
    """With keys and values in the model's own dtype, as a model with no engine holds them."""
    return kvcache(model, KvCacheRequest(batch=batch, ctx=ctx, kv_dtype=model.dtype)).total_bytes


def cache_and_state(model: Model, batch: int, ctx: int) -> dict[str, int]:
    """The cache that grows, in 16 bits, apart from the state that does not, in elements."""
    cache = kvcache(
        model, KvCacheRequest(batch=batch, ctx=ctx, kv_dtype="bf16", state_dtype="int8")
    )
    return {
        "cache.decode_bytes": cache.total_bytes - cache.state_bytes,
        "cache.state_elements": cache.state_bytes,
    }


def expanded_cache_bytes(model: Model, batch: int, ctx: int) -> int:
    """In 16 bits, with a key and a value for every head, and no window."""
    caches = lower(model).caches()
    return 2 * batch * ctx * sum((one.mha_elements or one.elements) * n for one, n in caches)


def forward_flops(model: Model, batch: int, ctx: int, attention: str) -> int:
    return flops(model, FlopsRequest(batch=batch, ctx=ctx, attention=attention)).forward_total


def decode_flops(model: Model, batch: int, ctx: int) -> int:
    return batch * flops(model, FlopsRequest(ctx=ctx)).decode_per_token


def recurrent_flops(model: Model) -> int:
    """What a token costs inside the recurrent mixers, their projections included."""
    weights = lower(model).weights()
    projections = sum(w.flops_per_token * n for w, n in weights if w.component == "recurrent")
    return projections + flops(model, FlopsRequest()).decode_parts["recurrence"]


def wavelengths(model: Model, ctx: int) -> list[tuple[float, ...]]:
    return [spectrum.wavelengths for spectrum in rope(model, RopeRequest(ctx=ctx)).ropes]


def scalings(model: Model) -> set[str | None]:
    return {spectrum.scaling for spectrum in rope(model, RopeRequest()).ropes}
