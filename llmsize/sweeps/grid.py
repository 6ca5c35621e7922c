"""From the axes of `--vary` to a model and a request for each point of their grid."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Generic, Literal, NamedTuple, TypeVar

from llmsize.errors import LlmsizeError, shortened, suggestion
from llmsize.request import field_names, option_meant_by, options_of
from llmsize.sources.choice import ModelChoice
from llmsize.sources.load import parse_value
from llmsize.specs.expand import SPEC_KEYS
from llmsize.specs.fields import spellings_of
from llmsize.specs.model import PART_TYPES, Model
from llmsize.specs.overrides import field_set_by, stated_value
from llmsize.sweeps.option import Axis, VaryOption

AnyRequest = TypeVar("AnyRequest", bound=VaryOption)
Plain = str | float | bool | None

_MODEL = "model"
_LEFT_OUT = "default"
_NOT_VARIED = ("vary", "explain")
_PART_PATHS = [f"{key}.{name}" for key, part in PART_TYPES.items() for name in part.model_fields]


class Choice(NamedTuple):
    """One value on one axis."""

    name: str
    kind: Literal["model", "flag", "field"]
    label: str
    """As the user wrote it."""
    value: object
    """A model's source, a spec field's value, or for a flag, a request with only that in it."""

    def __str__(self) -> str:
        return f"{shortened(self.name)}={shortened(self.label)}"


Point = tuple[Choice, ...]


class Case(NamedTuple, Generic[AnyRequest]):
    """What is asked at one point."""

    model: Model
    request: AnyRequest
    varied: Mapping[str, Plain]
    """Each axis's value. A number is in base units."""


class Grid(Generic[AnyRequest]):
    """Making one reads every value, so that a bad one is refused before any work is done."""

    def __init__(self, request: AnyRequest) -> None:
        self._fields = _flag_fields(type(request))
        self._request_type = type(request)
        self.axes = [list(self._choices(axis)) for axis in request.vary or ()]
        self.points: list[Point] = list(product(*self.axes))
        """The last axis changes fastest."""
        self.names = tuple(axis[0].name for axis in self.axes)
        varied = [self._setting(name) for name in self.names]
        for name, setting in zip(self.names, varied, strict=True):
            if varied.count(setting) > 1:
                raise LlmsizeError(f"--vary: {name} is there twice, or under two names; give one")
        overruled = [name for name in request.given if self._setting(name) in varied]
        self._fixed = request.only(request.given.keys() - {*overruled, "vary"})
        self._overruled_flags = request.flags_among(overruled)

    def _setting(self, name: str) -> str:
        """One name for all the ways to set the same thing, as `ctx` is for `max_model_len`."""
        if name not in self._fields:
            return field_set_by(name)
        field = self._fields[name]
        return options_of(self._request_type)[field].stands_for or field

    def is_varied(self, path: str) -> bool:
        """Whether an axis sets this spec field."""
        fields = [axis[0].name for axis in self.axes if axis[0].kind == "field"]
        return field_set_by(path) in map(field_set_by, fields)

    def fixed_overrides(self, models: Sequence[Model]) -> tuple[str, ...]:
        """The changes that all those models have, and that no axis made."""
        return tuple(
            change
            for change in models[0].origin.overrides
            if all(change in model.origin.overrides for model in models)
            if not self.is_varied(change.partition("=")[0])
        )

    def warnings(self, subject: ModelChoice) -> Iterator[str]:
        overruled = [f"--set {path}" for path in subject.overrides if self.is_varied(path)]
        for given in (*self._overruled_flags, *overruled):
            yield f"{given} is varied, so its own value is not used"
        if "context" in self.names and "ctx" in self._fields:
            yield "context is the model's own limit; for the tokens in a sequence, vary ctx"

    def case(self, point: Point, subject: ModelChoice) -> Case[AnyRequest]:
        request = self._fixed
        fields: dict[str, object] = {}
        for choice in point:
            if choice.kind == "model":
                subject = subject.of(choice.value)
            elif choice.kind == "field":
                if choice.value != _LEFT_OUT:
                    fields[choice.name] = choice.value
            else:
                assert isinstance(choice.value, self._request_type)
                request = request.overridden_by(choice.value)
        model = subject.without(self.is_varied).load(request, fields)
        return Case(model, request, {one.name: self._plain(one, model) for one in point})

    def _choices(self, axis: Axis) -> Iterator[Choice]:
        as_flag = axis.name.lstrip("-").replace("-", "_")
        for value in axis.values:
            label = _model_label(value) if isinstance(value, Model) else str(value)
            if axis.name.lower() == _MODEL:
                yield Choice(_MODEL, "model", label, value)
            elif as_flag in self._fields:
                yield Choice(as_flag, "flag", label, self._with_only(as_flag, value))
            elif axis.name.partition(".")[0] in SPEC_KEYS:
                typed = parse_value(axis.name, value, "--vary") if isinstance(value, str) else value
                yield Choice(axis.name, "field", label, typed)
            else:
                raise LlmsizeError(self._unknown(axis.name))

    def _with_only(self, name: str, value: object) -> AnyRequest:
        word = value.lower() if isinstance(value, str) else ""
        if word.startswith("[") and word.endswith("]"):
            value = str(value)[1:-1]
        try:
            return self._request_type.read(
                {self._fields[name]: None if word == _LEFT_OUT else value},
                lambda _, why: LlmsizeError(f"--vary {name}: {why}"),
            )
        except LlmsizeError:
            if word not in ("none", "null"):  # Some flags have a value of that name.
                raise
            return self._request_type()

    def _plain(self, choice: Choice, model: Model) -> Plain:
        value = choice.value
        if choice.kind == "flag":
            value = getattr(value, self._fields[choice.name])
        elif choice.kind == "field" and isinstance(value, str):
            # So that 8k is 8,192, and default is the model's own.
            value = stated_value(model, choice.name) or (None if value == _LEFT_OUT else value)
        return value if isinstance(value, str | int | float | None) else choice.label

    def _unknown(self, name: str) -> str:
        key = name.lstrip("-").replace("-", "_")
        meant = [option_meant_by(key, self._fields)]
        meant += (path for path in SPEC_KEYS if key in spellings_of(path))
        meant += (path for path in _PART_PATHS if key in spellings_of(path.partition(".")[2]))
        known = [*self._fields, _MODEL, *SPEC_KEYS, *_PART_PATHS]
        advice = suggestion(name, known, "see --help, or the model's `llmsize spec`")
        if nearest := next(filter(None, meant), None):
            advice = f"did you mean {nearest}?"
        return f"--vary: {shortened(name)} is no flag of this command, and no spec field; {advice}"


def describe(point: Point) -> str:
    return ", ".join(map(str, point))


def refusal(point: Point, error: LlmsizeError) -> LlmsizeError:
    return LlmsizeError(f"--vary {describe(point)}: {reason_of(error)}")


def reason_of(error: LlmsizeError) -> str:
    """A spec field is changed as `--set` would change it, but the user did not type that."""
    return str(error).removeprefix("--set ")


def _flag_fields(request: type[VaryOption]) -> dict[str, str]:
    """The field behind each way to write a flag, such as `tensor_parallel_size` or `ngl`."""
    fields = dict(field_names(request))
    for name, option in options_of(request).items():
        for spelling in filter(None, (option.flag, option.short_flag)):
            fields[spelling.lstrip("-")] = name
    return {spelling: name for spelling, name in fields.items() if name not in _NOT_VARIED}


def _model_label(model: Model) -> str:
    return " ".join((model.name, *model.origin.overrides))
