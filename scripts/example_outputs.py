"""The output under each example in the manual, from a real run of its command.

In a `console` block, whatever stands under `$ llmsize ...` is replaced by what that prints. If it
ends with a line of `...`, only as many paragraphs are kept as stand above that line. A command with
nothing under it is left so.
"""

import io
import os
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from llmsize.cli.main import main

_CUT = "..."
_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```)", re.DOTALL | re.MULTILINE)
_EXAMPLE = re.compile(r"^(\$ llmsize (?:.*\\\n)*+.*\n)((?:(?!\$ ).*\n)+)", re.MULTILINE)
_PLAIN_TERMINAL = {"COLUMNS": "80", "TTY_COMPATIBLE": "0", "FORCE_COLOR": ""}


def refreshed(page: str) -> str:
    return _BLOCK.sub(lambda block: _EXAMPLE.sub(_rerun, block[0]), page)


def _rerun(example: re.Match[str]) -> str:
    command, shown = example[1], example[2].strip("\n")
    if not shown:
        return example[0]
    paragraphs = _printed(command).split("\n\n")
    if shown.endswith(f"\n{_CUT}") or shown == _CUT:
        kept = shown.removesuffix(_CUT).strip("\n").count("\n\n") + 1
        if kept < len(paragraphs):
            return command + "\n\n".join(paragraphs[:kept]) + f"\n{_CUT}\n"
    return command + "\n\n".join(paragraphs) + "\n"


def _printed(command: str) -> str:
    """Both streams, as a terminal of 80 columns shows them."""
    _, _, *args = shlex.split(command.replace("\\\n", ""), comments=True)
    screen = io.StringIO()
    with patch.dict(os.environ, _PLAIN_TERMINAL), redirect_stdout(screen), redirect_stderr(screen):
        main(args)
    return "\n".join(line.rstrip() for line in screen.getvalue().splitlines()).strip("\n")
