"""docs/output.svg: the README's picture, from real runs of the commands."""

import io
import os
import shlex
import subprocess
import sys

from rich.console import Console
from rich.text import Text

_COMMANDS = (
    "llmsize kvcache gemma3-27b --batch 16 --ctx 32k",
    "llmsize fit qwen3-32b --gpu h100 --ctx 32k --batch 2",
)
_TERMINAL = {"COLUMNS": "80", "FORCE_COLOR": "1", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}


def svg() -> str:
    console = Console(file=io.StringIO(), record=True, width=80)
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | _TERMINAL
    for command in _COMMANDS:
        arguments = [sys.executable, "-m", *shlex.split(command)]
        done = subprocess.run(arguments, env=environment, capture_output=True, encoding="utf-8")
        if done.stderr:
            raise SystemExit(done.stderr)
        console.print(Text(f"$ {command}", "green"))
        console.print(Text.from_ansi(done.stdout))
    return console.export_svg(title="llmsize", unique_id="llmsize", code_format=_TEMPLATE)


# Rich's own template fetches a font from the web.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""
