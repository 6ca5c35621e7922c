"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
from pathlib import Path

import pytest

import llmsize
from scripts.example_outputs import refreshed
from scripts.generate_docs import DOCS, PAGES

ROOT = Path(__file__).parent.parent
TEXTS = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(DOCS.glob("*.md")))}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for text in TEXTS.values() for block in pattern.findall(text)]


COMMANDS = sorted(
    {
        command
        for block in blocks("console")
        for command in re.findall(r"^\$ llmsize (.*)", block.replace("\\\n", ""), re.MULTILINE)
    }
)


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    texts = [(DOCS / name).read_text("utf-8"), PAGES[name]()]
    if name.endswith(".svg"):  # Its markup varies with Rich's version, and its words do not.
        texts = [re.sub(r"(?s)<style>.*</style>|<.*?>|&#160;|\s", "", text) for text in texts]
    assert texts[0] == texts[1], "run python -m scripts.generate_docs"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs(run, command):
    if command.startswith("validate"):
        pytest.importorskip("torch")
    outcome = run(*shlex.split(command.partition(" > ")[0], comments=True))
    assert outcome.status in (0, 1), outcome.err
    assert outcome.out


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)
def test_the_output_under_each_example_is_current(page):
    if re.search(r"^\$ llmsize validate.*\n(?![$`])", TEXTS[page], re.MULTILINE):
        pytest.importorskip("torch")
    assert TEXTS[page] == refreshed(TEXTS[page]), "run python -m scripts.generate_docs"


def test_stale_output_is_replaced_and_cut_where_it_was():
    page = "```console\n$ llmsize count gpt2\nold\n...\n$ llmsize rope\n```\n"
    headline = "gpt2: 124M parameters, 475 MiB in fp32"
    assert refreshed(page) == page.replace("old", headline)


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:30])
def test_python_runs(code):
    exec(code, {"llmsize": llmsize})


@pytest.mark.parametrize(
    "text", [b for b in blocks("yaml") if "vocab_size" in b], ids=lambda b: b[:20]
)
def test_a_spec_loads(write, text):
    assert llmsize.count(llmsize.load(write("example.yaml", text))).total > 0


def test_every_spec_field_has_a_meaning():
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\|(.*)\|$", TEXTS[DOCS / "spec-fields.md"], re.MULTILINE)
    assert len(rows) > 100
    assert [key for key, meaning in rows if not re.sub(r"`.*?`|\W", "", meaning)] == []


def test_the_gpu_file_loads(write):
    [text] = [block for block in blocks("yaml") if "bandwidth_gb_s" in block]
    assert llmsize.speed(llmsize.load("llama3-8b"), gpu=write("card.yaml", text)).ttft_ms > 0


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]
