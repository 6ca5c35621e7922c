"""The small modules that every part is built from, and which component a parameter belongs to."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor, nn

from llmsize.specs.model import NormKind
from llmsize.specs.part import ExtraWeight
from llmsize.validation.reference.sizes import extra_shape

M = TypeVar("M", bound=nn.Module)

EPSILON = 1e-6


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__(inputs, outputs, bias=bias)

    if TYPE_CHECKING:

        def __call__(self, x: Tensor) -> Tensor: ...


class Norm(nn.Module):
    """RMSNorm or LayerNorm over the last axis. Weights with more axes give each head its own."""

    component = "norm"

    def __init__(self, *shape: int, kind: NormKind = "rms") -> None:
        super().__init__()
        self.subtracts_mean = kind not in ("rms", "centered_rms")
        self.offset = int(kind == "centered_rms")
        self.weight = None if kind == "plain" else nn.Parameter(torch.ones(shape) - self.offset)
        self.bias = nn.Parameter(torch.zeros(shape)) if kind == "layer" else None

    def forward(self, x: Tensor) -> Tensor:
        y = x.float()
        if self.subtracts_mean:
            y = y - y.mean(-1, keepdim=True)
        y = (y * torch.rsqrt(y.square().mean(-1, keepdim=True) + EPSILON)).to(x.dtype)
        if self.weight is not None:
            y = y * (self.weight + self.offset)
        return y if self.bias is None else y + self.bias


class Held(nn.Module):
    """A tensor that the spec gives a shape and no role: counted, and never run."""

    def __init__(self, shape: Iterable[int], component: str) -> None:
        super().__init__()
        self.component = component
        self.weight = nn.Parameter(torch.zeros(tuple(shape)))


def held(weights: Iterable[ExtraWeight], hidden_size: int, experts: int = 0) -> nn.ModuleList:
    return nn.ModuleList(
        Held(extra_shape(weight, hidden_size, experts), weight.component) for weight in weights
    )


def split_heads(x: Tensor, heads: int, copies: int = 1) -> Tensor:
    """(batch, tokens, channels) as `heads`, each repeated for the heads that share it."""
    x = x.view(*x.shape[:2], heads, -1)
    return x if copies == 1 else x.repeat_interleave(copies, dim=2)


def softcap(x: Tensor, cap: float | None) -> Tensor:
    return cap * torch.tanh(x / cap) if cap else x


def counted_as(component: str, module: M) -> M:
    vars(module)["component"] = component
    return module


def parameters_by_component(model: nn.Module) -> Counter[str]:
    """Each parameter counts once, under the innermost module around it that names a component."""
    components = {"": "other"}
    for path, module in model.named_modules():
        components[path] = getattr(module, "component", components[path.rpartition(".")[0]])
    counts: Counter[str] = Counter()
    for path, parameter in model.named_parameters():
        counts[components[path.rpartition(".")[0]]] += parameter.numel()
    return counts
