"""The base class and field types of a spec, and its validation errors in our words."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WithJsonSchema

from llmsize.errors import FieldPath, Problem, quoted, suggestion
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
AnyCase = BeforeValidator(_lower)


class Spec(BaseModel):
    """Immutable, and strict about unknown keys."""

    # Validators are built on first use, so a command pays only for the parts that it meets.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )


def first_problem(error: ValidationError, spec: type[Spec]) -> Problem:
    """The most telling of pydantic's errors: a misspelt key also causes a missing one."""
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    field: FieldPath = detail["loc"]
    match detail["type"]:
        case "extra_forbidden" | "invalid_key":
            message = f"unknown key; {suggestion(field[-1], _keys_beside(field, spec))}"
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
