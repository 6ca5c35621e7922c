"""Running one training step of a transformers model, and measuring its memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker

from llmsize.training.recipe import Recipe
from llmsize.validation import devices


class Measured(NamedTuple):
    forward_bytes: int
    """The peak until the loss is known."""
    peak_bytes: int


def build_for_training(config: Mapping[str, Any], recipe: Recipe, device: str) -> Any:
    auto: Any = transformers.AutoModelForCausalLM
    with torch.device(device):
        model = auto.from_config(
            transformers.CONFIG_MAPPING[config["model_type"]].from_dict(dict(config)),
            trust_remote_code=False,
            dtype=torch.float32 if recipe.precision == "amp" else torch.bfloat16,
            attn_implementation="sdpa" if recipe.attention_kernel == "flash" else "eager",
        )
    if recipe.checkpointing:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    return model.train()


def measure_step(build: Callable[[str], Any], recipe: Recipe, device: str) -> Measured:
    """A step of AdamW, its state already there. On `meta`, tensors have sizes and no data."""
    before = devices.allocated_bytes(device)
    model, place = build(device), "cpu" if device == "meta" else device
    with _without_data(model) if device == "meta" else nullcontext():
        optimizer = _warm_optimizer(model, recipe)
        tokens = torch.zeros((recipe.batch, recipe.ctx), dtype=torch.long, device=place)
        with _tracked(model, optimizer) if before is None else _allocated(before) as peak:
            with torch.autocast(place, torch.bfloat16, enabled=recipe.precision != "bf16"):
                loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
            forward_bytes = peak()
            loss.backward()
            optimizer.step()
            return Measured(forward_bytes, peak())


def _warm_optimizer(model: Any, recipe: Recipe) -> torch.optim.Optimizer:
    """As after a first step; with accumulation, after a first micro-batch too."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    is_foreach = recipe.optimizer == "adamw-foreach"
    optimizer = torch.optim.AdamW(trained, foreach=is_foreach, fused=not is_foreach)
    for parameter in trained:
        parameter.grad = torch.zeros_like(parameter)
    optimizer.step()
    optimizer.zero_grad(set_to_none=recipe.grad_accum == 1)
    return optimizer


@contextmanager
def _allocated(before: int) -> Iterator[Callable[[], int]]:
    torch.cuda.reset_peak_memory_stats()
    yield lambda: torch.cuda.max_memory_allocated() - before


@contextmanager
def _tracked(model: Any, optimizer: torch.optim.Optimizer) -> Iterator[Callable[[], int]]:
    tracker = MemTracker()
    tracker.track_external(model, optimizer)
    # Its hooks on modules raise on frozen parameters, and only sort the bytes by module.
    with patch.object(tracker, "_mod_tracker") as modules:
        modules.is_bw = False
        with tracker:
            yield lambda: tracker.get_tracker_snapshot("peak")[torch.device("cpu")]["Total"]


@contextmanager
def _without_data(model: Any) -> Iterator[None]:
    """Fake CPU tensors in place of meta ones, for which SDPA would keep every score."""
    # Looking for packed sequences needs data, and without an answer transformers builds a mask.
    unpacked = patch("transformers.masking_utils.find_packed_sequence_indices", return_value=None)
    with FakeTensorMode(allow_non_fake_inputs=True), unpacked:
        fakes = {
            real: torch.nn.Parameter(_empty_on_cpu(real), real.requires_grad)
            for real in model.parameters()
        }
        for module in model.modules():
            for name, parameter in list(module.named_parameters(recurse=False)):
                setattr(module, name, fakes[parameter])
            for name, buffer in list(module.named_buffers(recurse=False)):
                setattr(module, name, _empty_on_cpu(buffer))
        yield


def _empty_on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype)
