"""What the Hub's client and llama.cpp have downloaded, found without importing the client."""

import os
from collections.abc import Iterator
from pathlib import Path

from llmsize.sources.gguf.on_disk import entries
from llmsize.sources.hub_ids import HubId

_PREFIX = "models--"
# The client's cache is below the first of these that is set (huggingface_hub's constants.py).
_VARIABLES = {
    "HF_HUB_CACHE": "",
    "HUGGINGFACE_HUB_CACHE": "",
    "HF_HOME": "hub",
    "XDG_CACHE_HOME": "huggingface/hub",
}


def cache_roots() -> list[Path]:
    """llama.cpp shares the client's cache and layout, unless LLAMA_CACHE gives it its own."""
    named = (f"{os.getenv(name)}/{below}" for name, below in _VARIABLES.items() if os.getenv(name))
    roots = (os.getenv("LLAMA_CACHE"), next(named, "~/.cache/huggingface/hub"))
    return [Path(os.path.expandvars(os.path.expanduser(root))) for root in roots if root]  # noqa: PTH111 (never raises)


def cached_repositories() -> Iterator[tuple[str, Path]]:
    """Each one's id and folder."""
    for root in cache_roots():
        for folder in entries(root):
            if folder.name.startswith(_PREFIX):
                yield folder.name.removeprefix(_PREFIX).replace("--", "/"), folder


def folders_of(hub_id: HubId) -> list[Path]:
    """The Hub ignores letter case, and a cache keeps the spelling that it was given."""
    wanted = hub_id.repository.lower()
    return [folder for name, folder in cached_repositories() if name.lower() == wanted]


def snapshots(folder: Path, revision: str | None = None) -> list[Path]:
    """That revision's. With none, main's and then the others, which hold earlier downloads."""
    try:
        commit = (folder / "refs" / (revision or "main")).read_text().strip()
    except (OSError, ValueError):
        commit = revision or ""
    found = entries(folder / "snapshots")
    current = [path for path in found if path.name == commit]
    return current if revision else current + [path for path in found if path.name != commit]
