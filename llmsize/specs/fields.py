"""The base class and field types of a spec, and its validation errors in our words."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WithJsonSchema

from llmsize.errors import FieldPath, Problem, quoted, suggestion
from llmsize.result import Estimate
from llmsize.units import parse_positive, parse_size, parse_tokens


def _number_schema(kind: str, **bounds: int) -> WithJsonSchema:
    as_text = {"type": "string", "pattern": r"^[0-9.][0-9,_.eE+-]* ?[A-Za-z]?$"}
    return WithJsonSchema({"anyOf": [{"type": kind, **bounds}, as_text]})


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Size = Annotated[int, BeforeValidator(parse_size), _number_schema("integer", minimum=1)]
Count = Annotated[
    int, BeforeValidator(partial(parse_size, minimum=0)), _number_schema("integer", minimum=0)
]
Tokens = Annotated[int, BeforeValidator(parse_tokens), _number_schema("integer", minimum=1)]
Positive = Annotated[
    float, BeforeValidator(parse_positive), _number_schema("number", exclusiveMinimum=0)
]
Triple = Annotated[Estimate, BeforeValidator(lambda values: Estimate(*map(float, values)))]
"""An estimate in one of our data files, written as [central, low, high]."""
AnyCase = BeforeValidator(_lower)


# What configs and papers call our keys, where the nearest spelling would be another key.
_OTHER_NAMES = {
    "hidden_size": ("d_model", "dim", "n_embd", "width"),
    "layers": ("num_hidden_layers", "n_layer", "depth"),
    "context": ("max_position_embeddings", "seq_len", "ctx"),
    "tie_embeddings": ("tie_word_embeddings", "tied"),
    "heads": ("num_attention_heads", "num_heads", "n_head"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads", "n_kv_heads"),
    "window": ("sliding_window",),
    "width": ("intermediate_size", "moe_intermediate_size", "hidden_size", "d_ff", "ffn_dim"),
    "experts": ("num_experts", "num_local_experts", "n_routed_experts"),
    "top_k": ("num_experts_per_tok", "active"),
    "shared_width": ("shared", "shared_experts", "n_shared_experts"),
    "base": ("theta", "rope_theta"),
}


class Spec(BaseModel):
    """Immutable, and strict about unknown keys."""

    # Validators are built on first use, so a command pays only for the parts that it meets.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )

    def replace(self, **changes: object) -> Self:
        """A copy with these fields changed, validated as a new one would be."""
        stated = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate(stated | changes)


def first_problem(error: ValidationError, spec: type[Spec]) -> Problem:
    """The most telling of pydantic's errors: a misspelt key also causes a missing one."""
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    field: FieldPath = detail["loc"]
    match detail["type"]:
        case "extra_forbidden" | "invalid_key":
            message = unknown_key(field[-1], _keys_beside(field, spec))
        case "missing":
            message = "is missing; add it"
        case "value_error":
            message = str(detail["ctx"]["error"])
        case "model_type" | "dict_type":
            message = f"expected settings such as {{key: value}}, not {quoted(detail['input'])}"
        case "tuple_type":
            message = f"expected a list, not {quoted(detail['input'])}"
        case _:
            wanted = detail["msg"].replace("Input should be", "expected").partition(", unable")[0]
            message = f"{wanted}, not {quoted(detail['input'])}"
    return Problem("bad-value", message, field)


def spellings_of(key: str) -> tuple[str, ...]:
    return key, *_OTHER_NAMES.get(key, ())


def unknown_key(key: object, known: Sequence[str], otherwise: str = "") -> str:
    if ":" in str(key):
        return "unknown key; put a space after the colon"
    for ours, others in _OTHER_NAMES.items():
        if key in others and ours in known:
            return f"unknown key; did you mean {ours}?"
    return f"unknown key; {suggestion(key, known, otherwise)}"


def _keys_beside(field: FieldPath, spec: type[Spec]) -> list[str]:
    for key in field[:-1]:
        if isinstance(key, str) and key in spec.model_fields:
            spec = next(_specs_within(spec.model_fields[key].annotation), spec)
    return list(spec.model_fields)


def _specs_within(annotation: Any) -> Iterator[type[Spec]]:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        yield annotation
    for argument in get_args(annotation):
        yield from _specs_within(argument)
