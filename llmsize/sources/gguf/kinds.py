"""GGUF files that hold no language model that llmsize reads, told by what they are."""

from llmsize.errors import LlmsizeError, Problem, quoted
from llmsize.sources.gguf.header import Header
from llmsize.sources.hf.registry import GGUF_FORMS

_PROJECTOR = "is a vision or audio projector; give the language model's file, which is beside it"
_NOT_MODELS = {
    "mmproj": _PROJECTOR,
    "projector": _PROJECTOR,
    "clip": _PROJECTOR,
    "adapter": "is a LoRA adapter; give the file of the model that it adapts",
    "controlvector": "is a control vector; give the file of the model that it steers",
    "imatrix": "is an importance matrix, used in quantizing; give the model's own file",
}
_ENCODERS = ("bert", "t5", "-embed")


def architecture_of(header: Header) -> str:
    name = header.metadata.get("general.architecture")
    for kind in (header.metadata.get("general.type"), name):
        if isinstance(kind, str) and kind in _NOT_MODELS:
            raise LlmsizeError(Problem("unsupported", _NOT_MODELS[kind]))
    is_causal = header.metadata.get(f"{name}.attention.causal") is not False
    if not isinstance(name, str):
        message = "is missing; give a model's file, or the first of its shards"
    elif not is_causal or any(mark in name for mark in _ENCODERS):
        message = f"this {quoted(name)} model is or has an encoder, and llmsize sizes decoders"
    elif name not in GGUF_FORMS:
        message = f"{quoted(name)} is not read from GGUF; give the original model's config.json"
    else:
        return name
    raise LlmsizeError(Problem("unsupported", message, ("general.architecture",)))
