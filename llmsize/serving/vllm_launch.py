"""The `vllm serve` line for a set-up, and the reasons that it might not start."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from llmsize.inventory.records import Inventory
from llmsize.serving.setup import Setup
from llmsize.specs.recurrent import Mamba2
from llmsize.storage.choice import loaded_dtype

DTYPE_NAMES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}


class VllmTuning(NamedTuple):
    """The flags of `vllm serve` that change its memory. None is its default."""

    gpu_memory_utilization: float | None = None
    max_num_seqs: int | None = None
    max_num_batched_tokens: int | None = None
    kv_cache_memory: int | None = None
    no_prefix_caching: bool = False


def command_line(setup: Setup, tuning: VllmTuning, has_state: bool) -> str:
    words = ["vllm serve", *_checkpoint(setup), f"--max-model-len {setup.ctx}"]
    if setup.ctx > (setup.model.settings.context or setup.ctx):
        words.insert(0, "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1")
    words += (*_layout_flags(setup), *_format_flags(setup, has_state))
    for name, value in tuning._asdict().items():
        if name == "no_prefix_caching" and value:
            words.append("--no-enable-prefix-caching")
        elif value:
            flag = "kv-cache-memory-bytes" if name == "kv_cache_memory" else name.replace("_", "-")
            words.append(f"--{flag} {value}")
    return " ".join(words)


def launch_notes(setup: Setup) -> Iterator[str]:
    if _needs_other_checkpoint(setup):
        yield f"vLLM needs a checkpoint that is already in {setup.storage.label}."
    if _are_separate_servers(setup):
        yield f"Run {setup.layout.dp} such servers: --data-parallel-size would pool their experts."


def launch_doubts(setup: Setup, stage: Inventory) -> Iterator[str]:
    """Layouts that divide the model, and that vLLM or its kernels may still refuse."""
    layout = setup.layout
    if layout.ep not in (1, layout.tp, layout.tp * layout.dp):
        yield f"vLLM spreads experts over all the GPUs of a server's stage, not {layout.ep}"
    if layout.tp == 1:
        return
    for _, part in setup.model.parts():
        if isinstance(part, Mamba2) and part.groups > 1 and part.groups % layout.tp:
            yield f"vLLM needs --tp to divide the {part.groups} Mamba groups"
    for weight, stored_as, _ in setup.storage.stored(stage):
        is_cut = (
            weight.split
            and weight.split.axis == 1
            and not (weight.component == "experts" and layout.expert_tp == 1)
        )
        # vLLM pads MXFP4 shards itself.
        if is_cut and stored_as.name != "mxfp4" and weight.shape[1] % (stored_as.group_size or 1):
            remedy = f"--ep {layout.tp}" if weight.component == "experts" else "a lower --tp"
            yield (
                f"a shard of {weight.shape[1]} channels splits {stored_as.name}'s groups of "
                f"{stored_as.group_size}, which some vLLM releases refuse; use {remedy}"
            )
            return


def _layout_flags(setup: Setup) -> Iterator[str]:
    layout = setup.layout
    if layout.tp > 1:
        yield f"--tensor-parallel-size {layout.tp}"
    if layout.pp > 1:
        yield f"--pipeline-parallel-size {layout.pp}"
    if layout.dp > 1 and not _are_separate_servers(setup):
        yield f"--data-parallel-size {layout.dp}"
    if layout.ep > 1:
        yield "--enable-expert-parallel"


def _format_flags(setup: Setup, has_state: bool) -> Iterator[str]:
    dtype, kv_dtype = setup.storage.dtype, setup.cache.kv_dtype
    if dtype != loaded_dtype(setup.model):
        yield f"--dtype {DTYPE_NAMES[dtype]}"
    if _converts_on_load(setup):
        yield "--quantization fp8"
    if kv_dtype == "fp8" or kv_dtype != (setup.model.settings.kv_dtype or dtype):
        yield f"--kv-cache-dtype {DTYPE_NAMES.get(kv_dtype, kv_dtype)}"
    if has_state:  # vLLM's own default depends on the family.
        yield f"--mamba-ssm-cache-dtype {DTYPE_NAMES[setup.cache.state_dtype]}"


def _are_separate_servers(setup: Setup) -> bool:
    """One vLLM server shares its experts among all its replicas."""
    has_experts = any(part.key == "moe" for _, part in setup.model.parts())
    return has_experts and setup.layout.dp > 1 and setup.layout.ep <= setup.layout.tp


def _converts_on_load(setup: Setup) -> bool:
    return setup.storage.label == "fp8" and not setup.model.settings.quantization


def _needs_other_checkpoint(setup: Setup) -> bool:
    return not (setup.storage.is_shipped or _converts_on_load(setup))


def _checkpoint(setup: Setup) -> list[str]:
    if _needs_other_checkpoint(setup):
        return [f"PATH_TO_{setup.storage.label.upper().replace('-', '_')}_CHECKPOINT"]
    where = setup.model.origin.checkpoint or setup.model.settings.source or "PATH_TO_CHECKPOINT"
    if isinstance(where, str) and "@" in where:
        repository, revision = map(shlex.quote, where.split("@", 1))
        return [repository, f"--revision {revision}"]
    return [shlex.quote(str(where))]
