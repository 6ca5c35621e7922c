"""What the readers of start-up logs share. Every pattern here takes time linear in the log."""

import ast
import re
import warnings
from collections.abc import Iterator

from llmsize.errors import shortened
from llmsize.serving.launches.launch import Argument

# SGLang's line of arguments is the longest that matters, at about 20,000.
_MAX_LINE_CHARACTERS = 100_000
_MAX_VALUE_CHARACTERS = 4000

NUMBER = r"(-?\d[\d,]{0,20}(?:\.\d{1,20})?)"

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[][(){},]""")
_PAIR = re.compile(r"""\s*+['"]?(\w++)['"]?\s*+[:=](.*)""")
_ERROR = re.compile(r"\b[A-Za-z.]{0,60}(?:Error|Exception): [^\n]{1,400}")
# Each of these only reports that another process failed.
_ECHOES = ("See root cause", "initialization failed", "See stack trace")


def plain_text(log: str) -> str:
    """With no colour codes. A progress bar's carriage returns do not count as lines."""
    return _COLOUR.sub("", log).replace("\r", " ")


def last_start(log: str, anchor: str) -> str:
    """A service's log may hold many starts. The earlier ones are blanked, so lines keep count."""
    start = max(0, log.rfind(anchor))
    return "\n" * log.count("\n", 0, start) + log[start:]


def numbers_after(pattern: str, log: str) -> list[float]:
    """The number in each match of a pattern that holds `NUMBER`."""
    return [float(text.replace(",", "")) for text in re.findall(pattern, log)]


def settings_after(anchor: str, log: str) -> Iterator[Argument]:
    """The pairs of a Python dict or repr, which may hold values that are no literals."""
    if (start := log.rfind(anchor)) < 0:
        return
    line = log.count("\n", 0, start) + 1
    start += len(anchor)
    text = log[start : start + _MAX_LINE_CHARACTERS].partition("\n")[0]
    text = re.sub(r"^\s*+(?:\{|\w++\()", "", text)
    for item in _top_level_items(text):
        if pair := _PAIR.match(item):
            yield Argument(pair[1], _literal(pair[2].strip()), line)


def first_error(log: str) -> str | None:
    """The exception that stopped it, and not those that followed from that."""
    errors = (match[0].strip() for match in _ERROR.finditer(log))
    error = next((one for one in errors if not any(echo in one for echo in _ECHOES)), None)
    return shortened(error, 200) if error else None


def _top_level_items(text: str) -> Iterator[str]:
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        if depth < 0 or (depth == 0 and token[0] == ","):
            yield text[start : token.start()]
            start = token.end()
        if depth < 0:
            return
    yield text[start:]


def _literal(text: str) -> object:
    """`literal_eval` only builds values, and runs nothing."""
    if len(text) > _MAX_VALUE_CHARACTERS:
        return shortened(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError, OverflowError):
        return text
