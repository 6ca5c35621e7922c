"""What every answer has in common."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Result:
    """An answer, in base units. A figure is an estimate exactly when `ranges` names it."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data, the answer's own first."""
        data: dict[str, Any] = plain(self)
        for common in fields(Result):
            data[common.name] = data.pop(common.name)
        return data

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def plain(value: Any) -> Any:
    """Dataclasses, mappings and tuples as the dicts and lists that JSON would give back."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value
