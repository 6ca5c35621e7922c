"""transformers' RoPE modules, made again on the CPU, where their frequencies have values."""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only


def is_rotary(module: nn.Module) -> bool:
    return type(module).__name__.endswith("RotaryEmbedding") and hasattr(module, "config")


def frequencies(decoder: nn.Module, length: int) -> Iterator[list[float]]:
    """Radians a token, after each module has been shown a sequence of `length` tokens."""
    if getattr(decoder, "use_alibi", False):  # Falcon then builds a RoPE, and never applies it.
        return
    modules: dict[type, Any] = {type(module): module for module in decoder.modules()}
    for kind, module in modules.items():
        if is_rotary(module):
            yield from _inverse_frequencies(kind(module.config), length)
        elif hasattr(module, "pos_embd_dim"):  # GPT-J keeps only a table of sines and cosines.
            table = sys.modules[kind.__module__].create_sinusoidal_positions(2, module.pos_embd_dim)
            yield torch.atan2(*table[1].chunk(2)).tolist()


def run_on_cpu(rotary: Any) -> None:
    """Scaling that follows the length reads the positions, so give the module some with values."""
    real, device = type(rotary)(rotary.config), next(rotary.buffers()).device

    def zeros(like: Tensor) -> Tensor:
        return torch.zeros((), dtype=like.dtype).expand(like.shape)

    def forward(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map_only(Tensor, zeros, (args, kwargs))
        return tree_map_only(Tensor, lambda angles: angles.to(device), real(*args, **kwargs))

    rotary.forward = forward


def _inverse_frequencies(rotary: Any, length: int) -> Iterator[list[float]]:
    for name in [name for name, _ in rotary.named_buffers() if "original" not in name]:
        layer_type = name.removesuffix("inv_freq").rstrip("_")
        # Multimodal RoPE has a position for each section: time, height and width.
        axes = (len(rotary.mrope_section),) if hasattr(rotary, "mrope_section") else ()
        positions = torch.full((*axes, 1, 1), length - 1)
        if layer_type:
            rotary(torch.zeros(1), positions, layer_type)
        else:
            rotary(torch.zeros(1), positions)
        yield getattr(rotary, name).tolist()
