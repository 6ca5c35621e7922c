"""The `llama-server` line that reproduces a deployment."""

import shlex
from collections.abc import Iterator

from llmsize.analysis.workload import Workload
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.checkpoint_names import path_argument
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.serving.engines.llama_cpp.placement import Offload
from llmsize.serving.memory import DeviceMemory
from llmsize.units import MIB, format_bytes

_CACHE_TYPE_FLAGS = {"fp16": "f16", "fp32": "f32"}


def command_line(
    deployment: Deployment,
    workload: Workload,
    offload: Offload,
    micro_batch: int,
    host: DeviceMemory,
) -> str:
    """It always gives the context, the slots and the layers, or llama.cpp would choose its own.

    llama.cpp pads each slot's context itself, so the line has it as it was asked.
    """
    served, constants = deployment.target, llama_cpp_constants()
    if _needs_ollama(served):
        return _ollama_line(deployment, workload)
    sequences = deployment.replica_batch(workload)
    words = [
        f"llama-server {_model_flags(served)}",
        f"--ctx-size {workload.ctx * sequences} --parallel {sequences}",
    ]
    if not deployment.gpus:
        words.append("--device none")  # With no layers, a GPU would still be used for prompts.
    elif not offload.host_slots:
        words.append("--n-gpu-layers all")
    words += (*offload_flags(deployment, offload), "--flash-attn on")
    if served.cache.kv_dtype != "fp16":
        name = _cache_type(served)
        words.append(f"--cache-type-k {name} --cache-type-v {name}")
    if len(deployment.gpus) > 1:
        words.append("--split-mode layer")
    if micro_batch != constants.micro_batch:
        words.append(f"--ubatch-size {micro_batch}")
    if micro_batch > constants.logical_batch:  # Which would cut it down.
        words.append(f"--batch-size {micro_batch}")
    return " ".join((*words, *_host_cache_flags(deployment.target, workload.ctx, host)))


def offload_flags(deployment: Deployment, offload: Offload) -> Iterator[str]:
    """llmsize takes the same flags. The split is in slots, so free memory cannot change it."""
    if not deployment.gpus:
        return
    if offload.host_slots:
        yield f"--n-gpu-layers {sum(offload.gpu_slots)}"
    if offload.cpu_moe_layers == deployment.target.model.layers:
        yield "--cpu-moe"
    elif offload.cpu_moe_layers:
        yield f"--n-cpu-moe {offload.cpu_moe_layers}"
    if len(offload.gpu_slots) > 1 and any(offload.gpu_slots):
        yield f"--tensor-split {','.join(map(str, offload.gpu_slots))}"
    if offload.is_cache_on_host:
        yield "--no-kv-offload"


def notes(deployment: Deployment, workload: Workload) -> Iterator[str]:
    model, _, storage, _ = deployment.target
    facts = model.origin.gguf
    if _needs_ollama(deployment.target):
        run = f"ollama run {shlex.quote(facts.ollama_name)}" if facts.ollama_name else "ollama run"
        yield f"Only Ollama loads this file, with `{run}`. It chooses its own split."
    elif storage.is_shipped and facts.ollama_name:
        line = _ollama_line(deployment, workload)
        yield f"Ollama chooses its own split. For this context: {line}"
    if storage.is_shipped and facts.tower_bytes:
        counted = "counted, since Ollama loads it" if facts.is_for_ollama else "left out"
        yield f"Its projector, of {format_bytes(facts.tower_bytes)}, is {counted}."
    if len({gpu.id for gpu in deployment.gpus}) > 1:
        yield "--tensor-split is in the order above; compare it with `llama-server --list-devices`."
    if len({gpu.kind for gpu in deployment.gpus}) > 1:
        yield "Cards of two makes need a build that drives both, such as the Vulkan one."
    if deployment.layout.dp > 1:
        yield f"Run {deployment.layout.dp} such servers."


def _model_flags(served: ServedModel) -> str:
    file = served.model.origin.checkpoint if served.storage.is_shipped else None
    if isinstance(file, str):  # llama.cpp would also fetch and load the repository's projector.
        return f"--hf-repo {shlex.quote(file)} --no-mmproj"
    return f"--model {path_argument(file or f'MODEL-{served.storage.label}.gguf')}"


def _host_cache_flags(served: ServedModel, ctx: int, host: DeviceMemory) -> Iterator[str]:
    """The server saves old prompts and checkpoints in RAM. Each may have half of what is left."""
    constants = llama_cpp_constants()
    if not host.usable_bytes:
        return
    half_bytes = max(0, host.spare_bytes.low) / 2
    if half_bytes < constants.prompt_cache_mib * MIB:
        yield f"--cache-ram {int(half_bytes // MIB)}"
    _, inventory, _, formats = served
    # A checkpoint holds what cannot be rolled back: windows, and recurrent state.
    checkpoint_bytes = host.sequences * sum(
        formats.stored_bytes(cache, ctx) * layers
        for cache, layers in inventory.caches()
        if cache.reach.retention != "all"
    )
    if half_bytes < constants.checkpoints * checkpoint_bytes:
        yield f"--ctx-checkpoints {int(half_bytes // checkpoint_bytes)}"


def _needs_ollama(served: ServedModel) -> bool:
    return served.storage.is_shipped and served.model.origin.gguf.is_ollama_dialect


def _ollama_line(deployment: Deployment, workload: Workload) -> str:
    settings = [f"OLLAMA_CONTEXT_LENGTH={workload.ctx}", "OLLAMA_FLASH_ATTENTION=1"]
    if (sequences := deployment.replica_batch(workload)) > 1:
        settings.append(f"OLLAMA_NUM_PARALLEL={sequences}")
    if deployment.target.cache.kv_dtype != "fp16":
        settings.append(f"OLLAMA_KV_CACHE_TYPE={_cache_type(deployment.target)}")
    return " ".join((*settings, "ollama serve"))


def _cache_type(served: ServedModel) -> str:
    return _CACHE_TYPE_FLAGS.get(served.cache.kv_dtype, served.cache.kv_dtype)
