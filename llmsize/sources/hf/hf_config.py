"""From a model to a Hugging Face config. Each family tries, and reading it back is the proof."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from llmsize.dtypes import TORCH_DTYPE_NAMES
from llmsize.errors import LlmsizeError, Problem, dotted, quoted
from llmsize.sources.hf.differences import FieldDifference, differences
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.importer import import_config
from llmsize.sources.hf.registry import ARCHETYPES, FAMILIES
from llmsize.sources.hf.writers import Keys, MissingPartError
from llmsize.specs.attention import Attention
from llmsize.specs.model import PART_TYPES, Model
from llmsize.specs.origin import Origin

_MOST_FIELDS_NAMED = 4
# Written for every family, and left out of a config where they would say nothing.
_IDLE_WHEN_FALSE = ("attention_bias", "mlp_bias")


class _Attempt(NamedTuple):
    config: Keys
    differences: list[FieldDifference]

    @property
    def in_the_way(self) -> list[FieldDifference]:
        """How a checkpoint stacks its matrices changes no figure."""
        return [one for one in self.differences if one.field[-1] != "fused"]

    @property
    def distance(self) -> tuple[int, int, int]:
        """A part of another kind is further off than any number of settings."""
        other_parts = sum(one.field[-1] in PART_TYPES for one in self.differences)
        return other_parts, len(self.in_the_way), len(self.differences)


def hf_config(model: Model) -> dict[str, Any]:
    """A config.json that transformers 5 builds this language model from, as a mapping.

    It leaves out quantization, towers and MTP layers. Where no type can express the model, the
    error names the field that is in the way.
    """
    attempts = []
    for attempt in _attempts(model):
        if not attempt.differences:
            return attempt.config
        attempts.append(attempt)
    nearest = min(attempts, key=lambda attempt: attempt.distance, default=None)
    if nearest and not nearest.in_the_way:
        return nearest.config
    raise LlmsizeError(_refusal(model, nearest), model.origin.label)


def left_out(model: Model) -> Iterator[str]:
    """What the model has, and its config will not."""
    settings = model.settings
    if settings.quantization or model.origin.file_bytes:
        yield "quantization"
    if settings.extras and settings.extras.vision:
        yield "vision"
    if settings.extras and settings.extras.mtp_layers:
        yield "mtp"
    yield from settings.omitted


def _attempts(model: Model) -> Iterator[_Attempt]:
    """A model that came from a config keeps its type, if that can still express it."""
    own_type = str((model.origin.config or {}).get("model_type"))
    for name in dict.fromkeys((own_type, *ARCHETYPES, *FAMILIES)):
        family = FAMILIES.get(name)
        if not (family and family.writer):
            continue
        try:
            config = _written(model, family, family.writer)
            found = differences(model, _read_back(config, model))
        except (MissingPartError, LlmsizeError):
            continue
        yield _Attempt(config, [*found, *_refused_by_class(model, family.writer)])


def _written(model: Model, family: Family, writer: Writer) -> Keys:
    model_type = family.types[0]
    keys: Keys = {
        "architectures": [writer.lm_class if model.settings.logits else _bare(writer, model_type)],
        "model_type": model_type,
        "vocab_size": model.vocab_size,
        "hidden_size": model.hidden_size,
        "num_hidden_layers": model.layers,
        "tie_word_embeddings": model.tie_embeddings,
        "dtype": TORCH_DTYPE_NAMES[model.dtype],
        "pad_token_id": None,  # A type's default may lie past this vocabulary.
    }
    if model.context:
        keys["max_position_embeddings"] = model.context
    keys |= writer.keys(model)
    return {
        family.aliases.get(key, (key,))[0]: value
        for key, value in keys.items()
        if value or key not in _IDLE_WHEN_FALSE or family.defaults.get(key)
    }


def _bare(writer: Writer, model_type: str) -> str:
    """The class with no head."""
    stem = writer.lm_class.removesuffix("ForCausalLM").removesuffix("LMHeadModel")
    return f"{stem}TextModel" if model_type.endswith("_text") else f"{stem}Model"


def _read_back(config: Mapping[str, Any], original: Model) -> Model:
    model = import_config(config, original.name, Origin(), None)
    # A config cannot say that there is no limit, so it has its type's default.
    return model if original.context else model.with_settings(context=None)


def _refused_by_class(model: Model, writer: Writer) -> Iterator[FieldDifference]:
    heads = {part.heads for _, part in model.parts() if isinstance(part, Attention)}
    for count in heads if writer.needs_whole_heads else ():
        if model.hidden_size % count:
            yield FieldDifference(
                ("attention", "heads"), count, f"a divisor of {model.hidden_size}"
            )


def _refusal(model: Model, nearest: _Attempt | None) -> Problem:
    opening = "no Hugging Face type that llmsize writes"
    first = nearest.in_the_way[0] if nearest else None
    if not (nearest and first) or nearest.distance[0]:
        fields = (one.field for one in nearest.in_the_way) if nearest else ()
        part = next((one for one in fields if one[-1] in PART_TYPES), None)
        field = part or (next(model.parts())[1].key,)
        message = f"{opening} has this part in these layers; change it, or keep the model as a spec"
        return Problem("unsupported", message, field)
    model_type = nearest.config["model_type"]
    message = (
        f"is {_as_wanted(first.wanted)}, and {opening} has that with the rest of this model. "
        f"The nearest, {model_type}, has {_as_found(first.found)}"
    )
    if others := [dotted(one.field) for one in nearest.in_the_way[1:_MOST_FIELDS_NAMED]]:
        message += f", and differs in {', '.join(others)} too"
    return Problem(
        "unsupported", f"{message}; change it with --set, or keep it as a spec", first.field
    )


def _as_wanted(value: object) -> str:
    """To follow "is". A list or a section is too long to show."""
    if isinstance(value, dict | list):
        return "set" if value else "not set"
    return _shown(value)


def _as_found(value: object) -> str:
    """To follow "has"."""
    if isinstance(value, dict | list):
        return "its own" if value else "none"
    return _shown(value)


def _shown(value: object) -> str:
    return value if isinstance(value, str) else quoted(value)
