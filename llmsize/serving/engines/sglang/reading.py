"""Reading an SGLang line, with the defaults of arg_groups/fields/."""

from collections.abc import Sequence
from functools import partial

from llmsize.serving.engines.gpu_server import reading
from llmsize.serving.engines.sglang.launch import FLAGS
from llmsize.serving.engines.sglang.log import read_log
from llmsize.serving.engines.speculation import Method
from llmsize.serving.launches.flags import flag_table
from llmsize.serving.launches.reader import Dialect, LaunchReader, words_after
from llmsize.sources.launch_files.words import Command, Word
from llmsize.units import parse_size

_PROGRAMS = (("sglang", "serve"), ("sglang.launch_server",))
_METHODS: dict[str, Method] = {
    "NEXTN": "mtp",
    "EAGLE": "eagle",
    "EAGLE3": "eagle3",
    "NGRAM": "ngram",
    "STANDALONE": "draft_model",
}
_DEFAULT_LORA_SLOTS = 8


def _arguments_of(command: Command) -> Sequence[Word] | None:
    return words_after(command, *_PROGRAMS)


def _read(reader: LaunchReader) -> None:
    for option, flag in FLAGS.items():
        reader.copy(flag.removeprefix("--"), option)
    if reader.options.get("chunked_prefill_size") == "-1":  # It then takes whole prompts.
        del reader.options["chunked_prefill_size"]
        reader.leave_unread("chunked-prefill-size")
    no_graphs = reader.switch("disable-cuda-graph", "enforce_eager")
    no_decode_graphs = reader.switch("disable-decode-cuda-graph", "enforce_eager")
    if no_graphs or no_decode_graphs:
        reader.set("enforce_eager", True)
        reader.pass_over("disable-prefill-cuda-graph")
    reading.read_formats(reader, "model-path", "mamba-ssm-dtype")
    whole = reading.read_context(reader, "json-model-override-args")
    reader.copy("context-length", "ctx")
    if "ctx" not in {*reader.options, *reader.overridden}:
        reader.set("ctx", whole)
        reader.notes.append(f"With no --context-length, SGLang takes all {whole:,} tokens.")
    _read_layout(reader)
    _read_loras(reader)
    _read_speculation(reader)
    _tell_release(reader)


def _read_layout(reader: LaunchReader) -> None:
    """Attention DP divides the GPUs of `--tp-size` among its replicas, and adds none."""
    for flag, option in (("pp-size", "pp"), ("ep-size", "ep"), ("dcp-size", "dcp")):
        reader.copy(flag, option)
    reader.pass_over("nnodes")
    replicas = reader.value("dp-size", "dp", parse_size) or 1
    attention_dp = reader.value("attn-dp-size", "servers", parse_size) or 1
    if reader.switch("enable-dp-attention", "servers"):
        replicas, attention_dp = 1, max(replicas, attention_dp)
        reader.set("servers", 1)
    if gpus := reader.value("tp-size", "tp", parse_size):
        if gpus % attention_dp:
            message = f"attention DP of {attention_dp} must divide it; change one"
            raise reader.launch.error(message, reader.sources["tp"])
        reader.set("tp", gpus // attention_dp)
        if reader.switch("enable-ep-moe", "ep"):
            reader.set("ep", gpus)
    if replicas * attention_dp > 1:
        reader.set("dp", replicas * attention_dp)
        reader.set("servers", replicas)


def _read_loras(reader: LaunchReader) -> None:
    if reader.switch("enable-lora", "max_loras") or reader.has("lora-paths"):
        reader.set("max_loras", _DEFAULT_LORA_SLOTS)
        reader.copy("max-device-loras", "max_loras")
        reader.copy("max-lora-rank", "max_lora_rank")
    if reader.has("max-lora-rank"):  # Otherwise the adapters decide it.
        reader.pass_over("lora-paths")
    reader.pass_over("max-device-loras")
    reader.pass_over("lora-target-modules", "all")


def _read_speculation(reader: LaunchReader) -> None:
    value = partial(reader.value, option="speculative")
    algorithm = value("speculative-algorithm", convert=str)
    if not (algorithm or "speculative" in reader.overridden):
        for flag in reader.launch.arguments:
            if flag.startswith("speculative-"):
                reader.pass_over(flag)
        return
    checkpoint = value("speculative-draft-model-path")
    steps = value("speculative-num-steps", convert=parse_size)
    checked = value("speculative-num-draft-tokens", convert=parse_size)
    reader.pass_over("speculative-eagle-topk")
    if not algorithm:
        return
    method, own = _METHODS.get(algorithm.upper()), reader.launch.arguments.get("model-path")
    if method == "eagle" and (not checkpoint or (own and checkpoint == own.value)):
        method = "mtp"
    reading.read_draft(reader, "speculative-algorithm", method, checkpoint)
    if "speculative" in reader.options:
        reader.set("speculative_tokens", max(1, checked - 1) if checked else steps)


def _tell_release(reader: LaunchReader) -> None:
    """Neither a line nor a log names it, but their flags may."""
    launch = reader.launch
    if launch.release or "engine" in reader.overridden:
        return
    gone = flag_table("sglang").retired
    if retired := [one.name for flag, one in launch.arguments.items() if flag in gone]:
        reader.set("engine", "sglang@0.5")
        reader.notes.append(f"{retired[0]} is gone from SGLang 1.0, so this is for 0.5.")


SGLANG = Dialect("sglang", "sglang", _arguments_of, ("model-path",), _read, read_log)
