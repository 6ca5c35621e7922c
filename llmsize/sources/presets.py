"""The data files that ship with llmsize."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it at the top.
DATA_FOLDER = (
    _PACKAGE / "_presets" if (_PACKAGE / "_presets").is_dir() else _PACKAGE.parent / "presets"
)


def preset_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA_FOLDER / "models").glob("*.yaml"))}


def find_preset(name: str) -> Path | None:
    wanted = bare(name)
    return next((path for stem, path in preset_files().items() if bare(stem) == wanted), None)


def bare(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())
