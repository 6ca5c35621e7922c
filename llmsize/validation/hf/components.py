"""Sorting the parameters of transformers' models into components, by their modules and names."""

import re
from collections import Counter
from typing import Any

from torch import nn

from llmsize.inventory.records import COMPONENTS
from llmsize.validation.hf.build import decoder_of, head_of

_AUDIO = re.compile("audio|sound|speech")
# The first that matches a parameter's path names its component.
_FEED_FORWARD = {
    "router": r"\.(router|gate|shared_expert_gate)\.|\.expert_bias$",
    "shared_experts": r"\.shared_(experts?|mlp)\.",
    "experts": r"\.(experts|block_sparse_moe)\.",
    "mlp": r"\.(mlp|feed_forward|ffn|mixer|fc\d)\.",
}


def parameters(model: Any) -> dict[str, int]:
    """`params.total` leaves out the towers, as `count` does."""
    mixers = tuple(f"{path}." for path, module in model.named_modules() if is_recurrent(module))
    counts: Counter[str] = Counter()
    own = {id(p) for part in (decoder_of(model), head_of(model)) if part for p in part.parameters()}
    for path, parameter in model.named_parameters():
        beside = "audio" if _AUDIO.search(path) else "vision"
        name = _component(model, path, mixers) if id(parameter) in own else beside
        counts[name] += parameter.numel()
    if not counts["experts"]:  # With nothing routed, a shared expert is simply the MLP.
        counts["mlp"] += counts.pop("shared_experts", 0)
    figures = {f"params.{name}": counts[name] for name in COMPONENTS}
    figures["params.total"] = sum(figures.values())
    return figures | {
        f"extras.{name}": counts[name] for name in ("audio", "vision") if counts[name]
    }


def is_recurrent(module: nn.Module) -> bool:
    """Every recurrent mixer starts with a depthwise convolution."""
    return any(isinstance(child, nn.Conv1d) and child.groups > 1 for child in module.children())


def _component(model: Any, path: str, mixers: tuple[str, ...]) -> str:
    names = path.split(".")
    around = [model.get_submodule(".".join(names[:depth])) for depth in range(1, len(names))]
    owner = around[-1] if around else model
    if isinstance(owner, nn.Embedding):
        return "embedding"
    if any("Norm" in type(module).__name__ for module in around):
        return "norm"
    if owner is head_of(model):
        return "head"
    if path.startswith(mixers):
        return "recurrent"
    if any(re.search("Attention$|MLA$", type(module).__name__) for module in around):
        return "attention"
    matching = (name for name, pattern in _FEED_FORWARD.items() if re.search(pattern, path))
    return next(matching, "other")
