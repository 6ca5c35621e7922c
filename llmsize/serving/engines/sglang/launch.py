"""The SGLang line for a deployment."""

from collections.abc import Iterator

from llmsize.dtypes import TORCH_DTYPE_NAMES
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.checkpoint_names import path_argument
from llmsize.serving.engines.gpu_server import launch, long_context
from llmsize.serving.engines.sglang.constants import SglangRelease
from llmsize.serving.engines.sglang.options import SglangOptions
from llmsize.serving.engines.speculation import Method
from llmsize.specs.recurrent import AnyRecurrent

# Each of our options that SGLang has as it is.
FLAGS = {
    "mem_fraction_static": "--mem-fraction-static",
    "swa_full_tokens_ratio": "--swa-full-tokens-ratio",
    "max_running_requests": "--max-running-requests",
    "chunked_prefill_size": "--chunked-prefill-size",
    "page_size": "--page-size",
    "no_prefix_caching": "--disable-radix-cache",
    "language_model_only": "--language-model-only",
}
# MTP runs as EAGLE, with the model's own checkpoint as the draft's.
ALGORITHMS: dict[Method, str] = {
    "mtp": "EAGLE",
    "eagle": "EAGLE",
    "eagle3": "EAGLE3",
    "ngram": "NGRAM",
    "draft_model": "STANDALONE",
}


def command_line(
    deployment: Deployment,
    ctx: int,
    options: SglangOptions,
    release: SglangRelease,
    usual_kv_dtype: str,
) -> str:
    checkpoint = " ".join(launch.checkpoint_words(deployment.target))
    words = [f"python3 -m sglang.launch_server --model-path {checkpoint}"]
    words.append(f"--context-length {ctx}")
    if overrides := long_context.overrides(deployment.target.model, ctx, options.rope_scaling):
        words.append(f"--json-model-override-args {overrides}")
    words += (*_layout_flags(deployment, release), *_format_flags(deployment, usual_kv_dtype))
    words += launch.option_words(options, FLAGS)
    words += _renamed_flags(options, release)
    return " ".join((*words, *_speculation_flags(deployment)))


def _layout_flags(deployment: Deployment, release: SglangRelease) -> Iterator[str]:
    """Its `--tp-size` counts the GPUs of all the replicas that attention DP makes."""
    layout, engine = deployment.layout, deployment.engine
    if (tp := layout.tp * layout.attention_dp) > 1:
        yield f"--tp-size {tp}"
    if layout.pp > 1:
        yield f"--pp-size {layout.pp}"
    if layout.attention_dp > 1 and release.has_attn_dp_size:
        yield f"--attn-dp-size {layout.attention_dp}"
    elif layout.attention_dp > 1:
        yield f"--dp-size {layout.attention_dp} --enable-dp-attention"
    if (whole_replicas := layout.servers // engine.servers(deployment)) > 1:
        yield f"--dp-size {whole_replicas}"
    if layout.ep > 1:
        yield f"--ep-size {layout.ep}"
    if engine.dcp > 1:
        yield f"--dcp-size {engine.dcp}"
    if (nodes := deployment.server_nodes) > 1:
        yield f"--nnodes {nodes} {launch.NODE_RANK} --dist-init-addr {launch.HEAD_NODE}:5000"


def _format_flags(deployment: Deployment, usual_kv_dtype: str) -> Iterator[str]:
    model, _, storage, cache = deployment.target
    if storage.dtype != model.dtype:
        yield f"--dtype {TORCH_DTYPE_NAMES[storage.dtype]}"
    if launch.converts_on_load(deployment.target):
        yield "--quantization fp8"
    if cache.kv_dtype == "fp8":
        yield "--kv-cache-dtype fp8_e4m3"
    elif cache.kv_dtype != usual_kv_dtype:
        yield f"--kv-cache-dtype {TORCH_DTYPE_NAMES[cache.kv_dtype]}"
    if model.has_part(AnyRecurrent):
        yield f"--mamba-ssm-dtype {TORCH_DTYPE_NAMES[cache.state_dtype]}"


def _renamed_flags(options: SglangOptions, release: SglangRelease) -> Iterator[str]:
    """Release 1.0 renamed these when it added `--attn-dp-size`."""
    is_new = release.has_attn_dp_size
    if options.enforce_eager and is_new:
        yield "--disable-decode-cuda-graph --disable-prefill-cuda-graph"
    elif options.enforce_eager:
        yield "--disable-cuda-graph"
    if options.lora_slots:
        yield f"--enable-lora --lora-target-modules all --max-lora-rank {options.lora_rank}"
        yield f"{'--max-device-loras' if is_new else '--max-loras-per-batch'} {options.lora_slots}"


def _speculation_flags(deployment: Deployment) -> Iterator[str]:
    """One chain of drafted tokens. SGLang counts the token that it starts from as one of them."""
    if not (speculation := deployment.engine.speculation):
        return
    method = speculation.draft.method
    yield f"--speculative-algorithm {ALGORITHMS[method]}"
    if checkpoint := launch.draft_checkpoint(deployment, method):
        yield f"--speculative-draft-model-path {path_argument(checkpoint)}"
    if method == "ngram":
        yield "--speculative-ngram-max-bfs-breadth 1"
    else:
        yield f"--speculative-num-steps {speculation.tokens} --speculative-eagle-topk 1"
    yield f"--speculative-num-draft-tokens {speculation.tokens + 1}"
