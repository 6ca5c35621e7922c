"""The globs that choose files, for `--exclude` and for the tables of pyproject.toml."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from os.path import relpath
from pathlib import Path, PurePosixPath

from llmsize.errors import quoted


def is_glob(glob: str) -> bool:
    path = PurePosixPath(glob)
    misplaced = any(part == ".." or ("**" in part and part != "**") for part in path.parts)
    return bool(path.parts) and not path.is_absolute() and not misplaced


def covers(glob: Sequence[str], path: Sequence[str]) -> bool:
    """Whether the glob matches the file, or a folder that holds it."""
    if not glob:
        return True
    if glob[0] == "**":
        return any(covers(glob[1:], path[skipped:]) for skipped in range(len(path)))
    return bool(path) and fnmatchcase(path[0], glob[0]) and covers(glob[1:], path[1:])


def parse_excludes(value: object) -> tuple[str, ...]:
    """A list, or globs joined by commas."""
    entries = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(entry, str | Path) for entry in entries):
        raise ValueError(f'expected globs such as "tests/**", not {quoted(value)}')
    globs = tuple(glob.strip() for entry in entries for glob in str(entry).split(","))
    for glob in globs:
        if not is_glob(glob.removeprefix("../")) and not Path(glob).is_absolute():
            raise ValueError(f'expected a glob such as "tests/**", not {quoted(glob)}')
    return globs


def excludes(globs: Iterable[str], path: Path, start: Path) -> bool:
    """As in .gitignore, a glob with no slash inside it matches a name at any depth."""
    parts = Path(relpath(path, start)).parts
    for glob in globs:
        pattern = PurePosixPath(glob)
        if pattern.is_absolute():  # A whole path, or one that .gitignore would anchor at the start.
            is_match = covers(pattern.parts, path.parts) or covers(pattern.parts[1:], parts)
        elif "/" in glob.rstrip("/"):
            is_match = covers(pattern.parts, parts)
        else:
            is_match = covers(("**", *pattern.parts), parts)
        if is_match:
            return True
    return False
