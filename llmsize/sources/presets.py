"""The data files that ship with llmsize."""

import re
from functools import cache
from pathlib import Path

from llmsize.errors import suggestion
from llmsize.sources.documents import read_document

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it at the top.
DATA_FOLDER = (
    _PACKAGE / "_presets" if (_PACKAGE / "_presets").is_dir() else _PACKAGE.parent / "presets"
)


def preset_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA_FOLDER / "models").glob("*.yaml"))}


def find_preset(name: str) -> Path | None:
    if "/" in name:
        return None
    wanted = bare(name)
    return next((path for stem, path in preset_files().items() if bare(stem) == wanted), None)


def preset_advice(name: str, otherwise: str) -> str:
    """For a name that is no preset: those that it begins, else the nearest."""
    begun = [stem for stem in preset_files() if bare(name) and bare(stem).startswith(bare(name))]
    if len(begun) > 1:
        return f"choose from {', '.join(begun)}"
    return f"did you mean {begun[0]}?" if begun else suggestion(name, preset_files(), otherwise)


def preset_of(repository: str) -> Path | None:
    """The preset whose `source` is that repository. The Hub ignores letter case."""
    return _presets_by_source().get(repository.lower())


@cache
def _presets_by_source() -> dict[str, Path]:
    """Of two with one source, the first by name."""
    paths = reversed(preset_files().values())
    return {str(read_document(path).data.get("source")).lower(): path for path in paths}


def bare(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())
