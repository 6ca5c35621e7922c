"""Reading a `vllm serve` line, with the defaults of engine/arg_utils.py."""

import re
from collections.abc import Sequence

from llmsize.errors import quoted
from llmsize.serving.engines.gpu_server import reading
from llmsize.serving.engines.gpu_server.releases import Version, parse_version
from llmsize.serving.engines.speculation import Method
from llmsize.serving.engines.vllm.constants import vllm_constants
from llmsize.serving.engines.vllm.log import read_log
from llmsize.serving.launches.flags import as_mapping
from llmsize.serving.launches.reader import Dialect, LaunchReader, is_image_default, words_after
from llmsize.sources.launch_files.words import Command, Word
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model
from llmsize.specs.recurrent import AnyRecurrent

_PROGRAMS = (("vllm", "serve"), ("vllm.entrypoints.openai.api_server",))
_COPIED = {
    "tensor-parallel-size": "tp",
    "pipeline-parallel-size": "pp",
    "data-parallel-size": "dp",
    "decode-context-parallel-size": "dcp",
    "enable-expert-parallel": "enable_expert_parallel",
    "gpu-memory-utilization": "gpu_memory_utilization",
    "max-num-seqs": "max_num_seqs",
    "enforce-eager": "enforce_eager",
    "language-model-only": "language_model_only",
}
_FITTED_LENGTH = -1
_SUFFIX_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}


def _arguments_of(command: Command) -> Sequence[Word] | None:
    if (words := words_after(command, *_PROGRAMS)) is not None:
        return words
    return command.words if is_image_default(command, "vllm-openai") else None


def _read(reader: LaunchReader) -> None:
    for flag, option in _COPIED.items():
        reader.copy(flag, option)
    reader.copy("max-num-batched-tokens", "max_num_batched_tokens", _whole_number)
    reader.copy("kv-cache-memory-bytes", "kv_cache_memory", _whole_number)
    if (caches_prefixes := reader.switch("enable-prefix-caching", "no_prefix_caching")) is not None:
        reader.set("enable_prefix_caching" if caches_prefixes else "no_prefix_caching", True)
    reading.read_formats(reader, "model", "mamba-ssm-cache-dtype")
    _read_length(reader)
    _read_loras(reader)
    _read_speculation(reader)
    _read_media_limits(reader)
    _default_sequences(reader)
    for flag in ("nnodes", "data-parallel-size-local"):
        reader.pass_over(flag)
    for flag in ("enable-chunked-prefill", "async-scheduling"):
        reader.pass_over(flag, True)
    for flag in ("task", "runner", "model-impl"):
        reader.pass_over(flag, "auto", "generate", "vllm")
    if reader.machine and reader.machine.is_unified and not reader.has("gpu-memory-utilization"):
        # We would print a lower one there.
        utilization = vllm_constants().release(_version(reader)).utilization
        reader.assume("gpu_memory_utilization", utilization)


def _default_sequences(reader: LaunchReader) -> None:
    """For a recurrent model we would print a lower one, so vLLM's own is made explicit."""
    gpus = reader.machine.gpus if reader.machine else ()
    if gpus and reader.model.has_part(AnyRecurrent) and not reader.has("max-num-seqs"):
        sequences = vllm_constants().scheduler_defaults(gpus[0], _version(reader)).sequences
        tokens = reader.options.get("max_num_batched_tokens")
        if isinstance(tokens, int):
            sequences = min(sequences, tokens)
        reader.assume("max_num_seqs", sequences)


def _version(reader: LaunchReader) -> Version:
    _, _, release = str(reader.options.get("engine", "")).partition("@")
    return parse_version(release) if release else vllm_constants().latest


def _whole_number(value: object) -> int:
    """As in `human_readable_int` (utils/argparse_utils.py): 1k is 1,000, and 1K is 1,024."""
    if not (match := re.fullmatch(r"(-?\d{1,18}(?:\.\d{1,9})?)([kmgtKMGT]?)", str(value).strip())):
        raise ValueError(f"expected a number such as 32768 or 32K, not {quoted(value)}")
    number, suffix = float(match[1]), match[2]
    if not suffix:
        return int(number)
    base = 1024 if suffix.isupper() else 1000
    return int(number * base ** _SUFFIX_POWERS[suffix.lower()])


