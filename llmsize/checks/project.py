"""Settings from `[tool.llmsize]` in pyproject.toml, for the whole project and for each glob."""

import os
from collections.abc import Mapping, Sequence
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
        self._by_folder: dict[str, Project | None] = {}

    def above(self, folder: Path) -> Project | None:
        if str(folder) not in self._by_folder:
            if project := read_project(folder / PROJECT_FILE):
                self.found.append(project)
            elif folder.parent != folder:
                project = self.above(folder.parent)
            self._by_folder[str(folder)] = project
        return self._by_folder[str(folder)]


def read_project(file: Path) -> Project | None:
    if (table := _our_table(file)) is None:
        return None
    table = dict(_as_table(table, _TABLE, file))
    by_glob = {}
    for glob, entries in _as_table(table.pop("files", {}), f"{_TABLE}.files", file).items():
        name = f'{_TABLE}.files."{shortened(glob)}"'
        if not _is_glob(glob):
            raise _error(file, name, 'expected a glob inside the project, such as "models/**"')
        by_glob[glob] = _settings(_as_table(entries, name, file), name, file)
    return Project(file, _settings(table, _TABLE, file), by_glob)


def _our_table(file: Path) -> object:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return None
    import tomllib

    try:
        raw = file.read_bytes()
        # A template or another tool's broken file is none of our business.
        tools = tomllib.loads(raw.decode("utf-8-sig")).get("tool") if b"llmsize" in raw else None
    except OSError as error:
        raise LlmsizeError(f"cannot be read ({error.strerror})", str(file)) from None
    except (ValueError, RecursionError) as error:
        raise LlmsizeError(f"is not valid TOML ({error}); correct it", str(file)) from None
    return tools.get("llmsize") if isinstance(tools, dict) else None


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
