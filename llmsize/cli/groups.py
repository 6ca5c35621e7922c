"""Lets a command take related flags as one dataclass, so that they are declared once."""

from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any


def flattened(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """The command as typer needs it, with each dataclass parameter spread into its fields."""
    parameters: list[Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for parameter in signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            members = signature(group).parameters
            groups[parameter.name] = (group, list(members))
            parameters += members.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**values: Any) -> int | None:
        for name, (group, members) in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members})
        return command(**values)

    by_keyword = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = signature(command).replace(parameters=by_keyword)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def given(*groups: Any) -> dict[str, Any]:
    """The flags that have a value, as keywords for the Python function of the same command."""
    return {
        name: value for one in groups for name, value in asdict(one).items() if value is not None
    }
