"""The `vllm serve` line for a deployment, and the reasons that it might not start."""

from collections.abc import Iterator

from llmsize.dtypes import TORCH_DTYPE_NAMES
from llmsize.serving.deployment import Deployment, Holding, ServedModel
from llmsize.serving.engines.base import path_argument
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.sources.hub_ids import parse_hub_id
from llmsize.specs.feedforward import Moe
from llmsize.specs.recurrent import AnyRecurrent, Mamba2
from llmsize.storage.choice import loaded_dtype

_VALUE_FLAGS = {
    "gpu_memory_utilization": "--gpu-memory-utilization",
    "max_num_seqs": "--max-num-seqs",
    "max_num_batched_tokens": "--max-num-batched-tokens",
    "kv_cache_memory": "--kv-cache-memory-bytes",
}


def command_line(deployment: Deployment, ctx: int, options: VllmOptions) -> str:
    words = ["vllm serve", *_checkpoint(deployment.target), f"--max-model-len {ctx}"]
    if ctx > (deployment.target.model.context or ctx):
        words.insert(0, "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1")
    words += (*_layout_flags(deployment), *_format_flags(deployment))
    for name, flag in _VALUE_FLAGS.items():
        if value := getattr(options, name):
            words.append(f"{flag} {value}")
    if options.no_prefix_caching:
        words.append("--no-enable-prefix-caching")
    return " ".join(words)


def notes(deployment: Deployment) -> Iterator[str]:
    if _needs_other_checkpoint(deployment.target):
        yield f"vLLM needs a checkpoint that is already in {deployment.target.storage.label}."
    if _are_separate_servers(deployment):
        servers = deployment.layout.dp
        yield f"Run {servers} such servers: --data-parallel-size would pool their experts."


def warnings(deployment: Deployment) -> Iterator[str]:
    """Layouts that divide the model, and that vLLM or its kernels may still refuse."""
    layout = deployment.layout
    if layout.ep not in (1, layout.tp, layout.stage_gpus):
        yield f"vLLM spreads experts over all the GPUs of a server's stage, not {layout.ep}"
    if layout.tp == 1:
        return
    for _, part in deployment.target.model.parts():
        if isinstance(part, Mamba2) and part.groups > 1 and part.groups % layout.tp:
            yield f"vLLM needs --tp to divide the {part.groups} Mamba groups"
    for share in deployment.placement.stages:
        for holding in share.holdings:
            if warning := _split_scale_group(holding, deployment):
                yield warning


def _split_scale_group(holding: Holding, deployment: Deployment) -> str | None:
    """A matrix that is cut by its inputs must be cut between the groups that share a scale."""
    for weight, stored_as, _ in holding.stored:
        is_expert = weight.component == "experts"
        if not weight.split or weight.split.axis != 1:
            continue
        if is_expert and deployment.layout.expert_tp == 1:
            continue
        # vLLM pads MXFP4 shards itself.
        if stored_as.name != "mxfp4" and weight.shape[1] % (stored_as.group_size or 1):
            advice = f"--ep {deployment.layout.tp}" if is_expert else "a lower --tp"
            return (
                f"a shard of {weight.shape[1]} channels splits {stored_as.name}'s groups of "
                f"{stored_as.group_size}, which some vLLM releases refuse; use {advice}"
            )
    return None


def _layout_flags(deployment: Deployment) -> Iterator[str]:
    layout = deployment.layout
    if layout.tp > 1:
        yield f"--tensor-parallel-size {layout.tp}"
    if layout.pp > 1:
        yield f"--pipeline-parallel-size {layout.pp}"
    if layout.dp > 1 and not _are_separate_servers(deployment):
        yield f"--data-parallel-size {layout.dp}"
    if layout.ep > 1:
        yield "--enable-expert-parallel"


def _format_flags(deployment: Deployment) -> Iterator[str]:
    model, _, storage, cache = deployment.target
    if storage.dtype != loaded_dtype(model):
        yield f"--dtype {TORCH_DTYPE_NAMES[storage.dtype]}"
    if _converts_on_load(deployment.target):
        yield "--quantization fp8"
    if cache.kv_dtype == "fp8" or cache.kv_dtype != (model.settings.kv_dtype or storage.dtype):
        yield f"--kv-cache-dtype {TORCH_DTYPE_NAMES.get(cache.kv_dtype, cache.kv_dtype)}"
    if model.has_part(AnyRecurrent):  # vLLM's own default depends on the family.
        yield f"--mamba-ssm-cache-dtype {TORCH_DTYPE_NAMES[cache.state_dtype]}"


def _are_separate_servers(deployment: Deployment) -> bool:
    """One vLLM server shares its experts among all its replicas."""
    layout = deployment.layout
    has_experts = deployment.target.model.has_part(Moe)
    return has_experts and layout.dp > 1 and layout.ep <= layout.tp


def _converts_on_load(served: ServedModel) -> bool:
    return served.storage.label == "fp8" and not served.model.settings.quantization


def _needs_other_checkpoint(served: ServedModel) -> bool:
    return not (served.storage.is_shipped or _converts_on_load(served))


def _checkpoint(served: ServedModel) -> list[str]:
    if _needs_other_checkpoint(served):
        return [f"PATH_TO_{served.storage.label.upper().replace('-', '_')}_CHECKPOINT"]
    where = served.model.origin.checkpoint or served.model.source or "PATH_TO_CHECKPOINT"
    if not (isinstance(where, str) and (hub_id := parse_hub_id(where))):
        return [path_argument(where)]
    if hub_id.revision:
        return [hub_id.repository, f"--revision {hub_id.revision}"]
    return [hub_id.repository]
