"""The entries of gpus.yaml, and which of them a name means."""

import re
from functools import cache
from typing import Any

from llmsize.sources.presets import DATA_FOLDER, bare
from llmsize.sources.yaml_text import parse_yaml

Entry = dict[str, Any]

# Drivers differ in these from version to version, and people leave them out.
_BRANDS = re.compile(r"\((?:r|tm)\)|\b(?:nvidia|geforce|amd|radeon|intel|apple)\b")


def entries(mentioning: str = "") -> list[Entry]:
    """Those with these words before `memory`. Parsing them all would slow every `fit`."""
    wanted = _unbranded(mentioning)
    blocks = "".join(block for block, words in _blocks() if wanted in words)
    return [{"id": name} | fields for name, fields in (parse_yaml(blocks) or {}).items()]


def entries_called(name: str) -> list[Entry]:
    """By id or alias, and failing that, by the driver's name."""
    called = [
        entry
        for entry in entries(name)
        if bare(name) in (bare(str(label)) for label in (entry["id"], *entry.get("aliases", ())))
    ]
    return called or entries_reported_as(name)


def entries_reported_as(name: str) -> list[Entry]:
    """The whole name must match, since an RTX 4090 Laptop GPU is no RTX 4090."""
    return [
        entry
        for entry in entries(name)
        if _unbranded(name) in map(_unbranded, entry.get("driver_names", ()))
    ]


@cache
def _blocks() -> list[tuple[str, str]]:
    """The text of each device, and the same as it is searched."""
    devices = (DATA_FOLDER / "gpus.yaml").read_text(encoding="utf-8").partition("\ndevices:\n")[2]
    blocks = re.findall(r"^  \w.*\n(?:    .*\n)+", devices, re.MULTILINE)
    return [(block, _unbranded(block.partition("    memory:")[0])) for block in blocks]


def _unbranded(text: str) -> str:
    return bare(_BRANDS.sub("", text.lower()))
