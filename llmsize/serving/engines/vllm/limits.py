"""The layouts and settings that vLLM refuses, where a row of presets/gates.yaml cannot say it."""

from collections.abc import Iterator

from llmsize.errors import either
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.vllm.constants import vllm_constants
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.specs.attention import Attention


def obstacles(deployment: Deployment, options: VllmOptions) -> Iterator[str]:
    layout, model = deployment.layout, deployment.target.model
    if layout.ep not in (1, layout.expert_gpus):
        yield (
            f"vLLM spreads experts over all {layout.expert_gpus} GPUs of a server's stage, and not "
            f"{layout.ep}; use --ep {layout.expert_gpus}"
        )
    if options.dcp > 1:
        yield from _dcp_obstacles(deployment, options.dcp)
    ranks = vllm_constants().lora_ranks
    if options.lora_slots and options.lora_rank not in ranks:
        yield f"vLLM's LoRA slots have a rank of {either(list(map(str, ranks)))}; choose one"
    draft = options.speculative.model if options.speculative else None
    if draft and draft.vocab_size != model.vocab_size:
        yield (
            f"the draft's vocabulary has {draft.vocab_size:,} tokens, and the model's "
            f"{model.vocab_size:,}; vLLM needs the same, so choose another draft"
        )


def _dcp_obstacles(deployment: Deployment, dcp: int) -> Iterator[str]:
    """Without MLA, DCP only uses GPUs that would hold copies of a KV head (config/model.py)."""
    tp = deployment.layout.tp
    for _, part in deployment.target.model.parts():
        if not isinstance(part, Attention):
            continue
        kv_heads = part.kv_head_count
        if dcp > tp // kv_heads:
            yield (
                f"--dcp {dcp} needs {dcp} GPUs for each of the {kv_heads} KV heads, and --tp is "
                f"{tp}; leave it out"
            )
        elif part.heads // kv_heads % dcp:
            yield f"--dcp must divide the {part.heads // kv_heads} query heads of each KV head"
