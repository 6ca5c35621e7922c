"""From a command's function, which takes a model and a request, to its public Python form."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from inspect import Parameter, Signature, cleandoc, signature
from textwrap import fill
from typing import Any, get_args

from llmsize.request import Request, field_names, options_of
from llmsize.sources.choice import ModelChoice
from llmsize.sources.load import Source, load
from llmsize.specs.model import Model


def with_keywords(command: Callable[..., Any]) -> Callable[..., Any]:
    """The result takes the request's options as keywords, and a name or path for a model."""
    parameters = dict(signature(command).parameters)
    request: type[Request] | None = None
    if "request" in parameters:
        request = parameters.pop("request").annotation
    own = Signature([_loosened(parameter) for parameter in parameters.values()])

    @wraps(command)
    def call(*args: Any, **keywords: Any) -> Any:
        extra: dict[str, Any] = {}
        if request:
            options = {
                name: keywords.pop(name) for name in list(keywords) if name not in parameters
            }
            extra["request"] = request.read(options)
        bound = own.bind(*args, **keywords)
        bound.apply_defaults()
        if "model" in parameters and getattr(extra.get("request"), "vary", None):
            from llmsize.sweeps.sweep import sweep

            return sweep(command, ModelChoice(bound.arguments["model"]), extra["request"])
        for name, value in bound.arguments.items():
            bound.arguments[name] = _argument(parameters[name], value)
        return command(*bound.args, **bound.kwargs, **extra)

    shown = [*own.parameters.values(), *(_keywords(request) if request else ())]
    returns = signature(command).return_annotation
    call.__signature__ = Signature(shown, return_annotation=returns)  # type: ignore[attr-defined]
    call.__annotations__ = {one.name: one.annotation for one in shown} | {"return": returns}
    call.__module__ = "llmsize"  # Where pickle finds it.
    call.__doc__ = cleandoc(command.__doc__ or "")
    if request:
        call.__doc__ += "\n\n" + "\n".join(_described(request))
    return call


def _loosened(parameter: Parameter) -> Parameter:
    if parameter.annotation not in (Model, Model | None):
        return parameter
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return parameter.replace(annotation=Source)
    return parameter.replace(annotation=Source | None, default=None)


def _argument(parameter: Parameter, value: Any) -> Any:
    is_model = parameter.annotation is Model
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return tuple(load(one) if is_model else one for one in value if one is not None)
    if is_model:
        return load(value)
    if parameter.annotation == Model | None:  # The command then finds its own.
        return None if value is None else load(value)
    return parameter.default if value is None else value


def _keywords(request: type[Request]) -> Iterator[Parameter]:
    for name, field_name in field_names(request).items():
        field = request.model_fields[field_name]
        annotation: Any = _keyword_type(request, field_name)
        if field.is_required():
            yield Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation)
        else:
            yield Parameter(
                name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation | None
            )


def _keyword_type(request: type[Request], name: str) -> object:
    option, parsed = options_of(request)[name], request.model_fields[name].annotation
    kinds = {parsed, *get_args(parsed)}
    if option.accepts:
        return option.accepts
    if option.repeats:
        return Sequence[str]
    if bool in kinds:
        return bool | str
    return float | str if kinds & {int, float} else str


def _described(request: type[Request]) -> Iterator[str]:
    for name, option in options_of(request).items():
        yield fill(
            f"{', '.join((name, *option.aliases))}: {option.help}", 88, subsequent_indent="    "
        )
