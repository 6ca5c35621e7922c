"""A model as YAML text, laid out to be read and edited."""

from typing import Any

import yaml

from llmsize.specs.model import Model
from llmsize.specs.shorten import shorten

_ONE_LINE = 64


def spec(model: Model) -> str:
    """The shortest YAML that `load` reads back to an equal model."""
    document = shorten(model.as_shipped())
    if "blocks" in document:
        document["blocks"] = _KeyPerLine(document["blocks"])
    return yaml.dump(_KeyPerLine(document), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _KeyPerLine(dict[str, Any]):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _is_short(data: object) -> bool:
    return len(str(data).replace("'", "")) <= _ONE_LINE


def _mapping(dumper: _Dumper, data: dict[str, Any]) -> yaml.Node:
    in_braces = _is_short(data) and not isinstance(data, _KeyPerLine)
    return dumper.represent_mapping("tag:yaml.org,2002:map", data, in_braces)


def _sequence(dumper: _Dumper, data: list[Any]) -> yaml.Node:
    in_brackets = _is_short(data) or not any(isinstance(item, dict) for item in data)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", data, in_brackets)


_Dumper.add_multi_representer(dict, _mapping)
_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(list, _sequence)
