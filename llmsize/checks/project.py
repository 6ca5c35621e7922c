"""Settings from `[tool.llmsize]` in pyproject.toml, for the whole project and for each glob."""

import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from llmsize.checks.figures import Settings
from llmsize.checks.settings import PARSERS, flag_name
from llmsize.errors import LlmsizeError, quoted, shortened, suggestion

PROJECT_FILE = "pyproject.toml"

_TABLE = "tool.llmsize"
_KEYS = {flag_name(key): key for key in PARSERS}


class Project(NamedTuple):
    file: Path
    settings: Settings
    by_glob: Mapping[str, Settings]

    def settings_for(self, path: Path) -> Settings:
        """A later glob overrides an earlier one, key by key."""
        parts = path.relative_to(self.file.parent).parts
        merged = dict(self.settings)
        for glob, settings in self.by_glob.items():
            if _covers(PurePosixPath(glob).parts, parts):
                merged |= settings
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
        document = _document(file)
        self._near_misses += (
            f"{file}: [{name}] is not read, so its settings guard nothing; rename it [{_TABLE}]"
            for name in _near_misses(document)
        )
        tools = _tables_in(document).get("tool", {})
        return _project(tools["llmsize"], file) if "llmsize" in tools else None


def _project(table: object, file: Path) -> Project:
    table = dict(_as_table(table, _TABLE, file))
    by_glob = {}
    for glob, entries in _as_table(table.pop("files", {}), f"{_TABLE}.files", file).items():
        name = f'{_TABLE}.files."{shortened(glob)}"'
        if not _is_glob(glob):
            raise _error(file, name, 'expected a glob inside the project, such as "models/**"')
        by_glob[glob] = _settings(_as_table(entries, name, file), name, file)
    return Project(file, _settings(table, _TABLE, file), by_glob)


def _document(file: Path) -> Mapping[str, Any]:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return {}
    import tomllib

    try:
        raw = file.read_bytes()
        return tomllib.loads(raw.decode("utf-8-sig"))
    except OSError as error:
        raise LlmsizeError(f"cannot be read ({error.strerror})", str(file)) from None
    except (ValueError, RecursionError) as error:
        if b"llmsize" not in raw:  # A template or another tool's broken file is not our business.
            return {}
        raise LlmsizeError(f"is not valid TOML ({error}); correct it", str(file)) from None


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


def _settings(table: Mapping[str, Any], name: str, file: Path) -> Settings:
    settings = {}
    for key, value in table.items():
        if key not in _KEYS:
            advice = suggestion(key, _KEYS)
            if isinstance(value, dict):
                advice = f'settings for some files go under [{_TABLE}.files."GLOB"]'
            raise _error(file, f"{name}.{shortened(key)}", f"unknown key; {advice}")
        try:
            settings[_KEYS[key]] = PARSERS[_KEYS[key]](_anchored(key, value, file))
        except ValueError as error:
            raise _error(file, f"{name}.{key}", str(error)) from None
    return settings


def _anchored(key: str, value: object, file: Path) -> object:
    """The path of a baseline or a GPU's file starts at the project, wherever the command is run."""
    is_path = key in ("baseline", "gpu") and isinstance(value, str)
    if is_path and os.path.exists(path := file.parent / str(value)):  # noqa: PTH110
        return path
    return value


def _as_table(value: object, name: str, file: Path) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise _error(file, name, f"expected a table of settings, not {quoted(value)}")
    return value


def _is_glob(glob: str) -> bool:
    path = PurePosixPath(glob)
    misplaced = any(part == ".." or ("**" in part and part != "**") for part in path.parts)
    return bool(path.parts) and not path.is_absolute() and not misplaced


def _covers(glob: Sequence[str], path: Sequence[str]) -> bool:
    """Whether the glob matches the file, or a folder that holds it."""
    if not glob:
        return True
    if glob[0] == "**":
        return any(_covers(glob[1:], path[skipped:]) for skipped in range(len(path)))
    return bool(path) and fnmatchcase(path[0], glob[0]) and _covers(glob[1:], path[1:])


def _error(file: Path, key: str, message: str) -> LlmsizeError:
    return LlmsizeError(f"{key}: {message}", str(file))
