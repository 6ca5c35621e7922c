"""YAML without its surprises: no octal, dates or `no` for false, no repeated keys, and limits."""

import re
from typing import Any, ClassVar

import yaml

from llmsize.errors import FieldPath, LlmsizeError, Position, shortened, unreadable
from llmsize.units import MIB

MAX_YAML_CHARACTERS = MIB
MAX_DEPTH = 32
MAX_VALUES = 50_000
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep; no model needs that"

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Leaves other scalars as text, for the field that expects a number to read."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    allows_repeated_keys = False

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _check_keys(node, self.allows_repeated_keys)
        return super().construct_mapping(node, deep)


class _RepeatedKeysLoader(_Loader):
    allows_repeated_keys = True


for _name, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(?:0|[1-9][0-9]{0,30})",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)


def parse_yaml(text: str, *, allow_repeated_keys: bool = False) -> Any:
    """Where a key may repeat, its last value is used, as in PyYAML."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise _error("is over the limit of 1 MiB for YAML; give a spec or a config.json")
    try:
        _check_limits(text)
        return yaml.load(text, _RepeatedKeysLoader if allow_repeated_keys else _Loader)
    except yaml.MarkedYAMLError as error:
        raise _error(_advice(error, text), error.problem_mark) from None
    except yaml.YAMLError:
        raise _error("holds control characters; give a spec or a config.json as text") from None


def compose_yaml(text: str) -> list[yaml.Node]:
    """Each document as nodes, which know their lines. Tags are left for the caller to read."""
    try:
        _check_limits(text, allow_tags=True)
        return list(yaml.compose_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        raise _error(_advice(error, text), error.problem_mark) from None
    except (yaml.YAMLError, UnicodeEncodeError):
        raise _error("holds control characters; remove them") from None


def conflicting_keys(text: str) -> list[str]:
    """The top-level keys that are given twice with different scalars. The text must parse."""
    root = yaml.compose(text, _Loader)
    if not isinstance(root, yaml.MappingNode):
        return []
    scalars = [
        (key.value, one.value) for key, one in root.value if isinstance(one, yaml.ScalarNode)
    ]
    last = dict(scalars)
    return list(dict.fromkeys(key for key, value in scalars if value != last[key]))


def locate_in_yaml(text: str, field: FieldPath) -> Position | None:
    """The last key at `field`, or failing that, at the longest start of it."""
    node, mark = yaml.compose(text, _Loader), None
    for key in field:
        if isinstance(node, yaml.MappingNode):
            entries = [entry for entry in node.value if entry[0].value == str(key)]
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            entries = [(item, item) for item in node.value[key : key + 1]]
        else:
            entries = []
        if not entries:
            break
        mark, node = entries[-1][0].start_mark, entries[-1][1]
    return _position(mark)


def _check_limits(text: str, allow_tags: bool = False) -> None:
    """Measure from the event stream, since deep nesting can crash the C loader outright."""
    values = 0
    open_nodes: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if getattr(event, "tag", None) and not allow_tags:
            raise _error("a spec has no use for YAML tags; remove it", event.start_mark)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, values))
            if len(open_nodes) > MAX_DEPTH:
                raise _error(TOO_DEEP, event.start_mark)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchored[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise _error("this alias contains itself; write the value out", event.start_mark)
            values += anchored.get(event.anchor, 0)
        values += 1
        if values > MAX_VALUES:
            message = f"holds over {MAX_VALUES:,} values, aliases included; no model needs that"
            raise _error(message, event.start_mark)


def _check_keys(node: yaml.MappingNode, allow_repeated_keys: bool) -> None:
    seen: dict[str, int] = {}
    previous = None
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _error("a key must be a plain name; check the brackets", key.start_mark)
        if previous and re.fullmatch(r"\d{3}", key.value) and value.value == "":
            typed = shortened(f"{previous.value},{key.value}")
            message = f"in braces a comma ends the value, so {typed} is two entries; remove it"
            raise _error(message, previous.end_mark)
        if key.value in seen and not allow_repeated_keys:
            message = f"{shortened(key.value)} is already set on line {seen[key.value]}; remove one"
            raise _error(message, key.start_mark)
        seen[key.value] = key.start_mark.line + 1
        previous = value if isinstance(value, yaml.ScalarNode) else None


def _advice(error: yaml.MarkedYAMLError, text: str) -> str:
    lines = text.splitlines()[error.problem_mark.line :] if error.problem_mark else []
    if lines and re.match(r" *\t", lines[0]):
        return "YAML is indented with spaces; replace the tab"
    if "nesting" in (error.problem or ""):  # The scanner's own limit, as it looks ahead.
        return TOO_DEEP
    if "another document" in (error.problem or ""):
        return "holds more than one YAML document; keep one model in a file"
    return f"is not valid YAML ({error.problem}); correct it here"


def _position(mark: Any) -> Position | None:
    return Position(mark.line + 1, mark.column + 1) if mark else None


def _error(message: str, mark: Any = None) -> LlmsizeError:
    return unreadable(message, _position(mark))
