"""What the logits and the loss hold, for each method and each way of chunking them."""

from typing import NamedTuple

from llmsize.inventory.roles import Role
from llmsize.training.frameworks import LossBytes
from llmsize.training.recipe import BF16, FP32, Recipe
from llmsize.training.tape import Tape

# TRL's `_chunk` has fp32 logits, their log-softmax, and two more for the entropy. Its backward has
# the log-softmax and two gradients.
_CHUNK_FORWARD_BYTES, _CHUNK_BACKWARD_BYTES = 4 * FP32, 3 * FP32
# TRL's `entropy_from_logits` takes this many rows at a time, and makes three tensors of them.
_ENTROPY_ROWS = 128


class LossMemory(NamedTuple):
    """All that the logits and the loss hold, at the end of forward and at the start of backward."""

    forward_bytes: float = 0
    backward_bytes: float = 0


def loss_memory(tape: Tape) -> LossMemory:
    """For the tape of the head."""
    recipe = tape.recipe
    vocabulary = sum(head.outputs for head in tape.find(Role.HEAD))
    tokens = recipe.tokens
    if recipe.rollouts:  # GRPO asks for the completions' logits only.
        tokens *= recipe.rollouts.completion_tokens / recipe.ctx
    if recipe.loss_chunk_tokens:
        return _by_chunks_of_tokens(tape, min(recipe.loss_chunk_tokens, tokens) * vocabulary)
    per_logit = _bytes_per_logit(recipe)
    if not recipe.fused_loss:
        softcap_bytes = BF16 if tape.settings.logit_softcap else 0  # tanh saves its output.
        logits = tokens * vocabulary
        held = _held(logits * (per_logit.saved + softcap_bytes), logits, per_logit)
        if recipe.method == "sft":
            return held
        entropy_bytes = 3 * min(_ENTROPY_ROWS, tokens) * vocabulary * per_logit.saved
        return held._replace(forward_bytes=held.forward_bytes + entropy_bytes)
    if chunks := recipe.framework.loss_chunks:
        # Each chunk's graph waits for backward: its logits if compiled, else their log-softmax.
        logits = tokens * vocabulary
        return _held(logits * (BF16 if recipe.fused_norm else FP32), logits / chunks, per_logit)
    # Liger's loss takes the logits in chunks about as large as the hidden state, and saves the
    # hidden state's gradient. Its losses for DPO and GRPO take a whole row of the batch at a time.
    hidden_elements = chunk_logits = tokens * tape.settings.hidden_size
    if recipe.method != "sft" and tape.bound == "high":
        chunk_logits = max(hidden_elements, tokens * vocabulary / recipe.batch)
    return _held(BF16 * hidden_elements, chunk_logits, per_logit)


def _held(saved_bytes: float, logits_at_once: float, per_logit: LossBytes) -> LossMemory:
    return LossMemory(
        saved_bytes + logits_at_once * per_logit.forward,
        saved_bytes + logits_at_once * per_logit.backward,
    )


def _bytes_per_logit(recipe: Recipe) -> LossBytes:
    """TRL's `selective_log_softmax` works in the logits' own format.

    Under autocast, accelerate has converted them to fp32.
    """
    if recipe.method == "sft":
        return recipe.framework.loss_bytes_per_logit
    logit_bytes = BF16 if recipe.precision == "bf16" or recipe.deepspeed else FP32
    # In fp32 it saves the logits themselves, and in 16 bits their log-softmax. The entropy is taken
    # from a copy. Backward has each row's gradient, their stack, and that of the shifted slice.
    copies = 2 if logit_bytes == BF16 else 1
    if recipe.reference_model != "none":
        copies += 1
    return LossBytes(forward=copies * logit_bytes, saved=logit_bytes, backward=3 * logit_bytes)


def _by_chunks_of_tokens(tape: Tape, chunk_logits: float) -> LossMemory:
    """TRL's chunked loss, which casts the head to fp32 for each chunk."""
    recipe = tape.recipe
    [head] = tape.find(Role.HEAD)
    copy_bytes = 0 if recipe.precision == "amp" else FP32 * head.elements
    # A trained head has the chunk's gradient, beside the sum of those before.
    is_trained = not recipe.lora or head.is_saved
    grad_bytes = (FP32 + recipe.whole_element_bytes) * head.elements if is_trained else 0
    return LossMemory(
        _CHUNK_FORWARD_BYTES * chunk_logits + copy_bytes,
        _CHUNK_BACKWARD_BYTES * chunk_logits + copy_bytes + grad_bytes,
    )
