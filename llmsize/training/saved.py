"""What each kind of part saves for backward, as transformers implements it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from llmsize.inventory.records import Component
from llmsize.inventory.roles import Role
from llmsize.specs.attention import AnyAttention, Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart
from llmsize.specs.recurrent import ShortConv
from llmsize.training.recipe import HALF, SINGLE, Recipe
from llmsize.training.tape import Op, Tape

_INDEX_BYTES = 8
# Bytes that eager attention keeps for a score, and that its backward adds.
_FP32_SOFTMAX = (SINGLE + HALF, 2 * SINGLE - HALF)


def part_ops(part: AnyPart, tape: Tape) -> Iterator[Op]:
    """In the order of the forward pass."""
    hidden, kind = tape.settings.hidden_size, tape.settings.norm
    if part.norm_before:
        yield tape.norm(hidden, kind, tape.recipe.stream_bytes)
    yield from _PARTS.get(part.key, _unmodelled)(part, tape)
    if part.norm_after:  # Some of these apply their scale in fp32.
        yield tape.norm(hidden, kind, tape.unsure(HALF, low=HALF, high=SINGLE))


def needs_eager(part: AnyPart) -> bool:
    """SDPA has neither sinks nor a softcap."""
    return isinstance(part, Attention) and bool(part.sinks or part.softcap)


def is_modelled(part: AnyPart) -> bool:
    return part.key in _PARTS and not (isinstance(part, LatentAttention) and part.top_k)


def output_ops(tape: Tape) -> Iterator[Op]:
    """The final norm and the head."""
    settings = tape.settings
    if settings.final_norm:
        yield tape.norm(settings.hidden_size, settings.norm, tape.recipe.stream_bytes)
    for op in tape.project_stream(tape.find(Role.PROJECT_OUT, Role.HEAD)):
        yield op._replace(scratch=0) if tape.recipe.fused_loss else op


def loss_op(tape: Tape) -> Op:
    """Cross-entropy keeps fp32 log-probabilities, and its backward makes two more such tensors.

    A fused loss goes through chunks of logits about as large as the hidden state.
    """
    if tape.recipe.fused_loss:
        hidden = tape.settings.hidden_size
        return tape.op(HALF * hidden, 2 * SINGLE * hidden)
    vocabulary = tape.find(Role.HEAD)[0].outputs
    squashed = HALF if tape.settings.logit_softcap else 0
    return tape.op((SINGLE + squashed) * vocabulary, 2 * SINGLE * vocabulary)


def needs_mask(part: AnyPart, ctx: int) -> bool:
    """SDPA has no windows of its own, so transformers gives it a ctx x ctx mask."""
    return isinstance(part, Attention) and ctx >= (part.window or part.chunk or ctx + 1)


def kept_masks_bytes(parts: Iterable[AnyPart], recipe: Recipe) -> int:
    """Checkpointing keeps a layer's arguments: for eager attention, a mask of each kind."""
    if not (recipe.checkpointing and recipe.attention_kernel == "eager"):
        return 0
    kinds = {getattr(part, "window", None) for part in parts if isinstance(part, AnyAttention)}
    return len(kinds) * recipe.tokens * recipe.ctx * recipe.stream_bytes


def _attention(part: Attention, tape: Tape) -> Iterator[Op]:
    hidden, tp = tape.settings.hidden_size, tape.recipe.layout.tp
    heads, kv_heads = part.heads // tp, max(1, part.kv_head_count // tp)
    key_dim, value_dim = part.head_size(hidden), part.value_size(hidden)
    yield from tape.project_stream(tape.find(Role.Q, Role.Q_GATE, Role.K, Role.V))
    if part.qk_norm:
        kind = "plain" if part.qk_norm == "plain" else tape.settings.norm
        yield tape.norm((heads + kv_heads * (not part.shared_kv)) * key_dim, kind)
    is_flash = tape.recipe.attention_kernel == "flash"
    if part.fused and part.rope and is_flash:  # Values are a view, which keeps the whole product.
        yield tape.op(HALF * (heads + kv_heads) * key_dim)
    if not is_flash:
        kv_heads = heads
    elif needs_mask(part, tape.recipe.ctx) and tape.lean != "low":
        kv_heads = heads
        yield tape.op(HALF * tape.recipe.ctx)
    inputs = heads * key_dim + kv_heads * (key_dim + value_dim)
    yield _scores(tape, heads, inputs, heads * value_dim, _score_bytes(part))
    if part.gate:
        yield tape.op(HALF * heads * value_dim * (1 if is_flash else 2))
    # Queries that were joined from pieces leave the output in a layout that has to be copied.
    is_joined = part.rope and (part.fused or part.rope.rotary_dims(key_dim) < key_dim)
    yield from tape.project(
        tape.find(Role.ATTENTION_OUT), input_kept=is_flash and not (part.gate or is_joined)
    )


