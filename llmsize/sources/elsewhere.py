"""A model whose name is no file or preset: one on the Hub, or in Ollama's store."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from llmsize.errors import LlmsizeError, unreadable
from llmsize.sources.documents import read_document
from llmsize.sources.hub_ids import GgufId, HubId, is_hub_address, parse_gguf_id, parse_hub_id
from llmsize.sources.ollama import PREFIX, read_ollama
from llmsize.sources.presets import preset_advice, preset_of
from llmsize.sources.recognize import (
    MODEL_FILES,
    NO_SUCH_FILE,
    from_document,
    from_preset,
    refuse_as,
)
from llmsize.sources.sidecar import Sidecar
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin

if TYPE_CHECKING:
    from llmsize.sources.hub import Repository

_FILE_SUFFIXES = (".json", ".yaml", ".yml", ".gguf", ".safetensors")
_OLLAMA_STYLE = re.compile(r"[\w.-]{1,80}:[\w.-]{1,80}")


def read_elsewhere(label: str, as_type: str | None) -> Model:
    if label.lower().startswith(PREFIX):
        refuse_as(as_type, "a GGUF file")
        return read_ollama(label)
    if label.lower().endswith(_FILE_SUFFIXES) and not is_hub_address(label):
        raise unreadable(NO_SUCH_FILE)
    if gguf_id := parse_gguf_id(label):
        from llmsize.sources.hub import Repository

        return _from_gguf(Repository(gguf_id.hub_id), gguf_id, label, as_type)
    if hub_id := parse_hub_id(label):
        return _from_hub(hub_id, as_type)
    if is_hub_address(label):
        raise unreadable("is not the address of a model's repository; give it as org/name")
    if _OLLAMA_STYLE.fullmatch(label):
        advice = f"for Ollama's copy, give {PREFIX}{label}"
    else:
        advice = preset_advice(label, "`llmsize presets` lists those built in")
    raise unreadable(f"is not a file, a preset or a Hub id (org/name); {advice}")


def _from_hub(hub_id: HubId, as_type: str | None) -> Model:
    from llmsize.sources.hub import Repository

    repository, label = Repository(hub_id), str(hub_id)
    try:
        path = next(filter(None, map(repository.find, MODEL_FILES)), None)
    except LlmsizeError as error:
        preset = preset_of(hub_id.repository) if hub_id.revision in (None, "main") else None
        if preset and not as_type:
            reason = error.problem.message.partition(";")[0]
            notice = f"{label}: {reason}; its preset, {preset.stem}, is used instead"
            return from_preset(preset, Origin(preset.stem, notices=(notice,)), as_type)
        with suppress(LlmsizeError):  # It may be a repository of GGUF files, read before.
            return _from_gguf(repository, GgufId(hub_id), label, as_type)
        raise
    if not path:
        return _without_config(repository, as_type)
    origin = Origin(label, checkpoint=label, shipped_format=Sidecar(repository.find))
    if "gguf" in hub_id.repository.lower():
        notice = f"{label}: is read from its config.json; for a GGUF file, add a tag, as in :Q4_K_M"
        origin = replace(origin, notices=(notice,))
    return from_document(read_document(path), label, origin, as_type)


def _without_config(repository: "Repository", as_type: str | None) -> Model:
    try:
        return _from_gguf(repository, GgufId(repository.hub_id), str(repository.hub_id), as_type)
    except LlmsizeError as error:
        if error.problem.field:
            raise
        raise unreadable(f"has no config.json, and {error.problem.message}") from None


def _from_gguf(repository: "Repository", wanted: GgufId, label: str, as_type: str | None) -> Model:
    from llmsize.sources.gguf.on_hub import read_hub_gguf

    refuse_as(as_type, "a GGUF file")
    return read_hub_gguf(repository, wanted, label)
