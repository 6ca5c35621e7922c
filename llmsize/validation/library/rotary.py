"""The frequencies that transformers' RoPE modules hold."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn


def is_rotary(module: nn.Module) -> bool:
    return type(module).__name__.endswith("RotaryEmbedding")


def frequencies(model: Any, length: int) -> Iterator[list[float]]:
    """Each module is made again on the CPU, where it has values, and shown the last position."""
    decoder = model.get_decoder()
    modules: dict[type, Any] = {type(one): one for one in decoder.modules() if is_rotary(one)}
    for kind, module in modules.items():
        rotary = kind(module.config)
        positions = torch.tensor([[length - 1]])
        for name in [name for name, _ in rotary.named_buffers() if "original" not in name]:
            layer_type = name.removesuffix("inv_freq").rstrip("_")
            rotary(torch.zeros(1), positions, *[layer_type] * bool(layer_type))
            yield getattr(rotary, name).tolist()
