"""The findings of `check` as GitHub Actions workflow commands."""

from collections.abc import Iterator

from llmsize.checks.check import CheckResult
from llmsize.errors import printable
from llmsize.render.check import changes_by_file, notes, summary

_LEVELS = {"error": "error", "warning": "warning", "advice": "notice"}
_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def to_annotations(result: CheckResult) -> str:
    return "\n".join((*_commands(result), summary(result)))


def _commands(result: CheckResult) -> Iterator[str]:
    for found in result.findings:
        yield _command(
            _LEVELS[found.severity],
            # The log shows the message alone, so it names the place too.
            printable(f"{found.path}:{found.line}:{found.column} {found.code} {found.message}"),
            file=found.path,
            line=found.line,
            col=found.column,
            title=f"{found.code} {found.name}",
        )
    for first, rows in changes_by_file(result):
        message = "\n".join("{}: {} to {} ({})".format(*row) for row in rows)
        yield _command("notice", message, file=first.path, title=f"Since {first.baseline}")
    for note in notes(result):
        yield _command("notice", printable(note), title="llmsize")


def _command(level: str, message: str, **properties: object) -> str:
    listed = (f"{key}={str(value).translate(_IN_PROPERTIES)}" for key, value in properties.items())
    return printable(f"::{level} {','.join(listed)}::{message.translate(_IN_MESSAGES)}")
