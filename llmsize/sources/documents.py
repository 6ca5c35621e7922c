"""From the bytes of a JSON or YAML file to plain data, within stated limits."""

import json
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from llmsize.errors import FieldPath, LlmsizeError, Position, Problem, unreadable
from llmsize.sources.yaml_text import (
    MAX_DEPTH,
    TOO_DEEP,
    conflicting_keys,
    locate_in_yaml,
    parse_yaml,
)
from llmsize.units import MIB, format_bytes

MAX_FILE_BYTES = 16 * MIB
STDIN = "-"

_LOOK_ALIKES = re.compile("[\u00a0\u2018\u2019\u201c\u201d\uff0c\uff1a]")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]')


class Document(NamedTuple):
    data: dict[str, Any]
    locate: Callable[[FieldPath], Position | None] | None = None
    problems: tuple[Problem, ...] = ()


class DocumentFile:
    """A JSON or YAML file, or standard input. It is read once, however often it is asked for."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.path = Path(os.path.expanduser(label))  # noqa: PTH111 (never raises)

    @cached_property
    def raw(self) -> bytes:
        """Up to one byte past the limit."""
        if self.label == STDIN:
            if not sys.stdin:
                raise unreadable("standard input is closed; give a file")
            return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        try:
            with self.path.open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise unreadable(f"cannot be read ({error.strerror}); check the path") from None

    @cached_property
    def document(self) -> Document:
        return parse_document(self.raw, self.path.suffix)

    @cached_property
    def document_allowing_repeats(self) -> Document:
        """A spec may not repeat a YAML key. Tools that read with PyYAML take the last."""
        return parse_document(self.raw, self.path.suffix, allow_repeated_keys=True)


def read_document(path: Path) -> Document:
    return DocumentFile(str(path)).document


def file_in(folder: Path, name: str) -> Path | None:
    return next(folder.glob(name), None)


def parse_document(raw: bytes, suffix: str = "", *, allow_repeated_keys: bool = False) -> Document:
    if len(raw) > MAX_FILE_BYTES:
        limit = format_bytes(MAX_FILE_BYTES)
        raise unreadable(f"is over the limit of {limit}; give the model's config.json or spec")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        raise unreadable(f"byte {error.start} is not UTF-8 text; save the file as UTF-8") from None
    _refuse_stand_ins(text.lstrip()[:100])
    is_json = suffix.lower() == ".json" or (
        suffix.lower() not in (".yaml", ".yml") and re.match(r'\s*\{\s*"', text)
    )
    try:
        data, repeated = _parse_json(text) if is_json else _parse_yaml(text, allow_repeated_keys)
    except LlmsizeError as error:
        raise _pasted_character(text, error.problem.position) or error from None
    if data is None:
        raise unreadable("is empty; give a spec or a config.json")
    if not isinstance(data, dict):
        raise unreadable("holds no keys and values; give a spec or a config.json")
    advice = "is given twice with different values, and the last is used; remove one"
    problems = tuple(Problem("duplicate-key", advice, (key,)) for key in repeated)
    return Document(data, partial(_locate_in_json if is_json else locate_in_yaml, text), problems)


def _refuse_stand_ins(start: str) -> None:
    """Name what people end up with when a download goes wrong."""
    if not start:
        raise unreadable("is empty; give a spec or a config.json")
    if start.startswith("<") and not start.startswith("<<"):
        raise unreadable("is a web page; download the raw file, or give the Hub id")
    if start.startswith("```"):
        raise unreadable("starts with a Markdown fence; remove the lines with ```")
    if start.startswith("version https://git-lfs"):
        raise unreadable("is a Git LFS pointer; run `git lfs pull`")


def _pasted_character(text: str, failure: Position | None) -> LlmsizeError | None:
    """Web pages and word processors put in look-alikes, which trip the parser a little later."""
    match = _LOOK_ALIKES.search(text)
    if not (
        failure
        and match
        and 0 <= failure.line - (found := position_in(text, match.start())).line <= 1
    ):
        return None
    return unreadable(f"has a {unicodedata.name(match[0]).lower()}; type a plain one", found)


def _parse_yaml(text: str, allow_repeated_keys: bool) -> tuple[Any, list[str]]:
    data = parse_yaml(text, allow_repeated_keys=allow_repeated_keys)
    return data, conflicting_keys(text) if allow_repeated_keys else []


def _parse_json(text: str) -> tuple[Any, list[str]]:
    """The data, and the keys that are given twice with different values."""
    repeated: list[str] = []

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            repeated.extend(Counter(key for key, value in pairs if result[key] != value))
        return result

    try:
        data = json.loads(text, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        raise unreadable(_json_advice(error), Position(error.lineno, error.colno)) from None
    except RecursionError:
        raise unreadable(TOO_DEEP) from None
    except ValueError:
        raise unreadable("holds a number with thousands of digits; correct it") from None
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(data):
        raise unreadable(TOO_DEEP)
    return data, repeated


def _json_advice(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not after or error.msg.startswith("Unterminated string"):
        return "the JSON is cut short; download or save it again"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one"
    if re.fullmatch(r"\d,\d{3}", before[-2:] + after[:3]):
        return "JSON numbers have no thousands separators; remove the comma"
    if (before.endswith(",") and after[0] in "}]") or re.match(r",\s*[}\]]", after):
        return "JSON allows no comma before a closing bracket; remove it"
    return f"is not valid JSON ({error.msg}); correct it here"


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(MAX_DEPTH):
        level = [child for value in level for child in _containers_in(value)]
    return bool(level)


def _containers_in(value: Any) -> Iterator[Any]:
    children = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return (child for child in children if isinstance(child, dict | list))


def _locate_in_json(text: str, field: FieldPath) -> Position | None:
    """The last key that is `field`, or failing that, the longest start of it."""
    wanted = [json.dumps(key, ensure_ascii=False) for key in field]
    trail: list[str] = []
    best = (0, 0)
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "{[":
            trail.append("")
        elif token[0] in "}]":
            trail.pop()
        elif token[2]:
            trail[-1] = token[1]
            if trail == wanted[: len(trail)]:
                best = max(best, (len(trail), token.start()))
    depth, offset = best
    return position_in(text, offset) if depth else None


def position_in(text: str, offset: int) -> Position:
    return Position(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
