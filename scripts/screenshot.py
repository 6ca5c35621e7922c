"""docs/output.svg: the README's picture, from real runs of the commands."""

import os
import shlex
import subprocess
import sys

from rich.text import Text

from llmsize.render.export import recorder, svg_of

_COMMANDS = (
    "llmsize kvcache gemma3-27b --batch 16 --ctx 32k",
    "llmsize fit qwen3-32b --gpu h100 --ctx 32k --batch 2",
)
_TERMINAL = {"COLUMNS": "80", "FORCE_COLOR": "1", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}


def svg() -> str:
    console = recorder()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | _TERMINAL
    for command in _COMMANDS:
        arguments = [sys.executable, "-m", *shlex.split(command)]
        done = subprocess.run(arguments, env=environment, capture_output=True, encoding="utf-8")
        if done.stderr:
            raise SystemExit(done.stderr)
        console.print(Text(f"$ {command}", "green"))
        console.print(Text.from_ansi(done.stdout))
    return svg_of(console)
