import os
import shlex
from types import SimpleNamespace

import psutil
import pytest

from llmsize.hardware.detection import system
from llmsize.hardware.machine import MachineOptions
from llmsize.units import GIB


class Computer:
    """Stand-in programs and system files, with 64 GiB of RAM of which 50 are free."""

    def __init__(self, root):
        self.root = root

    def file(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def script(self, name, body, folder="bin"):
        self.file(f"{folder}/{name}", f"#!/bin/sh\n{body}")
        (self.root / folder / name).chmod(0o755)

    def program(self, name, answers, folder="bin"):
        """It prints the first answer whose key is among its arguments, and otherwise fails."""
        cases = (
            f"*{shlex.quote(key)}*) printf '%s\\n' {shlex.quote(text)};;"
            for key, text in answers.items()
        )
        self.script(name, f'case "$*" in {" ".join(cases)} *) exit 1;; esac', folder)

    def nvidia(self, *rows, folder="bin"):
        query = "--query-gpu=name,memory.total,memory.free,uuid,compute_cap --format=csv,noheader"
        self.program("nvidia-smi", {query: "\n".join(rows)}, folder)

    def machine(self, gpu="auto", **options):
        return MachineOptions.read({"gpu": gpu, **options}).machine


@pytest.fixture
def computer(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    memory = SimpleNamespace(total=64 * GIB, available=50 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    for name in list(os.environ):
        if name.endswith(("_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")):
            monkeypatch.delenv(name)
    return Computer(tmp_path)
