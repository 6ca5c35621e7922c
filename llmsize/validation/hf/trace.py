"""A prefill and a decode step through transformers' model, and the cache that they leave."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode
from transformers import Cache

from llmsize.validation.hf.build import decoder_of, head_of
from llmsize.validation.hf.components import is_recurrent
from llmsize.validation.hf.rotary import is_rotary, run_on_cpu

_STATES = ("conv_states", "recurrent_states", "compression_tails")
# Older versions keep tokens that wait to be pooled in these, which have no fixed size.
_WAITING = ("buffer_kv", "buffer_gate", "overlap_kv", "overlap_gate")


class Trace(NamedTuple):
    prefill_flops: int
    """Outside the recurrent mixers and RoPE."""
    cache_bytes: int
    state_elements: int | None


@torch.no_grad()
def trace(model: Any, batch: int, ctx: int, *, keys_are_values: bool = False) -> Trace:
    """Shapes decide all of this, so a model on the meta device serves at full size."""
    decoder = decoder_of(model)
    # Or it looks for padding, in tokens that have no values. Some classes refuse to be given None.
    vars(decoder.config)["pad_token_id"] = None
    tokens = torch.zeros(batch, ctx, dtype=torch.long, device=model.device)
    for module in filter(is_rotary, decoder.modules()):
        run_on_cpu(module)
    with FlopCounterMode(display=False) as counter:
        left_out = _flops_within(decoder, counter)
        output = decoder(input_ids=tokens[:, :-1], use_cache=True)
        if head := head_of(model):
            head(output.last_hidden_state)
        flops = counter.get_total_flops() - sum(left_out)
    key, cache = next((key, value) for key, value in output.items() if isinstance(value, Cache))
    decoder(input_ids=tokens[:, -1:], use_cache=True, **{key: cache})
    skipped: tuple[str, ...] = (*_STATES, *_WAITING)
    if keys_are_values:
        skipped += ("values",)
    is_fixed = not any(hasattr(layer, name) for layer in cache.layers for name in _WAITING)
    state = sum(size for layer in cache.layers for size in _state_elements(layer))
    return Trace(
        flops,
        sum(size for layer in cache.layers for size in _token_bytes(layer, ctx, skipped)),
        state if is_fixed else None,
    )


def windows(config: Any) -> list[int]:
    """The spans that a run must pass for transformers' cache to drop a token."""
    text = config.get_text_config()
    spans = (getattr(text, key, None) for key in ("sliding_window", "attention_chunk_size"))
    return [span for span in spans if isinstance(span, int)]


def _flops_within(decoder: nn.Module, counter: FlopCounterMode) -> list[int]:
    """A list that sums, after a run, to the FLOPs of the recurrent mixers and of RoPE's angles."""
    marks: list[int] = []
    for module in decoder.modules():
        if is_recurrent(module) or is_rotary(module):
            module.register_forward_pre_hook(lambda *_: marks.append(-counter.get_total_flops()))
            module.register_forward_hook(lambda *_: marks.append(counter.get_total_flops()))
    return marks


def _token_bytes(layer: Any, ctx: int, skipped: tuple[str, ...]) -> Iterator[int]:
    for name, value in vars(layer).items():
        for tensor in _tensors(value) if name not in skipped else ():
            if name in ("keys", "values") and layer.is_sliding and tensor.shape[-2] < ctx:
                # It drops the oldest token after a step, where `kvcache` counts it until the next.
                yield tensor.nbytes // tensor.shape[-2] * (tensor.shape[-2] + 1)
            else:
                yield tensor.nbytes


def _state_elements(layer: Any) -> Iterator[int]:
    for name in _STATES:
        for tensor in _tensors(getattr(layer, name, None)):
            # Of its `kernel` columns of convolution state, the oldest is never read again.
            yield (tensor[..., 1:] if name == "conv_states" else tensor).numel()


def _tensors(value: object) -> Iterator[Tensor]:
    for one in value.values() if isinstance(value, Mapping) else (value,):
        if isinstance(one, Tensor) and one.is_floating_point() and one.numel():
            yield one
