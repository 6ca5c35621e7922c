"""The config that transformers is given for a model, whatever the model was read from."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from llmsize.errors import LlmsizeError, Problem
from llmsize.sources.hf.hf_config import hf_config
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
    try:
        return _written(model, has_own_rope=True)
    except LlmsizeError as error:
        refusal = error.problem
    # RoPE changes no count, so a spec that only its RoPE keeps from every type can still be built.
    with suppress(LlmsizeError):
        return _written(model.with_parts(_with_plain_rope), has_own_rope=False)
    advice = "use --against reference"
    if model.origin.checkpoint or model.source:
        advice += ", or give its config.json or Hub id without --set"
    reason = refusal.message.rpartition(";")[0]
    raise LlmsizeError(
        Problem("bad-value", f"{reason}; {advice}", refusal.field), model.origin.label
    )


def _written(model: Model, *, has_own_rope: bool) -> Subject:
    config = hf_config(model)
    notes = [f"It is written as a {config['model_type']} config, which reads back the same."]
    if not has_own_rope:
        notes.append("No type has this spec's RoPE, so a plain one stands in, unchecked.")
    if model.settings.extras:
        notes.append("That config is the language model's alone, without its extras.")
    written = replace(model, origin=replace(model.origin, config=config))
    return Subject(written.with_settings(extras=None), tuple(notes), has_own_rope)


def _with_plain_rope(part: AnyPart) -> AnyPart:
    return part.replace(rope=Rope(base=10_000)) if isinstance(part, AnyAttention) else part
