"""What autograd saves for backward in each kind of part, as transformers 5 implements it.

The method is that of Korthikanti et al. (arXiv 2205.05198): list each operation's saved tensors.
Which tensors an operation saves is in torch's tools/autograd/derivatives.yaml.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from llmsize.inventory.records import Component, Piece, Split
from llmsize.inventory.roles import Role
from llmsize.specs.attention import AnyAttention, Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, NormKind, Settings
from llmsize.specs.recurrent import ShortConv
from llmsize.training.modules import Module
from llmsize.training.recipe import BF16, FP32, Recipe
from llmsize.training.torch_kernels import TORCH_KERNELS

Bound = Literal["low", "central", "high"]
"""Which end of the range is being worked out, where implementations of one spec differ."""

_GATES = (Role.Q_GATE, Role.HEAD_GATE)
_INT64 = 8


class Op(NamedTuple):
    """One operation, on one micro-batch."""

    saved_bytes: float = 0
    """Kept from its forward until its backward."""
    backward_bytes: float = 0
    """Temporaries, held only while its backward runs."""
    weight_grad_bytes: float = 0
    """Of its own weights, which its backward leaves behind."""
    forward_bytes: float = 0
    """Temporaries of its forward, where those can be larger than the loss's."""


def saved_bytes(ops: Iterable[Op]) -> float:
    return sum(op.saved_bytes for op in ops)


@dataclass(frozen=True)
class Tape:
    """Builds the operations of one piece, as one GPU holds it."""

    recipe: Recipe
    settings: Settings
    bound: Bound
    piece: Piece
    modules: Sequence[Module]

    def at_bound(self, *, low: float, central: float, high: float) -> float:
        return {"low": low, "central": central, "high": high}[self.bound]

    def find(self, *roles: Role, of: Component | None = None) -> list[Module]:
        """The modules that hold weights with any of these roles."""
        return [
            module
            for module in self.modules
            if of in (None, module.first.component) and any(w.role in roles for w in module.weights)
        ]

    def per_token(self, saved: float = 0, backward: float = 0, forward: float = 0) -> Op:
        """An operation, from its bytes for each token."""
        tokens = self.recipe.tokens
        return Op(saved * tokens, backward * tokens, forward_bytes=forward * tokens)

    def norm(self, width: float, kind: NormKind = "rms", input_bytes: float = BF16) -> Op:
        """A norm that is written out in Python upcasts its input to fp32, and saves that.

        If its scale is trained, the multiplication by the scale also saves the normalized input.
        """
        scale_is_trained = not self.recipe.lora
        match kind:
            case "rms":
                element_bytes = FP32 + (input_bytes if scale_is_trained else 0)
            case "centered_rms":  # Gemma's applies the scale before it casts back.
                element_bytes = FP32 + (FP32 if scale_is_trained else 0)
            case "layer":  # torch's own kernel saves its input as it is.
                element_bytes = input_bytes
            case "layer_no_bias":  # Cohere's is written out, and MPT's is torch's.
                written_out = 2 * FP32 + (FP32 if scale_is_trained else 0)
                element_bytes = input_bytes if self.bound == "low" else written_out
            case "plain":
                element_bytes = FP32
        return self.per_token(element_bytes * width, 3 * FP32 * width)

    def linears(
        self, modules: Sequence[Module], *, rows: float = 1, input_is_saved: bool = False
    ) -> Iterator[Op]:
        """Modules that read one 16-bit input, and so save it once. A token has `rows` rows."""
        for module in modules:
            yield self._linear(module, rows, input_is_saved)
            input_is_saved = input_is_saved or self._needs_weight_grad(module)

    def linears_on_hidden(self, modules: Sequence[Module]) -> Iterator[Op]:
        """Modules that read the hidden state. If it is fp32, autocast makes each its own copy."""
        if self.recipe.precision == "amp":
            return (self._linear(module, 1, input_is_saved=False) for module in modules)
        return self.linears(modules)

    def _needs_weight_grad(self, module: Module) -> bool:
        return not self.recipe.lora or module.adapts_parameter

    def _linear(self, module: Module, rows: float, input_is_saved: bool) -> Op:
        recipe = self.recipe
        saved, backward = 0, BF16 * (module.inputs + module.outputs)
        if self._needs_weight_grad(module) and not input_is_saved:
            saved = BF16 * module.inputs
        if module.rank and not module.adapts_parameter:
            # PEFT's `lora.Linear` casts its input to fp32, and autocast casts that back to 16 bits.
            adapter_bytes = FP32 if recipe.precision == "bf16" else BF16
            saved += adapter_bytes * (module.inputs + module.rank)
            backward = max(FP32 * module.inputs, (BF16 + 2 * adapter_bytes) * module.outputs)
        saved_bytes, backward_bytes = saved * rows * recipe.tokens, backward * rows * recipe.tokens

        weight_copy_bytes = BF16 * module.elements
        is_dequantized = recipe.nf4 and module.first.component != "head"
        is_autocast = recipe.precision == "amp" and not is_dequantized
        if is_autocast or module.adapts_parameter:
            saved_bytes += weight_copy_bytes
        # Backward unpacks an nf4 matrix again, or makes the gradient of the saved copy.
        if is_dequantized or (is_autocast and not recipe.lora) or module.adapts_parameter:
            backward_bytes += weight_copy_bytes
        trained = module.adapter_parameters if recipe.lora else module.elements
        return Op(saved_bytes, backward_bytes, trained * recipe.grad_element_bytes)


