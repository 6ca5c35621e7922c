"""Asking the system: its programs, its files and its variables."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from llmsize.errors import printable, shortened
from llmsize.hardware.devices import Kind

ROOT = Path("/")
TIMEOUT_S = 5
# Where WSL and ROCm put their tools, which is often not on PATH.
_TOOL_FOLDERS = ("usr/lib/wsl/lib", "opt/rocm/bin")


class ReportedGpu(NamedTuple):
    """A GPU as its driver describes it. Sizes are in bytes."""

    kind: Kind
    name: str
    total: int
    free: int | None = None
    unified: bool = False
    compute_capability: str | None = None
    gfx_target: str | None = None
    gpu_cores: int | None = None
    uuid: str = ""


class ToolError(Exception):
    """A program is there, and gave no answer. The message is a sentence for the notes."""


def ask(program: str, *arguments: str) -> str | None:
    """What it prints, or None if it is not installed."""
    folders = (*os.get_exec_path(), *(str(ROOT / folder) for folder in _TOOL_FOLDERS))
    if not (path := shutil.which(program, path=os.pathsep.join(folders))):
        return None
    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{program} gave no answer in {TIMEOUT_S} s.") from None
    except OSError as error:
        raise ToolError(f"{program} could not be run ({error.strerror}).") from None
    if done.returncode:
        reason = first_line(done.stderr.strip() or done.stdout) or f"status {done.returncode}"
        raise ToolError(f"{program} failed: {reason}")
    return done.stdout


def unreadable_answer(program: str, answer: str) -> ToolError:
    return ToolError(f"{program}'s answer was not understood: {first_line(answer) or 'nothing'}")


def first_line(text: str) -> str:
    return shortened(printable(text.strip().partition("\n")[0].strip()))


def read(path: Path | str) -> str:
    """A file under the root, or nothing if it cannot be read."""
    try:
        return (ROOT / path).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def read_table(path: Path | str) -> dict[str, int]:
    """A file with a name and a number on each line."""
    lines = (line.partition(" ") for line in read(path).splitlines())
    return {name: number(text) or 0 for name, _, text in lines}


def paths(pattern: str) -> list[Path]:
    return list(ROOT.glob(pattern))


def number(text: object) -> int | None:
    """None for the likes of `[N/A]` and `max`."""
    digits = str(text).strip()
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None


def visible(cards: Sequence[ReportedGpu], variable: str, notes: list[str]) -> list[ReportedGpu]:
    """Those that it lists, by index or start of UUID. As in CUDA, a bad entry ends the list."""
    if (listed := os.environ.get(variable)) is None or not cards:
        return list(cards)
    chosen: list[int] = []
    for entry in map(str.strip, listed.split(",")):
        matches = [
            index
            for index, card in enumerate(cards)
            if entry == str(index) or (entry.startswith("GPU-") and card.uuid.startswith(entry))
        ]
        if len(matches) != 1 or matches[0] in chosen:
            break
        chosen += matches
    notes.append(f"{variable}={first_line(listed)} leaves {len(chosen)} of {len(cards)} GPUs.")
    return [cards[index] for index in chosen]
