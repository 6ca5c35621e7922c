"""The formats, the baseline's table, and users' text in each."""

import pytest

from llmsize import check
from tests.samples import LLAMA_SPEC, LLAMA_TOTAL

BROKEN = LLAMA_SPEC.replace("kv_heads: 8", "kv_heads: 5")
ODD_NAME = "::a,b%|[red]\n\x1b[2J.yaml"


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_finding_is_one_line_however_long(run, write):
    write("m.yaml", BROKEN)
    assert run("check").out.splitlines() == [
        "Failed: 1 file checked; 1 error",
        "",
        "m.yaml:6:24 E201 attention.kv_heads: 32 heads do not divide among 5 KV heads; use 4 or 8",
    ]


def test_json_keeps_the_path_as_it_is(run, write):
    write(ODD_NAME, BROKEN)
    answer = run("check", "--json").json
    [finding] = answer["findings"]
    assert (answer["ok"], finding["path"], finding["line"]) == (False, ODD_NAME, 6)


def test_a_path_stays_text_in_a_terminal(run, write):
    write(ODD_NAME, BROKEN)
    assert run("check").out.splitlines()[2].startswith(r"./::a,b%|[red]\n\x1b[2J.yaml:6:24 E201")


def test_a_path_stays_in_its_markdown_cell(run, write):
    write(ODD_NAME, BROKEN)
    row = run("check", "--format", "markdown").out.splitlines()[-1]
    assert row.replace(r"\|", "").count("|") == 5
    assert r"\[red\]" in row


def test_a_path_and_a_key_stay_in_their_annotation(run, write):
    write(ODD_NAME, LLAMA_SPEC + '"x\\n::stop-commands::%0A": 1\n')
    annotation, summary = run("check", "--format", "github").out.splitlines()
    _, command, message = annotation.split("::", 2)
    assert command == (
        r"error file=%3A%3Aa%2Cb%25|[red]%0A\x1b[2J.yaml,line=9,col=1,title=E102 bad-value"
    )
    assert r"x\n::stop-commands::%250A" in message
    assert summary == "Failed: 1 file checked; 1 error"


def test_annotations_have_githubs_levels(run, write):
    write("m.yaml", LLAMA_SPEC.replace("14336", "20001"))
    lines = run("check", "m.yaml", "--tp", 2, "--format", "github").out.splitlines()
    assert [line.split()[0] for line in lines[:-1]] == ["::error", "::notice", "::warning"]


def test_a_baseline_shows_each_figure(run, write):
    path = write("m.yaml", LLAMA_SPEC.replace("kv_heads: 8", "kv_heads: 32"))
    changes = {change.figure: change for change in check(path, baseline="llama3-8b").changes}
    assert changes["total"].before == LLAMA_TOTAL
    assert changes["total"].after == LLAMA_TOTAL + 32 * 2 * 24 * 128 * 4096
    assert changes["kv_total_bytes"].growth == 3
    for name in ("table", "markdown", "github"):
        outcome = run("check", path, "--baseline", "llama3-8b", "--format", name)
        assert outcome.status == 0
        assert "+300.0%" in outcome.out


def test_both_models_are_measured_at_one_context(write):
    short = write("short.yaml", LLAMA_SPEC.replace("context: 8192", "context: 2048"))
    result = check(write("m.yaml", LLAMA_SPEC), baseline=short, max_growth=0)
    assert result.ok
    assert {change.growth for change in result.changes} == {0}


def test_a_context_past_the_models_is_a_warning(run, write):
    outcome = run("check", write("m.yaml", LLAMA_SPEC), "--ctx", "32k", "--max-kv-cache", "4GiB")
    assert outcome.status == 0
    assert "past sample's context" in outcome.err