def part_ops(tape: Tape) -> Iterator[Op]:
    """Those of the tape's part and its norms, in the order of the forward pass."""
    part, hidden, kind = tape.piece.part, tape.settings.hidden_size, tape.settings.norm
    if part is None:
        return
    if part.norm_before:
        yield tape.norm(
            hidden, kind, max(tape.recipe.hidden_element_bytes, _scale_bytes(part, tape))
        )
    yield from _PARTS.get(part.key, _recurrent_or_guessed)(part, tape)
    for module in tape.find(Role.EXTRA):
        yield from tape.linears([module])
    if part.norm_after:
        yield tape.norm(hidden, kind, _scale_bytes(part, tape))
    # A one-off scale over the hidden state belongs to a norm, as Gemma 4's router's does.
    for weight in part.extra_weights:
        if weight.shape == ("hidden_size",):
            yield tape.norm(hidden, kind, _scale_bytes(part, tape))


def _scale_bytes(part: AnyPart, tape: Tape) -> float:
    """The format that a part's RMSNorms apply their scale in. A spec does not say.

    It is fp32 in gpt-oss, and in most models with a norm after a part: OLMo 2 and Gemma 4.
    """
    may_be_fp32 = part.norm_after or _is_clamped(part) or getattr(part, "sinks", False)
    return FP32 if may_be_fp32 and tape.bound == "high" else BF16


def _is_clamped(part: AnyPart) -> bool:
    """Experts with biases are gpt-oss's, whose SwiGLU is clamped."""
    return isinstance(part, Moe) and part.gated and part.bias


def head_ops(tape: Tape) -> Iterator[Op]:
    """The final norm and the head."""
    settings = tape.settings
    if settings.final_norm:
        yield tape.norm(settings.hidden_size, settings.norm, tape.recipe.hidden_element_bytes)
    for op in tape.linears_on_hidden(tape.find(Role.PROJECT_OUT, Role.HEAD)):
        yield op._replace(backward_bytes=0) if tape.recipe.fused_loss else op


class LossMemory(NamedTuple):
    """All that the logits and the loss hold, at the end of forward and at the start of backward."""

    forward_bytes: float = 0
    backward_bytes: float = 0


def loss_memory(tape: Tape) -> LossMemory:
    per_logit = tape.recipe.framework.loss_bytes_per_logit
    if tape.recipe.fused_loss:
        # Liger's loss takes the logits in chunks about as large as the hidden state, and saves
        # the hidden state's gradient.
        logits, saved = tape.settings.hidden_size, BF16
    else:
        logits, saved = sum(head.outputs for head in tape.find(Role.HEAD)), per_logit.saved
        if tape.settings.logit_softcap:  # tanh saves its output.
            saved += BF16
    elements = tape.recipe.tokens * logits
    return LossMemory(
        elements * (saved + per_logit.forward), elements * (saved + per_logit.backward)
    )


def needs_eager(part: AnyPart) -> bool:
    """SDPA has neither sinks nor a softcap."""
    return isinstance(part, Attention) and bool(part.sinks or part.softcap)


def needs_mask(part: AnyPart, ctx: int) -> bool:
    """SDPA has no windows of its own, so transformers gives it a ctx x ctx mask."""
    return isinstance(part, Attention) and ctx >= (part.window or part.chunk or ctx + 1)


def is_modelled(part: AnyPart, recipe: Recipe) -> bool:
    if any(len(weight.shape) == 2 for weight in part.extra_weights):
        return False
    if part.key in TORCH_KERNELS:
        return recipe.recurrent_kernel == "torch"
    return part.key in _PARTS and not (isinstance(part, AnyAttention) and part.top_k)


def checkpointed_masks_bytes(parts: Iterable[AnyPart | None], recipe: Recipe) -> int:
    """Checkpointing saves a layer's arguments: for eager attention, a mask of each kind."""
    if not (recipe.checkpointing and recipe.attention_kernel == "eager"):
        return 0
    kinds = {getattr(part, "window", None) for part in parts if isinstance(part, AnyAttention)}
    return len(kinds) * recipe.tokens * recipe.ctx * recipe.hidden_element_bytes


