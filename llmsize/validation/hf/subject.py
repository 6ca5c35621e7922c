"""The config that transformers is given for a model, whatever the model was read from."""

from dataclasses import replace
from typing import NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.sources.hf.exporter import export_config
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.rope import Rope


class Subject(NamedTuple):
    model: Model
    """Its origin has the config."""
    notes: tuple[str, ...] = ()
    has_own_rope: bool = True


def subject_of(model: Model) -> Subject:
    if model.origin.config is not None:
        return Subject(model)
    # RoPE changes no count, so a spec that only its RoPE keeps from every type can still be built.
    for candidate in (model, model.with_parts(_with_plain_rope)):
        if config := export_config(candidate):
            notes = [
                f"It is written as a {config['model_type']} config, which reads back the same."
            ]
            if candidate is not model:
                notes.append("No type has this spec's RoPE, so a plain one stands in, unchecked.")
            if model.settings.extras:
                notes.append("That config is the language model's alone, without its extras.")
            written = replace(candidate, origin=replace(model.origin, config=config))
            return Subject(written.with_settings(extras=None), tuple(notes), candidate is model)
    advice = "use --against reference"
    if model.origin.checkpoint or model.source:
        advice += ", or give its config.json or Hub id without --set"
    raise LlmsizeError(
        f"no transformers type that llmsize writes has this architecture; {advice}",
        model.origin.label,
    )


def _with_plain_rope(part: AnyPart) -> AnyPart:
    return part.replace(rope=Rope(base=10_000)) if isinstance(part, AnyAttention) else part
