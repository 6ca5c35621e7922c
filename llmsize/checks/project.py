"""Settings from `[tool.llmsize]` in pyproject.toml, for the whole project and for each glob."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import reduce
from itertools import islice
from operator import getitem
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from llmsize.checks.globs import covers, is_glob
from llmsize.checks.request import CheckRequest
from llmsize.errors import (
    FieldPath,
    LlmsizeError,
    Position,
    Problem,
    bad_field,
    blamed_on,
    quoted,
    shortened,
    suggestion,
)
from llmsize.hardware.cards import anchored_gpu_files
from llmsize.request import field_names, options_of
from llmsize.sources.documents import position_in

PROJECT_FILE = "pyproject.toml"

_TABLE_KEY = ("tool", "llmsize")
_TABLE = ".".join(_TABLE_KEY)
_MOST_PLACES_TRIED = 50
# Each key is spelt as its flag. `--skip-others` and `--from` are about the call's own paths.
KEYS = {
    options_of(CheckRequest)[field].flag or name.replace("_", "-"): name
    for name, field in field_names(CheckRequest).items()
    if name not in ("skip_others", "from_file")
}


class Project(NamedTuple):
    file: Path
    request: CheckRequest
    by_glob: Mapping[str, CheckRequest]

    def request_for(self, path: Path) -> CheckRequest:
        """A later glob overrides an earlier one, key by key."""
        parts = path.relative_to(self.file.parent).parts
        merged = self.request
        for glob, request in self.by_glob.items():
            if covers(PurePosixPath(glob).parts, parts):
                merged = merged.overridden_by(request)
        return merged

    def idle_globs(self) -> list[str]:
        """Those that match nothing on disk, as after a rename, and so guard nothing."""
        return [glob for glob in self.by_glob if not any(self.file.parent.glob(glob))]


class Projects:
    """Finds the nearest pyproject.toml with our table, and reads each only once."""

    def __init__(self) -> None:
        self.found: list[Project] = []
        self._near_misses: list[str] = []
        self._by_folder: dict[str, Project | None] = {}

    def above(self, folder: Path) -> Project | None:
        if str(folder) not in self._by_folder:
            if project := self._read(folder / PROJECT_FILE):
                self.found.append(project)
            elif folder.parent != folder:
                project = self.above(folder.parent)
            self._by_folder[str(folder)] = project
        return self._by_folder[str(folder)]

    def warnings(self) -> Iterator[str]:
        """Settings that look like a guard, and are none."""
        yield from self._near_misses
        for project in self.found:
            for glob in project.idle_globs():
                yield (
                    f"{project.file}: {quoted(glob)} matches no file, so its settings guard nothing"
                )

    def _read(self, file: Path) -> Project | None:
        if not os.path.isfile(file):  # noqa: PTH113 (never raises)
            return None
        with blamed_on(file):
            text, document = _read_toml(file)
        self._near_misses += (
            f"{file}: [{name}] is not read, so its settings guard nothing; rename it [{_TABLE}]"
            for name in _near_misses(document)
        )
        tools = _tables_in(document).get("tool", {})
        try:
            return _project(tools["llmsize"], file) if "llmsize" in tools else None
        except LlmsizeError as error:
            key, message = error.problem.field, error.problem.message
            problem = Problem("bad-value", f"{_as_written(key)}: {message}", (), _locate(text, key))
            raise LlmsizeError(problem, str(file)) from None


def _project(value: object, file: Path) -> Project:
    table = dict(_as_table(value, _TABLE_KEY))
    by_glob = {}
    for glob, entries in _as_table(table.pop("files", {}), (*_TABLE_KEY, "files")).items():
        key = (*_TABLE_KEY, "files", glob)
        if not is_glob(glob):
            raise bad_field(key, 'expected a glob inside the project, such as "models/**"')
        if "exclude" in _as_table(entries, key):
            raise bad_field((*key, "exclude"), f"is for the whole project; move it to [{_TABLE}]")
        by_glob[glob] = _request(entries, key, file)
    return Project(file, _request(table, _TABLE_KEY, file), by_glob)


def _read_toml(file: Path) -> tuple[str, Mapping[str, Any]]:
    try:
        raw = file.read_bytes()
        text = raw.decode("utf-8-sig")
        return text, tomllib.loads(text)
    except OSError as error:
        raise LlmsizeError(f"cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        if b"llmsize" not in raw:  # A template or another tool's broken file is not our business.
            return "", {}
        raise LlmsizeError(f"is not valid TOML ({error}); correct it") from None


def _locate(text: str, key: FieldPath) -> Position | None:
    """tomllib keeps no positions. The key is the match whose renaming makes it vanish."""
    for match in islice(re.finditer(re.escape(str(key[-1])), text), _MOST_PLACES_TRIED):
        renamed = f"{text[: match.start()]}_{text[match.start() :]}"
        try:
            reduce(getitem, map(str, key), tomllib.loads(renamed))
        except KeyError:
            return position_in(text, match.start())
        except ValueError:
            continue
    return None


def _as_written(key: FieldPath) -> str:
    words = [shortened(str(word)) for word in key]
    if words[2:3] == ["files"] and words[3:]:
        words[3] = f'"{words[3]}"'
    return ".".join(words)


def _near_misses(document: Mapping[str, Any]) -> Iterator[str]:
    """The names of tables that were probably meant as ours."""
    for outer, table in _tables_in(document).items():
        if _resembles(outer, "llmsize") or _resembles(outer, _TABLE):
            yield f'"{outer}"' if "." in outer else outer
        elif _resembles(outer, "tool"):
            names = (f"{outer}.{key}" for key in _tables_in(table) if _resembles(key, "llmsize"))
            yield from (name for name in names if name != _TABLE)


def _tables_in(table: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    return {key: value for key, value in table.items() if isinstance(value, dict)}


def _resembles(name: str, ours: str) -> bool:
    """But for letter case, and a character or so."""
    return bool(get_close_matches(name.lower(), [ours], cutoff=0.85))


def _request(table: Mapping[str, Any], table_key: FieldPath, file: Path) -> CheckRequest:
    def refusal(name: str, message: str) -> LlmsizeError:
        return bad_field((*table_key, name.replace("_", "-")), message)

    for key, value in table.items():
        if key not in KEYS:
            advice = suggestion(key, KEYS)
            if isinstance(value, dict):
                advice = f'settings for some files go under [{_TABLE}.files."GLOB"]'
            raise bad_field((*table_key, key), f"unknown key; {advice}")
    values = {KEYS[key]: _anchored(key, value, file) for key, value in table.items()}
    return CheckRequest.read(values, refusal)


def _anchored(key: str, value: object, file: Path) -> object:
    """The path of a baseline or a GPU's file starts at the project, wherever the command is run."""
    if key == "gpu":
        return anchored_gpu_files(value, file.parent)
    is_path = key == "baseline" and isinstance(value, str)
    if is_path and os.path.exists(path := file.parent / str(value)):  # noqa: PTH110
        return path
    return value


def _as_table(value: object, key: FieldPath) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise bad_field(key, f"expected a table of settings, not {quoted(value)}")
    return value