def _attention(part: Attention, tape: Tape) -> Iterator[Op]:
    hidden, output = tape.settings.hidden_size, tape.find(Role.ATTENTION_OUT)
    heads, kv_heads = _local_heads(output[0].first.split), _local_heads(tape.piece.caches[0].split)
    key_dim, value_dim = part.head_size(hidden), part.value_size(hidden)
    is_flash = tape.recipe.attention_kernel == "flash"
    yield from tape.linears_on_hidden(tape.find(Role.Q, *_GATES, Role.K, Role.V))
    if part.qk_norm:
        kind = "plain" if part.qk_norm == "plain" else tape.settings.norm
        width = (heads if part.shared_kv else heads + kv_heads) * key_dim
        yield tape.norm(width, kind, _scale_bytes(part, tape))
        if part.norms == "both" and kind == "rms" and not part.shared_kv:
            yield tape.norm(kv_heads * value_dim, "plain")  # Gemma 4 norms its values too.
    if part.fused and part.rope and is_flash:
        # The values are a view of the fused product, which keeps the unrotated q and k alive too.
        yield tape.per_token(BF16 * (heads + kv_heads) * key_dim)
    # Without a mask, SDPA takes grouped heads as they are. Otherwise `repeat_kv` expands them.
    if not is_flash:
        kv_heads = heads
    elif needs_mask(part, tape.recipe.ctx) and tape.bound != "low":
        kv_heads = heads
        yield tape.per_token(BF16 * tape.recipe.ctx)
    yield from _selection(part, tape)
    qkv_width = heads * key_dim + kv_heads * (key_dim + value_dim)
    yield _scores(part, tape, heads, qkv_width, heads * value_dim)
    yield from _gating(part, tape, heads, value_dim)
    # After `torch.cat` on the queries, the attention output needs `.contiguous()`, which copies it.
    is_copied = part.rope and (part.fused or part.rope.rotary_dims(key_dim) < key_dim)
    yield from tape.linears(output, input_is_saved=is_flash and not (part.gate or is_copied))


def _latent_attention(part: LatentAttention, tape: Tape) -> Iterator[Op]:
    output = tape.find(Role.ATTENTION_OUT)
    heads, key_dim = _local_heads(output[0].first.split), part.nope_dim + part.rope_dim
    yield from tape.linears_on_hidden(tape.find(Role.Q, *_GATES, Role.Q_DOWN, Role.KV_DOWN))
    yield tape.norm((part.q_rank or 0) + part.kv_rank)
    for module in tape.find(Role.Q_UP, Role.KV_UP):
        yield from tape.linears([module])
    yield from _selection(part, tape)
    # The values are a view of `kv_up`'s output, which keeps its keys alive too.
    qkv_width = heads * (2 * key_dim + part.nope_dim + part.v_dim)
    yield _scores(part, tape, heads, qkv_width, heads * part.v_dim)
    yield from _gating(part, tape, heads, part.v_dim)
    yield from tape.linears(output)


def _selection(part: Attention | LatentAttention, tape: Tape) -> Iterator[Op]:
    """A mask for the chosen positions, and the indexer's scores as temporaries."""
    if part.top_k:
        score_bytes = FP32 * tape.recipe.ctx * (part.indexer.heads if part.indexer else 1)
        temporaries = tape.at_bound(low=0, central=0, high=2 * score_bytes)
        yield tape.per_token(BF16 * tape.recipe.ctx, temporaries, temporaries)


def _gating(
    part: Attention | LatentAttention, tape: Tape, heads: int, value_dim: int
) -> Iterator[Op]:
    """The sigmoid's output, and the attention's output unless the flash kernel has saved it."""
    if part.gate:
        gates = heads if part.gate == "head" else heads * value_dim
        outputs = 0 if tape.recipe.attention_kernel == "flash" else heads * value_dim
        yield tape.per_token(BF16 * (gates + outputs))


def _local_heads(split: Split | None) -> int:
    return split.units if split else 1


def _scores(
    part: Attention | LatentAttention, tape: Tape, heads: int, qkv_width: int, output_width: int
) -> Op:
    if tape.recipe.attention_kernel == "flash":
        # FlashAttention (arXiv 2205.14135) saves q, k, v, its output and each head's log-sum-exp.
        tensor_bytes = BF16 * (qkv_width + output_width)
        return tape.per_token(tensor_bytes + FP32 * heads, tensor_bytes)
    # Eager attention saves each probability twice: from the fp32 softmax, and cast back.
    saved, backward = FP32 + BF16, 2 * FP32 - BF16
    if isinstance(part, Attention) and part.sinks:  # gpt-oss keeps its softmax in 16 bits.
        saved, backward = BF16, 2 * BF16
    if isinstance(part, Attention) and part.softcap:  # tanh saves its output.
        saved += BF16
    scores = heads * tape.recipe.ctx
    return tape.per_token(BF16 * qkv_width + scores * saved, scores * backward)


