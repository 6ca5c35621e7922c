"""Lowering the recurrent mixers.

Their work is that of the step-by-step form: a product for each read of the state and each write
to it. Chunked kernels do more arithmetic to get the same result.
"""

from llmsize.inventory.reach import FIXED
from llmsize.inventory.records import Cache, Piece, Split, Weight, Work
from llmsize.inventory.weights import linear, norm, splits
from llmsize.specs.model import Settings
from llmsize.specs.recurrent import DeltaNet, Kda, Mamba, Mamba2, ShortConv

# A state-space scan writes and reads its state. The delta rule also reads it before writing.
_SCAN_PRODUCTS, _DELTA_PRODUCTS = 2, 3


def mamba(part: Mamba, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    inner, rank = part.inner_size(hidden), part.step_rank(hidden)
    into, out_of = splits(inner, "recurrent channels")
    weights = (
        *linear("in", "recurrent", (2 * inner, hidden), into, bias=part.bias),
        *linear("select", "recurrent", (rank + 2 * part.state, inner), out_of),
        *linear("step", "recurrent", (inner, rank), into, bias=True),
        Weight("decay", "recurrent", (inner, part.state), split=into),
        Weight("skip", "recurrent", (inner,), split=into),
        *linear("out", "recurrent", (hidden, inner), out_of, bias=part.bias),
    )
    if part.inner_norms:
        weights += (*norm("step_norm", rank), *norm("b_norm", part.state))
        weights += norm("c_norm", part.state)
    convolution = _convolution(inner, part.kernel, into, bias=part.conv_bias)
    return _mixer(weights, convolution, Cache("state", inner * part.state, FIXED, into))


def mamba2(part: Mamba2, settings: Settings) -> Piece:
    hidden, inner = settings.hidden_size, part.heads * part.head_dim
    channels = inner + 2 * part.groups * part.state
    into, out_of = splits(part.heads, "recurrent heads")
    projected = inner + channels + part.heads
    weights = (
        *linear("in", "recurrent", (projected, hidden), into, bias=part.bias in (True, "in")),
        *_per_head(("step_bias", "decay", "skip"), into),
        *(norm("gated_norm", inner, split=into) if part.gated_norm else ()),
        *linear("out", "recurrent", (hidden, inner), out_of, bias=part.bias in (True, "out")),
    )
    convolution = _convolution(channels, part.kernel, into, bias=part.conv_bias)
    return _mixer(weights, convolution, Cache("state", inner * part.state, FIXED, into))


def deltanet(part: DeltaNet, settings: Settings) -> Piece:
    hidden, heads = settings.hidden_size, part.value_heads
    values = heads * part.value_dim
    channels = 2 * part.key_heads * part.key_dim + values
    into, out_of = splits(part.key_heads, "recurrent key heads")
    wide, narrow = ("qkvz", "ba") if part.fused else (None, None)
    weights = (
        *linear("qkv", "recurrent", (channels, hidden), into, fused_into=wide),
        *linear("z", "recurrent", (values, hidden), into, fused_into=wide),
        *linear("beta", "recurrent", (heads, hidden), into, fused_into=narrow),
        *linear("step", "recurrent", (heads, hidden), into, fused_into=narrow),
        *_per_head(("step_bias", "decay"), Split(0, heads, "recurrent heads")),
        *norm("gated_norm", part.value_dim),
        *linear("out", "recurrent", (hidden, values), out_of),
    )
    state = Cache("state", values * part.key_dim, FIXED, into)
    return _mixer(weights, _convolution(channels, part.kernel, into), state, _DELTA_PRODUCTS)


def kda(part: Kda, settings: Settings) -> Piece:
    hidden, head_dim, inner = settings.hidden_size, part.head_dim, part.heads * part.head_dim
    into, out_of = splits(part.heads, "recurrent heads")
    weights = (
        *(weight for role in "qkv" for weight in linear(role, "recurrent", (inner, hidden), into)),
        *linear("beta", "recurrent", (part.heads, hidden), into),
        *linear("step_down", "recurrent", (head_dim, hidden)),
        *linear("step_up", "recurrent", (inner, head_dim), into, bias=True),
        *_per_head(("decay",), into),
        *linear("z_down", "recurrent", (head_dim, hidden)),
        *linear("z_up", "recurrent", (inner, head_dim), into),
        *norm("gated_norm", head_dim),
        *linear("out", "recurrent", (hidden, inner), out_of),
    )
    state = Cache("state", inner * head_dim, FIXED, into)
    return _mixer(weights, _convolution(3 * inner, part.kernel, into), state, _DELTA_PRODUCTS)


def short_conv(part: ShortConv, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    into, out_of = splits(hidden, "recurrent channels")
    convolution = _convolution(hidden, part.kernel, into, bias=part.bias)
    weights = (
        *linear("in", "recurrent", (3 * hidden, hidden), into, bias=part.bias),
        *convolution.weights,
        *linear("out", "recurrent", (hidden, hidden), out_of, bias=part.bias),
    )
    return convolution._replace(weights=weights)


def _convolution(channels: int, kernel: int, split: Split, *, bias: bool = False) -> Piece:
    weights = [Weight("conv", "recurrent", (channels, kernel), split=split)]
    if bias:
        weights.append(Weight("conv_bias", "recurrent", (channels,), split=split))
    history = Cache("convolution", channels * (kernel - 1), FIXED, split)
    return Piece(tuple(weights), (history,), (Work(2 * channels * kernel),))


def _per_head(roles: tuple[str, ...], split: Split) -> tuple[Weight, ...]:
    return tuple(Weight(role, "recurrent", (split.units,), split=split) for role in roles)


def _mixer(
    weights: tuple[Weight, ...], convolution: Piece, state: Cache, products: int = _SCAN_PRODUCTS
) -> Piece:
    return Piece(
        (*weights, *convolution.weights),
        (*convolution.caches, state),
        (*convolution.work, Work(2 * products * state.elements)),
    )