def _read_length(reader: LaunchReader) -> None:
    is_older = _version(reader) < vllm_constants().latest
    whole = reading.read_context(reader, "hf-overrides", factor_sets_limit=is_older)
    length = reader.value(
        "max-model-len",
        "ctx",
        lambda text: _FITTED_LENGTH if text == "auto" else _whole_number(text),
    )
    if length is None and "ctx" not in reader.overridden:
        length = _short_context(reader.model) or whole
        reader.notes.append(f"With no --max-model-len, vLLM takes all {length:,} tokens.")
    elif length == _FITTED_LENGTH:
        length, reader.least_ctx = whole, 1
        reader.notes.append("The line has vLLM take the longest context that fits.")
    reader.set("ctx", length)
    chunking = reader.peek("enable-chunked-prefill")
    step_tokens = reader.options.get("max_num_batched_tokens")
    is_short = isinstance(step_tokens, int) and length and step_tokens < length
    if chunking and chunking.value is False and is_short:  # config/scheduler.py
        reader.obstacles.append(
            f"with {chunking.name}, --max-num-batched-tokens must hold the whole context; raise it"
        )


def _short_context(model: Model) -> int | None:
    """With LongRoPE, the default is the context before scaling (config/model.py)."""
    ropes = (part.rope for _, part in model.parts() if isinstance(part, AnyAttention))
    scalings = (rope.scaling for rope in ropes if rope and rope.scaling)
    return next((one.original_context for one in scalings if one.type == "longrope"), None)


def _read_loras(reader: LaunchReader) -> None:
    if reader.switch("enable-lora", "max_loras"):
        reader.set("max_loras", reader.value("max-loras", "max_loras", str) or 1)
    has_slots = "max_loras" in reader.options or "max_loras" in reader.overridden
    if has_slots and reader.has("enable-lora"):
        reader.copy("max-lora-rank", "max_lora_rank")
    for flag in ("max-loras", "max-lora-rank"):
        reader.pass_over(flag)


def _read_speculation(reader: LaunchReader) -> None:
    config = dict(reader.mapping("speculative-config", "speculative"))
    short_flags = {"method": "spec-method", "model": "spec-model"}
    for key, flag in {**short_flags, "num_speculative_tokens": "spec-tokens"}.items():
        if (value := reader.value(flag, "speculative")) is not None:
            config[key] = value
    if not config:
        return
    flag = next(filter(reader.has, ("speculative-config", *short_flags.values(), "spec-tokens")))
    checkpoint = config.get("model")
    reading.read_draft(reader, flag, _method(config.get("method"), checkpoint), checkpoint)
    if "speculative" in reader.options:
        reader.set("speculative_tokens", config.get("num_speculative_tokens"))
        reader.sources["speculative_tokens"] = reader.sources["speculative"]


def _method(named: object, checkpoint: object) -> Method | None:
    """Where none is named, vLLM goes by the checkpoint's name (config/speculative.py)."""
    name = str(named or checkpoint or "mtp").lower()
    if name.endswith("mtp"):
        return "mtp"
    if name.startswith(("ngram", "[ngram]")) or name == "suffix":
        return "ngram"
    if "eagle" in name:
        return "eagle3" if "eagle3" in name else "eagle"
    return "draft_model" if name == "draft_model" or not named else None


def _read_media_limits(reader: LaunchReader) -> None:
    """With a limit of 0 for every kind, the encoder is not loaded."""
    flag, settings = "limit-mm-per-prompt", reader.model.settings
    has_encoder = (settings.extras and settings.extras.vision) or "vision" in settings.omitted
    if not has_encoder or reader.has("language-model-only"):
        reader.pass_over(flag)
        return
    limits = as_mapping(reader.value(flag, "language_model_only")) or {}
    if "image" in limits and all(str(limit) == "0" for limit in limits.values()):
        reader.set("language_model_only", True)
    else:
        reader.leave_unread(flag)


VLLM = Dialect("vllm", "vllm", _arguments_of, ("model",), _read, read_log)
