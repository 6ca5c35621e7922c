"""Hub ids, as people type them or paste them from a browser."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_REPOSITORY = r"(?P<repository>\w[\w.-]*/\w[\w.-]*)"
_HOST = r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/"
_REVISION = r"(?P<revision>\w[\w./-]*?)"
_TYPED = re.compile(rf"(?:{_HOST})?{_REPOSITORY}(?:@{_REVISION})?/?", re.ASCII)
# A repository's page, its list of files, or one file at its top level. A model in a subfolder is
# another model, so its address is not taken.
_PAGE = re.compile(
    rf"{_HOST}{_REPOSITORY}/(?:tree/(?P<tree>\w[\w.%-]*)/?"
    r"|(?:blob|resolve|raw)/(?P<file>\w[\w.%-]*)/[^/]+)",
    re.ASCII,
)
_GGUF_PAGE = re.compile(
    rf"{_HOST}{_REPOSITORY}/(?:blob|resolve|raw)/(?P<revision>\w[\w.%-]*)/(?P<path>.+\.gguf)",
    re.ASCII,
)
_TAGGED = re.compile(r"(?P<hub_id>.+):(?P<tag>\w[\w./-]*)", re.ASCII)


class HubId(NamedTuple):
    repository: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}" if self.revision else self.repository


class GgufId(NamedTuple):
    """A GGUF in a repository, by its tag or its path. With neither, it is llama.cpp's default."""

    hub_id: HubId
    tag: str | None = None
    path: str | None = None


def is_hub_address(text: str) -> bool:
    return bool(re.match(_HOST, text.strip()))


def parse_hub_id(text: str) -> HubId | None:
    """`org/name`, `org/name@revision`, or an address on huggingface.co."""
    if is_hub_address(text):
        text = re.split("[?#]", text.strip())[0]
    if page := _PAGE.fullmatch(text):
        revision = unquote(page["tree"] or page["file"])
        text = page["repository"] if revision == "main" else f"{page['repository']}@{revision}"
    typed = _TYPED.fullmatch(text)
    if not typed or is_hub_address(f"{typed['repository']}/"):
        return None
    return HubId(typed["repository"], typed["revision"])


def parse_gguf_id(text: str) -> GgufId | None:
    """Any Hub id and then `:TAG`, or the address of a .gguf file on huggingface.co."""
    if page := _GGUF_PAGE.fullmatch(re.split("[?#]", text.strip())[0]):
        revision = unquote(page["revision"])
        hub_id = HubId(page["repository"], None if revision == "main" else revision)
        return GgufId(hub_id, path=unquote(page["path"]))
    if (tagged := _TAGGED.fullmatch(text.strip())) and (named := parse_hub_id(tagged["hub_id"])):
        return GgufId(named, tagged["tag"])
    return None
