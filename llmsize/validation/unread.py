"""The config behind a model that llmsize refused, where transformers may still build it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.sources import ollama
from llmsize.sources.documents import read_document
from llmsize.sources.gguf.on_disk import has_magic
from llmsize.sources.hf.encoders import has_encoder
from llmsize.sources.hub_ids import parse_gguf_id, parse_hub_id


def config_behind(error: LlmsizeError) -> Mapping[str, Any] | None:
    """None unless the refusal was of a decoder's config for something that is not supported."""
    source = error.source
    is_unsupported = error.problem.kind == "unsupported" and error.problem.field
    if not (source and is_unsupported) or _is_a_gguf(source):
        return None
    path: Path | None = Path(source).expanduser()
    if source == "stdin" or (path and path.exists() and not path.is_file()):
        message = "to measure a config that llmsize cannot read, save it and give the file"
        raise LlmsizeError(message, source)
    if not (path and path.is_file()) and (hub_id := parse_hub_id(source)):
        from llmsize.sources.hub import Repository

        path = Repository(hub_id).find("config.json")
    config = read_document(path).data if path else {}
    return config if config and not has_encoder(config) else None


def _is_a_gguf(source: str) -> bool:
    if source.lower().startswith(ollama.PREFIX) or parse_gguf_id(source):
        return True
    path = Path(source).expanduser()
    return source.lower().endswith(".gguf") or (path.is_file() and has_magic(path))
