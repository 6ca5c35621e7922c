"""Reading a `llama-server` line, with the defaults of common/arg.cpp, and Ollama's variables."""

import re
from collections.abc import Sequence
from functools import partial

from llmsize.dtypes import CACHE_DTYPE_BITS, canonical_dtype
from llmsize.serving.launches.reader import Dialect, LaunchReader, is_image_default, words_after
from llmsize.sources.launch_files.words import Command, Word
from llmsize.storage.gguf_rules import MIXES
from llmsize.units import ceil_div, parse_size

# `--fit` shortens the context no further than this, and Ollama starts with as much.
_SHORT_CONTEXT = 4096
# `--fit` leaves the layers alone where one of these is given.
_PLACED_BY_HAND = frozenset({"n_cpu_moe", "cpu_moe", "tensor_split"})
_ALL_EXPERTS_ON_CPU = re.compile(r"(?:\\?\.?ffn_\.\*_)?exps\\?\.?=CPU")


def _server_arguments(command: Command) -> Sequence[Word] | None:
    if (words := words_after(command, ("llama-server",))) is not None:
        return words
    is_server_image = "server" in command.image and is_image_default(command, "llama.cpp")
    return command.words if is_server_image else None


def _read_server(reader: LaunchReader) -> None:
    _read_mix(reader)
    _read_context(reader)
    _read_cache_types(reader)
    if not reader.machine or reader.machine.gpus:
        _read_placement(reader)
    else:
        for flag in ("device", "n-gpu-layers", "n-cpu-moe", "cpu-moe", "tensor-split"):
            reader.pass_over(flag)
    reader.copy("ubatch-size", "ubatch_size")
    reader.pass_over("flash-attn", True, "on", "auto", "1", "true", "enabled")
    for flag in ("batch-size", "no-mmproj", "hf-file", "fit", "no-kv-unified"):
        reader.pass_over(flag)


def _read_mix(reader: LaunchReader) -> None:
    """For a MODEL that is no GGUF, the file's name says which mix to size."""
    if reader.model.origin.file_bytes or "quant" in reader.overridden:
        return
    flags = ("hf-file", "hf-repo", "model")
    names = [str(argument.value) for argument in map(reader.peek, flags) if argument]
    text = " ".join(names)[-400:].upper()
    named = [mix for mix in MIXES if re.search(rf"(?<![A-Z0-9]){mix}(?![A-Z0-9_])", text)]
    if not named:
        message = "its GGUF's mix is not known; give --quant, or the file as MODEL"
        raise reader.launch.error(message, kind="unsupported")
    reader.set("quant", max(named, key=len))


def _read_context(reader: LaunchReader) -> None:
    """The slots divide `--ctx-size` among them, unless they share one pool."""
    needed_for = "batch" if "ctx" in reader.overridden else "ctx"
    slots = reader.value("parallel", needed_for, partial(parse_size, minimum=-1))
    cells = reader.value("ctx-size", "ctx", partial(parse_size, minimum=0))
    if not cells and "ctx" not in reader.overridden:
        cells = reader.model.context or _SHORT_CONTEXT
        if _fits_itself(reader):
            reader.least_ctx = _SHORT_CONTEXT
            reader.notes.append(
                "With no --ctx-size, llama.cpp takes the longest context that fits."
            )
    if not slots or slots < 1 or reader.switch("kv-unified", "batch"):
        slots = 1
        reader.notes.append("The slots share one pool, which is sized as one sequence.")
    reader.set("batch", slots)
    if cells:
        reader.set("ctx", ceil_div(cells, slots))


def _read_cache_types(reader: LaunchReader) -> None:
    flags = ("cache-type-k", "cache-type-v")
    types = {flag: reader.value(flag, "kv_dtype", canonical_dtype) or "fp16" for flag in flags}
    known = [name if name in CACHE_DTYPE_BITS else "fp16" for name in types.values()]
    widest = max(known, key=lambda name: CACHE_DTYPE_BITS[name])
    reader.set("kv_dtype", widest)
    for flag, name in types.items():
        if name != widest:
            reader.leave_unread(flag)


def _read_placement(reader: LaunchReader) -> None:
    for flag in ("n-cpu-moe", "cpu-moe", "no-kv-offload", "tensor-split"):
        reader.copy(flag, flag.replace("-", "_"))
    if reader.switch("kv-offload", "no_kv_offload") is False:
        reader.set("no_kv_offload", True)
    if pattern := reader.value("override-tensor", "cpu_moe", str):
        if _ALL_EXPERTS_ON_CPU.fullmatch(pattern):
            reader.set("cpu_moe", True)
        else:
            reader.leave_unread("override-tensor")
    layers = reader.value("n-gpu-layers", "n_gpu_layers", str)
    if reader.value("device", "n_gpu_layers") == "none":
        layers = "0"
    else:
        reader.leave_unread("device")
    is_placed = reader.has("override-tensor") or reader.options.keys() & _PLACED_BY_HAND
    if layers not in (None, "auto"):
        reader.set("n_gpu_layers", layers)
    elif _fits_itself(reader) and not is_placed:
        reader.assume("offload", "auto")
    reader.pass_over("split-mode", "layer")
    split = reader.options.get("tensor_split")
    if split and reader.machine and len(reader.machine.gpus) == 1:
        reader.set("pp", len(re.split("[,/]", str(split))))


def _fits_itself(reader: LaunchReader) -> bool:
    fit = reader.peek("fit")
    return not fit or str(fit.value).lower() not in ("off", "0", "false")


def _read_ollama(reader: LaunchReader) -> None:
    reader.set("ctx", _SHORT_CONTEXT)
    for flag, option in (("ctx-size", "ctx"), ("parallel", "batch"), ("cache-type", "kv_dtype")):
        reader.copy(flag, option)
    if not reader.machine or reader.machine.gpus:
        reader.assume("offload", "auto")


def _ollama_arguments(command: Command) -> Sequence[Word] | None:
    return words_after(command, ("ollama", "serve"))


LLAMA_SERVER = Dialect(
    "llama_cpp", "llama.cpp", _server_arguments, ("model", "hf-repo"), _read_server
)
OLLAMA = Dialect("ollama", "llama.cpp", _ollama_arguments, (), _read_ollama)
