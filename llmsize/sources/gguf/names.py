"""What the names of GGUF files say: shards, quants, and the file that `-hf org/name:TAG` picks.

The rules for `-hf` are llama.cpp's, in common/download.cpp. Paths here have forward slashes.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

DEFAULT_TAGS = ("Q4_K_M", "Q8_0")

_SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.gguf)", re.IGNORECASE | re.ASCII)
_QUANT = re.compile(
    r"(?<![a-z0-9])(UD-)?([IT]?Q\d\w*|B?FP?(16|32)|(MX|NV)FP4\w*)(?![a-z0-9])", re.IGNORECASE
)
_TAG = re.compile(r"\w[\w./-]*", re.ASCII)
_DRAFTS = ("mtp-", "dflash-", "eagle3-", "dspark-")
_SIDECARS = ("mmproj", "imatrix", *_DRAFTS)
_SIDECARS_IN_9222 = ("mmproj", "imatrix", "mtp-")


def shard_names(path: str) -> list[str]:
    """All the shards of the model that this file is one of, in order."""
    if not (match := _SHARD.fullmatch(path)):
        return [path]
    stem, _, count, suffix = match.groups()
    return [f"{stem}-{n:05}-of-{count}{suffix}" for n in range(1, int(count) + 1)] or [path]


def first_shard(path: str) -> str:
    return _SHARD.sub(r"\1-00001-of-\3\4", path)


def model_name(path: str) -> str:
    return PurePosixPath(_SHARD.sub(r"\1\4", path)).stem


def is_sidecar(name: str) -> bool:
    """A projector, an importance matrix or a draft head, judged more narrowly than `-hf` does.

    Models are also named for the matrix that they were made with, or the MTP layers that they keep.
    """
    name = name.lower()
    is_matrix = "imatrix" in name and not _QUANT.search(name)
    return "mmproj" in name or is_matrix or name.startswith(_DRAFTS)


def candidates(paths: Iterable[str], sidecars: Sequence[str] = _SIDECARS) -> list[str]:
    """The files that `-hf` chooses among."""
    return [
        path
        for path in paths
        if path.endswith(".gguf")
        and path == first_shard(path)
        and not any(word in path.rpartition("/")[2] for word in sidecars)
    ]


def picked(paths: Sequence[str], tag: str | None) -> str | None:
    """As `find_best_model` picks. Where builds differ, a tag is whole words: F16 is not BF16."""
    models = candidates(paths)
    for one in [tag] if tag else DEFAULT_TAGS:
        # Build 9222 also finds Q4_K_M in model_Q4_K_M.gguf, which is what the user meant.
        if found := _first_tagged(models, one) or _first_tagged(models, one, after="_"):
            return found
    return models[0] if models and not tag else None


def short_tag(path: str, paths: Sequence[str]) -> str:
    """What a user would call this file, among those of its repository."""
    quant = _quant_in(path)
    fallback = model_name(path) if len(paths) > 1 or not quant else quant[0]
    return next((tag for tag in _tags_in(path) if picked(paths, tag) == path), fallback)


def portable_tag(path: str, paths: Sequence[str]) -> str | None:
    """The shortest tag that picks this file both in build 9222 and in later builds."""
    newer, older = candidates(paths), candidates(paths, _SIDECARS_IN_9222)
    for tag in _tags_in(path):
        if _first_tagged(newer, tag) == path == _first_tagged(older, tag, after=""):
            return tag
    return None


def projector_for(path: str, paths: Sequence[str]) -> str | None:
    """As `find_best_sibling`: in the nearest folder at or above the model, then nearest in bits."""
    folders = list(PurePosixPath(path).parents)

    def distance(other: str) -> tuple[int, int]:
        return folders.index(PurePosixPath(other).parent), abs(_bits(other) - _bits(path))

    projectors = [one for one in paths if one.endswith(".gguf") and "mmproj" in one]
    in_reach = [one for one in projectors if PurePosixPath(one).parent in folders]
    return min(in_reach, key=distance, default=None)


def _first_tagged(paths: Sequence[str], tag: str, after: str = "(^|[-./])") -> str | None:
    # llama.cpp does not escape the tag. Of the characters that we allow in one, only . is special.
    pattern = re.compile(f"{after}{tag}[.-]", re.IGNORECASE)
    return next(filter(pattern.search, paths), None)


def _tags_in(path: str) -> Iterator[str]:
    """The quant in a path, and then longer and longer runs of words around it."""
    stem = _SHARD.sub(r"\1\4", path)[: -len(".gguf")]
    breaks = [match.start() for match in re.finditer("[-./]", stem)]
    quant = _quant_in(stem)
    start, end = quant.span() if quant else (stem.rfind("/") + 1, len(stem))
    starts = {0, start, *(index + 1 for index in breaks if index < start)}
    ends = {len(stem), *(index for index in breaks if index >= end)}
    tags = {stem[first:last] for first in starts for last in ends}
    return filter(_TAG.fullmatch, sorted(tags, key=lambda tag: (len(tag), tag)))


def _quant_in(path: str) -> re.Match[str] | None:
    """The last, since a folder or a base model may be named for another."""
    return max(_QUANT.finditer(path), key=re.Match.start, default=None)


def _bits(path: str) -> int:
    """As `extract_quant_bits`: the first number in the name's last word."""
    number = re.search(r"[-.][a-z_]*(\d{1,9})\w*$", model_name(path), re.IGNORECASE | re.ASCII)
    return int(number[1]) if number else 0
