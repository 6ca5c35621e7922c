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


class HubId(NamedTuple):
    repository: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}" if self.revision else self.repository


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
