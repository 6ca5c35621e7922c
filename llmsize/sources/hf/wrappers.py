"""Finding the language model in a config, and naming the towers that stand beside it.

One rule serves every multimodal wrapper: the decoder is the first section under `DECODER_KEYS`,
and its own `model_type` says how to read it. A `Wrapper` record adds only what that leaves open.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from llmsize.request import parse_flag
from llmsize.sources.hf.config import Config, merged_aliases
from llmsize.sources.hf.encoders import has_encoder
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.heads import is_draft
from llmsize.sources.hf.registry import EVERY_ALIAS, FAMILIES, RECORDS, WRAPPERS, parse_model_type
from llmsize.sources.hf.unknown_types import unknown_type
from llmsize.sources.presets import bare

DECODER_KEYS = ("text_config", "llm_config", "language_config", "thinker_config")

# What a key of the wrapper declares, by its name.
_PART = "(config|cfg|tower|encoder)"
_TOWERS = {
    "vision": rf"(.+_)?(vision|visual|vit|image_encoder)(_.+)?_{_PART}|visual|img_processor",
    "audio": rf"(.+_)?(audio|sound|speech|acoustic)(_.+)?_{_PART}|audio|encoder_config",
    "speech output": r"(talker|token2wav|code2wav|tts)_config",
}
_TYING = "tie_word_embeddings"


class Located(NamedTuple):
    """The language model's place in a config."""

    text: Config
    text_type: str
    around: tuple[Config, ...]
    """The sections that hold it, outermost first. A flat config has none."""
    wrapper: Wrapper | None
    """The record of the nearest of those, or of a flat config's type."""

    @property
    def root(self) -> Config:
        return self.around[0] if self.around else self.text

    @property
    def outer(self) -> Config:
        return self.around[-1] if self.around else self.text

    @property
    def family(self) -> Family:
        return FAMILIES[self.text_type]


def locate_decoder(root: Config, as_type: str | None) -> Located:
    """Gives the decoder's section its family's defaults and names."""
    model_type = parse_flag("as", parse_model_type, as_type) if as_type else root.text("model_type")
    if not model_type:
        raise unknown_type(root, None)
    if model_type not in RECORDS and (has_encoder(root.data) or is_draft(root.data)):
        raise unknown_type(root, model_type)
    located = _located(root, model_type, (), is_forced=bool(as_type))
    text, family = located.text, located.family
    text.defaults = {**text.defaults, **family.defaults}
    text.knows_defaults = not family.remote_code
    # A type that we don't know may have any family's names for its keys.
    text.aliases = EVERY_ALIAS if as_type else merged_aliases(family.aliases)
    return located


def _located(
    config: Config, model_type: str, around: tuple[Config, ...], *, is_forced: bool
) -> Located:
    wrapper, usual_type = WRAPPERS.get(model_type), usual_text_type(model_type)
    if wrapper:
        config.defaults = wrapper.defaults
    config.has("text_config")  # So that a misspelling of it is noticed.
    key = next((key for key in DECODER_KEYS if config.data.get(key)), None)
    if not key:
        if not usual_type:
            raise unknown_type(config, model_type)
        if model_type not in FAMILIES and not config.has("hidden_size"):
            raise config.error("text_config", "is missing; give the model's whole config")
        return Located(config, usual_type, around, wrapper)

    section, around = config.section(key), (*around, config)
    stated = None if model_type in FAMILIES else section.text("model_type")
    if any(section.data.get(key) for key in DECODER_KEYS):
        inner_type = stated or (model_type if is_forced else f"{model_type}_thinker")
        return _located(section, inner_type, around, is_forced=is_forced)
    if stated in FAMILIES:
        return Located(section, str(stated), around, wrapper)
    means_usual = not stated or bare(stated) in (bare(model_type), bare(usual_type or ""))
    if usual_type and (means_usual or is_forced):
        return Located(section, usual_type, around, wrapper)
    raise unknown_type(section, stated) if stated else unknown_type(config, model_type, section)


def usual_text_type(model_type: str) -> str | None:
    """transformers names a wrapper's own language model after it, with `_text` added."""
    if wrapper := WRAPPERS.get(model_type):
        return wrapper.text.types[0]
    return next((name for name in (model_type, f"{model_type}_text") if name in FAMILIES), None)


def is_tied(located: Located) -> bool:
    """What the file states comes before either default."""
    text, outer, wrapper = located.text, located.outer, located.wrapper
    if not wrapper and text.path[-1:] == ("text_config",):
        # transformers 5 saves the setting on the wrapper, and 4 saved it on the language model.
        stating = [config for config in (outer, text) if config.has(_TYING)] or [text]
        return any(config.flag(_TYING) for config in stating)
    order = (text, outer) if not wrapper or wrapper.text_decides_tying else (outer, text)
    return next((config for config in order if config.has(_TYING)), order[0]).flag(_TYING)


class Towers(NamedTuple):
    vision_parameters: int
    omitted: tuple[str, ...]
    notes: tuple[str, ...]


def towers_of(located: Located) -> Towers:
    outer, wrapper = located.outer, located.wrapper
    declared = [name for config in (*located.around, outer) for name in _declared(config.data)]
    parameters, notes = 0, []
    if wrapper and wrapper.tower and outer.states("vision_config") and outer.raw("vision_config"):
        vision = outer.section("vision_config", wrapper.defaults.get("vision_config"))
        parameters = wrapper.tower(outer, vision, located.text.hidden_size)
    elif wrapper and wrapper.tower and located.around and not outer.has("vision_config"):
        declared.append("vision")  # The class has a tower, and the file does not say which.
        if wrapper.usual_vision_config:
            vision = Config({}, wrapper.usual_vision_config)
            parameters = wrapper.tower(outer, vision, located.text.hidden_size)
            notes.append(f"With no vision_config, its tower is {wrapper.types[0]}'s usual one.")
    omitted = [name for name in dict.fromkeys(declared) if not (name == "vision" and parameters)]
    return Towers(parameters, tuple(sorted(omitted)), tuple(notes))


def _declared(data: Mapping[str, Any]) -> Iterator[str]:
    for key, value in data.items():
        if value and isinstance(value, Mapping | str):
            yield from (name for name, keys in _TOWERS.items() if re.fullmatch(keys, str(key)))
