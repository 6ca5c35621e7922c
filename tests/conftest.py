import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from llmsize.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Standard output with its line wrapping undone."""
        return " ".join(self.out.split())


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("LLMSIZE_MODEL", "FORCE_COLOR", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def empty_stores(monkeypatch, tmp_path_factory):
    """No test sees the models that Ollama, LM Studio, llama.cpp or the Hub keep on this machine."""
    nowhere = tmp_path_factory.getbasetemp() / "empty"
    for name in ("HOME", "USERPROFILE", "OLLAMA_MODELS", "HF_HOME"):
        monkeypatch.setenv(name, str(nowhere))
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "LLAMA_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def run(capsys):
    """Run the command line in this process."""

    def call(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or a JSON value under a temporary folder, and return the path."""

    def save(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
