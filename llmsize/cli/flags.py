"""From a command's request, and its dataclasses of related flags, to the parameters typer reads."""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from llmsize.request import Request, flag_of, options_of


def flag(*names: str, metavar: str | None = None, panel: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def flattened(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """The command as typer needs it, with each request or dataclass spread into its fields."""
    parameters: list[Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for parameter in signature(command).parameters.values():
        group: Any = parameter.annotation
        if _is_request(group):
            members = list(_flags_of(group))
        elif is_dataclass(group):
            members = list(signature(parameter.annotation).parameters.values())
        else:
            parameters.append(parameter)
            continue
        groups[parameter.name] = (group, [member.name for member in members])
        parameters += members

    @wraps(command)
    def run(**values: Any) -> int | None:
        for name, (group, members) in groups.items():
            given = {member: values.pop(member) for member in members}
            values[name] = group.read(given) if _is_request(group) else group(**given)
        return command(**values)

    by_keyword = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = signature(command).replace(parameters=by_keyword)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _is_request(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Request)


def _flags_of(request: type[Request]) -> Iterator[Parameter]:
    """Values stay text here, so that the request alone reads them."""
    for name, option in options_of(request).items():
        names = [flag_of(one) for one in (option.flag or name, *option.aliases)]
        if option.short_flag:
            names.append(option.short_flag)
        offered = flag(*names, metavar=option.metavar, panel=option.panel, help=option.help)
        typed: object = str | None
        if option.metavar is None:
            typed = bool | None
        elif option.repeats:
            typed = list[str] | None
        default = Parameter.empty if request.model_fields[name].is_required() else None
        yield Parameter(
            name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, offered]
        )
