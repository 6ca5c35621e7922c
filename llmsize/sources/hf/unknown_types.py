"""Refusing a `model_type` that has no record: what it is, or which known type it is nearest to."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from llmsize.errors import LlmsizeError, quoted
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.encoders import has_encoder
from llmsize.sources.hf.heads import is_draft
from llmsize.sources.hf.registry import ARCHETYPES, EVERY_ALIAS, FAMILIES
from llmsize.sources.hf.shaping_keys import shaping_key, unread_shaping_keys, usual_keys

# With fewer of a type's keys than this, a config is like no decoder's.
_FEWEST_SHARED_KEYS = 3
_MOST_KEYS_NAMED = 3
_MOST_TYPES_TRIED = 12


def unknown_type(
    config: Config, model_type: str | None, decoder: Config | None = None
) -> LlmsizeError:
    """`decoder` is the section with the sizes, where that is not `config` itself."""
    if is_draft(config.data):
        message = "this is a draft head for speculative decoding, not a model; give its target"
    elif has_encoder(config.data):
        message = f"{model_type} has an encoder and is not a decoder-only model; give one that is"
    elif not model_type:
        advice = _nearest_advice(config.data) or "add it, or name the type with --as"
        return config.error("model_type", f"is missing; {advice}")
    else:
        advice = (
            _nearest_advice((decoder or config).data) or "if it is like one, name that with --as"
        )
        message = (
            f"{quoted(model_type)} is not a known model type; {advice}, or measure it with "
            "`llmsize validate --against transformers`"
        )
    return config.error("model_type", message, "unsupported")


def _nearest_advice(data: Mapping[str, Any]) -> str | None:
    model_type = str(data.get("model_type")).lower()
    readings = {name: _reading(data, name) for name in _shortlist(data, model_type)}

    def merit(name: str) -> tuple[int, int, int]:
        shared, unread, lacking = readings[name]
        kinship = len(name) if model_type.startswith(name) else 0
        archetype = len(ARCHETYPES) - ARCHETYPES.index(name) if name in ARCHETYPES else 0
        mismatches = len(unread) + lacking if shared else len(data)
        return -mismatches, kinship, archetype

    nearest = max(readings, key=merit)
    shared, unread, _ = readings[nearest]
    if shared < _FEWEST_SHARED_KEYS:
        return None
    apart = f", but for {', '.join(unread[:_MOST_KEYS_NAMED])}" if unread else ""
    return f"its keys are nearest to {nearest}'s{apart}. If it is built alike, add --as {nearest}"


def _shortlist(data: Mapping[str, Any], model_type: str) -> list[str]:
    """To read a config as every type is slow, so only the likely ones are tried."""
    stated = {shaping_key(name) for name, value in data.items() if value}

    def likeness(name: str) -> tuple[int, int]:
        usual = usual_keys(name)
        return len(stated & usual), -len(usual)

    alike = sorted(FAMILIES, key=likeness, reverse=True)[:_MOST_TYPES_TRIED]
    tried = {*ARCHETYPES, *alike}
    return [name for name in FAMILIES if name in tried or model_type.startswith(name)]


def _reading(data: Mapping[str, Any], model_type: str) -> tuple[int, list[str], int]:
    """The keys that the type reads, those that it would miss, and the sizes it would assume."""
    family = FAMILIES[model_type]
    config = Config(data, family.defaults, aliases=EVERY_ALIAS)
    with suppress(LlmsizeError, ValidationError):
        layers = family.read(config).layers
        shared = sum(config.spelling(key) in data for key in config.asked)
        unread = [str(field[-1]) for field in unread_shaping_keys(config, family, layers)]
        return shared, unread, len(config.defaulted_sizes)
    return 0, [], 0