def _latent_attention(part: LatentAttention, tape: Tape) -> Iterator[Op]:
    heads, key_dim = part.heads // tape.recipe.layout.tp, part.nope_dim + part.rope_dim
    yield from tape.project_stream(tape.find(Role.Q, Role.Q_DOWN, Role.KV_DOWN))
    yield tape.norm((part.q_rank or 0) + part.kv_rank)
    for module in tape.find(Role.Q_UP, Role.KV_UP):
        yield from tape.project([module])
    if part.top_k:  # A mask for the chosen positions, and the indexer's scores in passing.
        scores = SINGLE * tape.recipe.ctx * (part.indexer.heads if part.indexer else 1)
        yield tape.op(HALF * tape.recipe.ctx, tape.unsure(0, low=0, high=2 * scores))
    # Values are a view, which keeps the keys that came with them.
    inputs = heads * (2 * key_dim + part.nope_dim + part.v_dim)
    yield _scores(tape, heads, inputs, heads * part.v_dim, _FP32_SOFTMAX)
    yield from tape.project(tape.find(Role.ATTENTION_OUT))


def _scores(tape: Tape, heads: int, inputs: int, outputs: int, score_bytes: tuple[int, int]) -> Op:
    """Flash keeps its inputs, its output and a sum for each head; eager keeps every score."""
    if tape.recipe.attention_kernel == "flash":
        return tape.op(HALF * (inputs + outputs) + SINGLE * heads, HALF * (inputs + outputs))
    scores, (kept, passing) = heads * tape.recipe.ctx, score_bytes
    return tape.op(HALF * inputs + scores * kept, scores * passing)


def _score_bytes(part: Attention) -> tuple[int, int]:
    """A softmax over scores and sinks stays in 16 bits. A softcap keeps its tanh."""
    kept, passing = (HALF, 2 * HALF) if part.sinks else _FP32_SOFTMAX
    return kept + (HALF if part.softcap else 0), passing


def _mlp(part: Mlp, tape: Tape) -> Iterator[Op]:
    return _network(
        tape, "mlp", gated=part.gated, input_kept=part.parallel and not part.norm_before
    )


def _moe(part: Moe, tape: Tape) -> Iterator[Op]:
    hidden, layout = tape.settings.hidden_size, tape.recipe.layout
    yield from tape.project_stream(tape.find(Role.ROUTER, Role.SHARED_GATE, Role.LATENT_DOWN))
    # Some routers work on an fp32 copy of their input.
    copy = tape.unsure(0, low=0, high=SINGLE * hidden)
    yield tape.op(copy + SINGLE * part.experts + 4 * _INDEX_BYTES * part.top_k)
    if part.shared_width:
        is_kept = not tape.recipe.lora
        yield from _network(tape, "shared_experts", gated=part.gated, input_kept=is_kept)
        yield tape.op(HALF * hidden * part.shared_gate)
    # Under even routing a GPU gets as many rows as it sends, unless TP peers share its tokens.
    rows = part.top_k * layout.expert_tp / layout.tp
    if layout.ep > 1:
        rows *= tape.unsure(1, low=1, high=2)
    yield from _network(tape, "experts", gated=part.gated, rows=rows)
    outputs = HALF * rows * (part.latent_dim or hidden)
    yield tape.op(2 * outputs, outputs)  # Sorted by expert, and back in the tokens' order.
    yield from tape.project(tape.find(Role.LATENT_UP))


def _network(
    tape: Tape, component: Component, *, gated: bool, rows: float = 1, input_kept: bool = False
) -> Iterator[Op]:
    inward, down = tape.find(Role.GATE, Role.UP, of=component), tape.find(Role.DOWN, of=component)
    if tape.recipe.precision == "amp" and component != "experts":
        yield from tape.project_stream(inward)
    else:
        yield from tape.project(inward, rows=rows, input_kept=input_kept)
    # A gate keeps its input, its output and the other factor. A plain activation keeps its
    # input; ReLU not even that, and a GELU that is written out in steps keeps each of them.
    tensors = 3 if gated else tape.unsure(1, low=0, high=4)
    size = HALF * rows * down[0].inputs
    yield tape.op(tensors * size, (3 if gated else 2) * size)
    yield from tape.project(down, rows=rows)


def _short_conv(part: ShortConv, tape: Tape) -> Iterator[Op]:
    out = tape.find(Role.OUT)
    yield from tape.project_stream(tape.find(Role.IN))
    # The three projections, and the convolution's input and output.
    yield tape.op(5 * HALF * out[0].inputs, 3 * HALF * out[0].inputs)
    yield from tape.project(out)


def _unmodelled(part: AnyPart, tape: Tape) -> Iterator[Op]:
    """Its projections, and a guess for a fused kernel between them: twice what they put out."""
    *inward, out = (module for module in tape.modules if module.first.use == "matmul")
    hidden = tape.settings.hidden_size
    yield from tape.project_stream([module for module in inward if module.inputs == hidden])
    for module in inward:
        if module.inputs != hidden:
            yield from tape.project([module])
    size = HALF * sum(module.outputs for module in inward)
    yield tape.op(size * tape.unsure(2, low=1, high=6), size * tape.unsure(2, low=1, high=6))
    yield from tape.project([out])


_PARTS: Mapping[str, Callable[[Any, Tape], Iterator[Op]]] = {
    "attention": _attention,
    "mla": _latent_attention,
    "mlp": _mlp,
    "moe": _moe,
    "conv": _short_conv,
}
