"""Reading a command's settings. A bad one is named by its flag, from Python as well."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from llmsize.errors import LlmsizeError, quoted, suggestion

T = TypeVar("T")
Name = TypeVar("Name", bound=str)

# A number, or text as it would be typed after a flag.
Quantity = int | float | str


def option(name: str, parse: Callable[[object], T], value: object) -> T:
    try:
        return parse(value)
    except ValueError as error:
        raise LlmsizeError(f"--{name.replace('_', '-')}: {error}") from None


def optional(name: str, parse: Callable[[object], T], value: object) -> T | None:
    return None if value is None else option(name, parse, value)


def one_of(choices: Iterable[Name]) -> Callable[[object], Name]:
    """A parser for a fixed set of names, which ignores letter case and `_` against `-`."""
    by_key = {_key(choice): choice for choice in choices}

    def parse(value: object) -> Name:
        if _key(value) not in by_key:
            raise ValueError(f"{quoted(value)} is not one of {', '.join(by_key.values())}")
        return by_key[_key(value)]

    return parse


def refuse_unknown(options: Mapping[str, object], known: Iterable[str]) -> None:
    """Python does not check the names in `**options`, and a misspelt one must not be ignored."""
    names = sorted(known)
    for name in options.keys() - names:
        raise TypeError(f"unexpected keyword argument {name!r}; {suggestion(name, names)}")


def _key(name: object) -> str:
    return str(name).strip().lower().replace("_", "-")
