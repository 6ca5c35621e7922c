"""Lowering the recurrent mixers.

Their work is that of the step-by-step form: a product for each read of the state and each write
to it. Chunked kernels do more arithmetic to get the same result.
"""

from llmsize.inventory.reach import FIXED
from llmsize.inventory.records import Cache, Piece, Split, Weight, Work
from llmsize.inventory.roles import Role
from llmsize.inventory.weights import bias_of, linear, norm, splits, stacked
from llmsize.specs.model import Settings
from llmsize.specs.recurrent import AnyRecurrent, DeltaNet, Kda, Mamba, Mamba2, ShortConv

# A state-space scan writes and reads its state. The delta rule also reads it before writing.
_SCAN_PRODUCTS, _DELTA_PRODUCTS = 2, 3


def mamba(part: Mamba, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    inner, rank = part.inner_size(hidden), part.step_rank(hidden)
    into, out_of = splits(inner, "recurrent channels")
    weights = (
        *linear(Role.IN, "recurrent", (2 * inner, hidden), into, bias=part.bias),
        *linear(Role.SELECT, "recurrent", (rank + 2 * part.state, inner), out_of),
        *linear(Role.STEP, "recurrent", (inner, rank), into, bias=True),
        Weight(Role.DECAY, "recurrent", (inner, part.state), split=into),
        Weight(Role.SKIP, "recurrent", (inner,), split=into),
        *linear(Role.OUT, "recurrent", (hidden, inner), out_of, bias=part.bias),
    )
    if part.inner_norms:
        weights += (*norm("step_norm", rank), *norm("b_norm", part.state))
        weights += norm("c_norm", part.state)
    convolution = _convolution(part, inner, into, bias=part.conv_bias)
    return _mixer(weights, convolution, Cache("state", inner * part.state, FIXED, into))


def mamba2(part: Mamba2, settings: Settings) -> Piece:
    hidden, inner = settings.hidden_size, part.heads * part.head_dim
    channels = inner + 2 * part.groups * part.state
    into, out_of = splits(part.heads, "recurrent heads")
    projected = inner + channels + part.heads
    weights = (
        *linear(Role.IN, "recurrent", (projected, hidden), into, bias=part.bias in (True, "in")),
        _step_bias(into),
        _per_head(Role.DECAY, into),
        _per_head(Role.SKIP, into),
        *(norm("gated_norm", inner, split=into) if part.gated_norm else ()),
        *linear(Role.OUT, "recurrent", (hidden, inner), out_of, bias=part.bias in (True, "out")),
    )
    convolution = _convolution(part, channels, into, bias=part.conv_bias)
    return _mixer(weights, convolution, Cache("state", inner * part.state, FIXED, into))


def deltanet(part: DeltaNet, settings: Settings) -> Piece:
    hidden, heads = settings.hidden_size, part.value_heads
    values = heads * part.value_dim
    channels = 2 * part.key_heads * part.key_dim + values
    into, out_of = splits(part.key_heads, "recurrent key heads")
    by_value_head = Split(0, heads, "recurrent heads")
    wide = linear(Role.QKV, "recurrent", (channels, hidden), into)
    wide += linear(Role.Z, "recurrent", (values, hidden), into)
    narrow = linear(Role.BETA, "recurrent", (heads, hidden), into)
    narrow += linear(Role.STEP, "recurrent", (heads, hidden), into)
    if part.fused:
        wide, narrow = stacked(Role.QKVZ, wide), stacked(Role.BA, narrow)
    weights = (
        *wide,
        *narrow,
        _step_bias(by_value_head),
        _per_head(Role.DECAY, by_value_head),
        *norm("gated_norm", part.value_dim),
        *linear(Role.OUT, "recurrent", (hidden, values), out_of),
    )
    state = Cache("state", values * part.key_dim, FIXED, into)
    return _mixer(weights, _convolution(part, channels, into), state, _DELTA_PRODUCTS)


def kda(part: Kda, settings: Settings) -> Piece:
    hidden, head_dim, inner = settings.hidden_size, part.head_dim, part.heads * part.head_dim
    into, out_of = splits(part.heads, "recurrent heads")
    if part.full_rank_gate:
        gate = linear(Role.Z, "recurrent", (inner, hidden), into)
    else:
        gate = linear(Role.Z_DOWN, "recurrent", (head_dim, hidden))
        gate += linear(Role.Z_UP, "recurrent", (inner, head_dim), into)
    weights = (
        *linear(Role.Q, "recurrent", (inner, hidden), into),
        *linear(Role.K, "recurrent", (inner, hidden), into),
        *linear(Role.V, "recurrent", (inner, hidden), into),
        *linear(Role.BETA, "recurrent", (part.heads, hidden), into),
        *linear(Role.STEP_DOWN, "recurrent", (head_dim, hidden)),
        *linear(Role.STEP_UP, "recurrent", (inner, head_dim), into, bias=True),
        _per_head(Role.DECAY, into),
        *gate,
        *norm("gated_norm", head_dim),
        *linear(Role.OUT, "recurrent", (hidden, inner), out_of),
    )
    state = Cache("state", inner * head_dim, FIXED, into)
    return _mixer(weights, _convolution(part, 3 * inner, into), state, _DELTA_PRODUCTS)


def short_conv(part: ShortConv, settings: Settings) -> Piece:
    hidden = settings.hidden_size
    into, out_of = splits(hidden, "recurrent channels")
    convolution = _convolution(part, hidden, into, bias=part.bias)
    weights = (
        *linear(Role.IN, "recurrent", (3 * hidden, hidden), into, bias=part.bias),
        *convolution.weights,
        *linear(Role.OUT, "recurrent", (hidden, hidden), out_of, bias=part.bias),
    )
    return convolution._replace(weights=weights)


def _convolution(part: AnyRecurrent, channels: int, split: Split, *, bias: bool = False) -> Piece:
    filters = Weight(Role.CONV, "recurrent", (channels, part.kernel), split=split)
    history = Cache("convolution", channels * (part.kernel - 1), FIXED, split)
    weights = (filters, bias_of(filters)) if bias else (filters,)
    return Piece(part, weights, (history,), (Work(2 * channels * part.kernel),))


def _per_head(role: Role, split: Split) -> Weight:
    return Weight(role, "recurrent", (split.units,), split=split)


def _step_bias(split: Split) -> Weight:
    """Mamba's `dt_bias`, which is a parameter apart from any projection."""
    return bias_of(_per_head(Role.STEP, split))


def _mixer(
    weights: tuple[Weight, ...], convolution: Piece, state: Cache, products: int = _SCAN_PRODUCTS
) -> Piece:
    return Piece(
        convolution.part,
        (*weights, *convolution.weights),
        (*convolution.caches, state),
        (*convolution.work, Work(2 * products * state.elements)),
    )
