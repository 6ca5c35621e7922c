"""Running the reference model with real tensors: its cache, its FLOPs and its memory."""

from collections.abc import Iterator
from math import prod

import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from llmsize.specs.model import Model
from llmsize.validation import devices, predicted
from llmsize.validation.checks import Check, Site, compare
from llmsize.validation.reference.cache import KvCache
from llmsize.validation.reference.decoder import Decoder, build
from llmsize.validation.reference.feedforward import Experts

BATCH, DECODE_STEPS = 2, 3

EXTRA_MATRICES_NOTE = "FLOPs are not measured: the spec does not say how its extra_weights are run."


def run_checks(model: Model, ctx: int, site: Site) -> Iterator[Check]:
    """Build `model` as it is, with real tensors, and measure all that takes a run."""
    is_cuda = site.device == "cuda"
    before = devices.requested_bytes() if is_cuda else 0
    decoder = build(model, site.device)
    if is_cuda:
        yield devices.weights_check(predicted.weight_bytes(model), before, decoder, site)
    tokens = torch.randint(model.vocab_size, (BATCH, ctx)).to(decoder.embedding.weight.device)
    cache = KvCache()
    with torch.no_grad():
        measured = _measure(decoder, tokens, cache)
    if has_extra_matrices(model):
        measured = {name: size for name, size in measured.items() if not name.startswith("flops")}
    expected = predictions(model, ctx)
    yield from compare(expected, measured, site)
    if is_cuda:
        # What dropping the cache gives back leaves out the workspaces that the first product made.
        held = devices.requested_bytes()
        cache.tensors.clear()
        freed = held - devices.requested_bytes()
        yield devices.memory_check(
            "memory.cache_bytes", expected["cache.decode_bytes"], freed, site
        )


def predictions(model: Model, ctx: int) -> dict[str, int]:
    prompt = ctx - DECODE_STEPS
    return {
        "params.active": predicted.active_parameters(model),
        "cache.prefill_bytes": predicted.cache_bytes(model, BATCH, prompt),
        "cache.decode_bytes": predicted.cache_bytes(model, BATCH, ctx),
        "flops.full": predicted.forward_flops(model, BATCH, prompt, "full"),
        "flops.causal": predicted.forward_flops(model, BATCH, prompt, "causal"),
        "flops.decode": predicted.decode_flops(model, BATCH, ctx),
    }


def _measure(decoder: Decoder, tokens: Tensor, cache: KvCache) -> dict[str, int]:
    def flops(tokens: Tensor, cache: KvCache | None, skip_masked: bool) -> int:
        with FlopCounterMode(display=False) as counter:
            decoder(tokens, cache, skip_masked=skip_masked)
        return int(counter.get_total_flops())

    prompt = tokens[:, :-DECODE_STEPS]
    measured = {
        "params.active": _active_parameters(decoder, tokens[:1, :1]),
        "flops.full": flops(prompt, None, skip_masked=False),
        "flops.causal": flops(prompt, cache, skip_masked=True),
        "cache.prefill_bytes": cache.nbytes,
    }
    for token in tokens[:, -DECODE_STEPS:].unbind(1):
        measured["flops.decode"] = flops(token[:, None], cache, skip_masked=True)
    return measured | {"cache.decode_bytes": cache.nbytes}


def _active_parameters(decoder: Decoder, token: Tensor) -> int:
    """All the parameters, less those of the experts that the routers did not send a token to."""
    skipped: list[int] = []

    def watch(experts: torch.nn.Module, inputs: tuple[Tensor, ...]) -> None:
        used = len(set(inputs[1].flatten().tolist()))
        skipped.extend((len(p) - used) * prod(p.shape[1:]) for p in experts.parameters())

    routed = [module for module in decoder.modules() if isinstance(module, Experts)]
    hooks = [experts.register_forward_pre_hook(watch) for experts in routed]
    decoder(token)
    for hook in hooks:
        hook.remove()
    return sum(p.numel() for p in decoder.parameters()) - sum(skipped)


def has_extra_matrices(model: Model) -> bool:
    """Those in `extra_weights`, which are counted and never run."""
    holders = (model.settings, *(part for _, part in model.parts()))
    return any(len(weight.shape) == 2 for holder in holders for weight in holder.extra_weights)