def _mlp(part: Mlp, tape: Tape) -> Iterator[Op]:
    shares_attention_input = part.parallel and not part.norm_before
    return _feed_forward(tape, "mlp", gated=part.gated, input_is_saved=shares_attention_input)


def _moe(part: Moe, tape: Tape) -> Iterator[Op]:
    hidden, layout = tape.settings.hidden_size, tape.recipe.layout
    yield from tape.linears_on_hidden(tape.find(Role.ROUTER, Role.SHARED_GATE, Role.LATENT_DOWN))
    # Some routers, such as DeepSeek-V3's, work on an fp32 copy of their input.
    input_copy_bytes = tape.at_bound(low=0, central=0, high=FP32 * hidden)
    yield tape.per_token(input_copy_bytes + FP32 * part.experts + 4 * _INT64 * part.top_k)
    if part.shared_width:
        router_saved_input = not tape.recipe.lora
        yield from _feed_forward(
            tape, "shared_experts", gated=part.gated, input_is_saved=router_saved_input
        )
        if part.shared_gate:
            yield tape.per_token(BF16 * hidden)
    # Under even routing a GPU gets as many rows as it sends, unless TP peers share its tokens.
    rows = part.top_k * layout.expert_tp / layout.tp
    if layout.ep > 1:
        rows *= tape.at_bound(low=1, central=1, high=2)
    yield from _feed_forward(tape, "experts", gated=part.gated, rows=rows)
    # `grouped_mm_experts_forward` saves the outputs sorted by expert, and in the tokens' order.
    output_bytes = BF16 * rows * (part.latent_dim or hidden)
    yield tape.per_token(2 * output_bytes, output_bytes)
    yield from tape.linears(tape.find(Role.LATENT_UP))


def _feed_forward(
    tape: Tape, component: Component, *, gated: bool, rows: float = 1, input_is_saved: bool = False
) -> Iterator[Op]:
    inward, down = tape.find(Role.GATE, Role.UP, of=component), tape.find(Role.DOWN, of=component)
    if tape.recipe.precision == "amp" and component != "experts":
        yield from tape.linears_on_hidden(inward)
    else:
        yield from tape.linears(inward, rows=rows, input_is_saved=input_is_saved)
    tensor_bytes = BF16 * rows * down[0].inputs
    if component == "experts" and tape.piece.part and _is_clamped(tape.piece.part):
        # Gate and up before the clamp, the clamped gate, its sigmoid, their product, and up + 1.
        yield tape.per_token(6 * tensor_bytes, 3 * tensor_bytes)
    elif gated:  # SwiGLU saves the gate, its SiLU, and the up projection.
        yield tape.per_token(3 * tensor_bytes, 3 * tensor_bytes)
    else:  # GELU saves its input. ReLU saves none of its own, and GPT-2's GELU saves four.
        tensors = tape.at_bound(low=0, central=1, high=4)
        yield tape.per_token(tensors * tensor_bytes, 2 * tensor_bytes)
    yield from tape.linears(down, rows=rows)


def _short_conv(part: ShortConv, tape: Tape) -> Iterator[Op]:
    output = tape.find(Role.OUT)
    yield from tape.linears_on_hidden(tape.find(Role.IN))
    # The three projections, and the convolution's input and output.
    yield tape.per_token(5 * BF16 * output[0].inputs, 3 * BF16 * output[0].inputs)
    yield from tape.linears(output)


def _recurrent_or_guessed(part: AnyPart, tape: Tape) -> Iterator[Op]:
    """Its projections, and a kernel between them. A fused one is a guess: twice their outputs."""
    own = (module for module in tape.modules if module.first.role is not Role.EXTRA)
    *inward, output = (module for module in own if module.first.use == "matmul")
    hidden = tape.settings.hidden_size
    yield from tape.linears_on_hidden([module for module in inward if module.inputs == hidden])
    for module in inward:
        if module.inputs != hidden:
            yield from tape.linears([module])
    if part.key in TORCH_KERNELS and tape.recipe.recurrent_kernel == "torch":
        yield tape.per_token(*TORCH_KERNELS[part.key](part, hidden))
    else:
        projected_bytes = BF16 * sum(module.outputs for module in inward)
        kernel_bytes = projected_bytes * tape.at_bound(low=1, central=2, high=6)
        yield tape.per_token(kernel_bytes, kernel_bytes)
    yield from tape.linears([output])


_PARTS: Mapping[str, Callable[[Any, Tape], Iterator[Op]]] = {
    "attention": _attention,
    "mla": _latent_attention,
    "mlp": _mlp,
    "moe": _moe,
    "conv": _short_conv,
}
