"""What a command is asked. Flags, Python keywords and TOML keys all make the same request."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import CoreSchema, core_schema

from llmsize.errors import LlmsizeError, quoted, suggestion

if TYPE_CHECKING:
    from llmsize.specs.model import Model

# Headings in --help that several commands share.
MODEL_PANEL = "Change the model, or sweep"
OUTPUT_PANEL = "Output"
OTHER_NAMES_PANEL = "vLLM's names"

Name = TypeVar("Name", bound=str)
Parsed = TypeVar("Parsed")
Other = TypeVar("Other", bound="Request")

_SWITCH_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
# What people and trainers call an option, where the nearest spelling would be another one.
_OTHER_WORDS = {
    "ctx": ("seq_len", "seq_length", "sequence_len", "max_seq_length", "cutoff_len", "max_length"),
    "batch": ("users", "concurrency", "micro_batch_size", "per_device_train_batch_size"),
    "grad_accum": ("gradient_accumulation_steps",),
    "lora": ("lora_r", "lora_rank", "rank"),
    "gpu_memory": ("vram",),
    "among": ("gpu", "price"),
}


@dataclass(frozen=True)
class Option:
    """Annotates a request's field with how it is read and how it is offered."""

    parse: Callable[[Any], object]
    """From a number or text. Its `ValueError` says what was expected."""
    metavar: str | None
    """None for a switch."""
    help: str
    panel: str | None = None
    """Its heading in --help."""
    aliases: tuple[str, ...] = ()
    """Other names for it, such as vLLM's."""
    flag: str | None = None
    """Where the flag is not the field's name."""
    short_flag: str | None = None
    """As another program spells it, such as `-ngl`."""
    stands_for: str | None = None
    """The field that it sets in another way, and that wins where both are given."""
    repeats: bool = False
    accepts: object = None
    """Its type as a Python keyword, where that is more than a number or text."""

    def __get_pydantic_core_schema__(self, source: object, handler: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)


def flag_error(name: str, message: str) -> LlmsizeError:
    return LlmsizeError(f"{flag_of(name)}: {message}")


class Request(BaseModel):
    """The options of one command, parsed. A command's request inherits groups of them."""

    # A validator is built on first use, so a command pays only for its own.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def read(
        cls, values: Mapping[str, object], refusal: Callable[[str, str], Exception] = flag_error
    ) -> Self:
        """None means the default. `refusal` words the error, given an option's name and why."""
        fields = field_names(cls)
        for name in values.keys() - fields.keys():
            raise TypeError(f"unexpected keyword argument {name!r}; {suggestion(name, fields)}")
        given_as = {fields[name]: name for name, value in values.items() if value is not None}
        for name, value in values.items():
            if value is not None and value != values[other := given_as[fields[name]]]:
                raise refusal(name, f"differs from {flag_of(other)}, its other name; give one")
        try:
            return cls.model_validate({field: values[name] for field, name in given_as.items()})
        except ValidationError as error:
            detail = error.errors()[0]
        field = str(detail["loc"][0])
        if detail["type"] == "missing":
            raise refusal(field, "is missing; add it")
        name = given_as[field]
        raise refusal(options_of(cls)[field].flag or name, str(detail["ctx"]["error"]))

    @property
    def given(self) -> dict[str, Any]:
        """The options that were set, in the order of the fields."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def flags_among(self, names: Iterable[str]) -> list[str]:
        """Of those options, the ones that were given. `auto`, or a switch that is off, is not."""
        values = {name: getattr(self, name) for name in names if name in self.model_fields_set}
        return [
            flag_of(name) for name, one in values.items() if one is not None and one is not False
        ]

    def overridden_by(self, later: Self) -> Self:
        """An option of `later` replaces the one of the same name, and the one it stands for."""
        options = options_of(type(self))
        replaced = {options[name].stands_for for name in later.given}
        kept = {name: value for name, value in self.given.items() if name not in replaced}
        return _of_parsed(type(self), kept | later.given)

    def changed(self, **changes: object) -> Self:
        """As if those flags were added to the call."""
        return self.overridden_by(self.read(changes))

    def only(self, names: Iterable[str]) -> Self:
        """As if no other option had been given."""
        given = self.given
        return _of_parsed(type(self), {name: given[name] for name in names})

    def narrowed(self, other: type[Other]) -> Other:
        """Another command's request, from the options that the two share."""
        shared = {name: value for name, value in self.given.items() if name in other.model_fields}
        return _of_parsed(other, shared)

    def default_model(self, read: "Callable[[str | None], Model]") -> "Model":
        """The model where the call names none. A file of `--from` may name one."""
        return read(None)

    def warnings(self) -> Iterator[str]:
        """Options that were given, and have no effect."""
        yield from ()

    def _overruled(self, name: str, implied: int | None) -> Iterator[str]:
        """A warning if the field that `name` stands for is given, and is not what it implies."""
        winner = str(options_of(type(self))[name].stands_for)
        if implied and getattr(self, winner) not in (None, implied):
            yield f"{flag_of(winner)} is used, and not {flag_of(name)}"


def _of_parsed(request: type[Other], values: Mapping[str, Any]) -> Other:
    """Parsers take what people type, so a value that has been through one does not go again."""
    return cast(Other, request.model_construct(**values))


@cache
def options_of(request: type[Request]) -> dict[str, Option]:
    return {name: field.metadata[0] for name, field in request.model_fields.items()}


@cache
def field_names(request: type[Request]) -> dict[str, str]:
    """The field behind each name that the request takes, with the aliases last."""
    options = options_of(request)
    aliases = {alias: name for name, option in options.items() for alias in option.aliases}
    return {name: name for name in options} | aliases


def option_meant_by(word: str, known: Container[str]) -> str | None:
    """For a word that is no option of a command, with `_` for `-`."""
    return next(
        (name for name in _OTHER_WORDS if word in _OTHER_WORDS[name] and name in known), None
    )


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(changes: Mapping[str, object]) -> str:
    """Changes to a request, as they are typed on the command line."""
    return " ".join(
        flag_of(name) if value is True else f"{flag_of(name)} {value}"
        for name, value in changes.items()
    )


def parse_flag(name: str, parse: Callable[[object], Parsed], value: object) -> Parsed:
    """For the few flags that are no part of a request, such as `--format`."""
    try:
        return parse(value)
    except ValueError as error:
        raise flag_error(name, str(error)) from None


def parse_switch(value: object) -> bool:
    if (word := str(value).strip().lower()) not in _SWITCH_WORDS:
        raise ValueError(f"expected true or false, not {quoted(value)}")
    return _SWITCH_WORDS[word]


def switch(help: str, panel: str | None = None, stands_for: str | None = None) -> Option:
    return Option(parse_switch, None, help, panel, stands_for=stands_for)


def reworded(request: type[Request], name: str, help: str) -> Option:
    """An inherited option, for a command in which it needs other words."""
    return replace(options_of(request)[name], help=help)


def one_of(choices: Iterable[Name]) -> Callable[[object], Name]:
    """A parser for a fixed set of names, which ignores letter case and `_` against `-`."""
    by_key = {_key(choice): choice for choice in choices}

    def parse(value: object) -> Name:
        if _key(value) not in by_key:
            raise ValueError(f"{quoted(value)} is not one of {', '.join(by_key.values())}")
        return by_key[_key(value)]

    return parse


def _key(name: object) -> str:
    return str(name).strip().lower().replace("_", "-")


class ExplainOption(Request):
    explain: Annotated[bool, switch("Show each formula with its numbers.", OUTPUT_PANEL)] = False
