"""Settings in pyproject.toml."""

import pytest

from llmsize import check
from tests.samples import LLAMA_SPEC


def over(result):
    return [finding.path.rpartition("/")[2] for finding in result.findings]


def test_a_later_glob_overrides_and_a_flag_overrides_all(write, tmp_path):
    write(
        "pyproject.toml",
        '[tool.llmsize]\nmax-params = "9B"\n'
        '[tool.llmsize.files."edge/**"]\nmax-params = "1B"\n'
        '[tool.llmsize.files."edge/exempt.yaml"]\nmax-params = 9e9\n',
    )
    for name in ("top.yaml", "edge/deep/big.yaml", "edge/exempt.yaml"):
        write(name, LLAMA_SPEC)
    assert over(check(tmp_path)) == ["big.yaml"]
    assert check(tmp_path, max_params="9B").ok


@pytest.mark.parametrize(
    ("glob", "applies"),
    [
        ("a/b/m.yaml", True),
        ("a", True),
        ("./a/*/", True),
        ("**/m.yaml", True),
        ("a/**/b/*.yaml", True),
        ("*.yaml", False),
        ("a/*.yaml", False),
        ("b/**", False),
    ],
)
def test_globs_start_at_the_project_wherever_it_is_run(write, monkeypatch, glob, applies):
    write("pyproject.toml", f'[tool.llmsize.files."{glob}"]\nmax-params = "1B"\n')
    monkeypatch.chdir(write("a/b/m.yaml", LLAMA_SPEC).parent)
    result = check("m.yaml")
    assert result.ok != applies
    assert any("matches no file" in warning for warning in result.warnings) != applies


def test_the_nearest_file_with_our_table_holds(write, tmp_path):
    write("pyproject.toml", '[tool.llmsize]\nmax-params = "1B"\n')
    write("own/pyproject.toml", "[tool.llmsize]\n")
    write("template/pyproject.toml", "{{ not toml }}")
    write("own/a.yaml", LLAMA_SPEC)
    write("template/b.yaml", LLAMA_SPEC)
    assert over(check(tmp_path)) == ["b.yaml"]


def test_strict_can_be_for_some_files(write):
    write("pyproject.toml", '[tool.llmsize.files."new"]\nstrict = true\n')
    unaligned = LLAMA_SPEC.replace("128256", "128257")
    assert check(write("old/m.yaml", unaligned)).ok
    assert not check(write("new/m.yaml", unaligned)).ok


def test_a_baseline_is_found_beside_the_project(write):
    write("pyproject.toml", '[tool.llmsize]\nbaseline = "base.yaml"\nmax-growth = 0\n')
    assert check(write("base.yaml", LLAMA_SPEC)).ok
    assert not check(write("models/m.yaml", LLAMA_SPEC.replace("14336", "14344"))).ok


def test_max_growth_waits_for_a_baseline(write):
    write("pyproject.toml", "[tool.llmsize]\nmax-growth = 5\n")
    path = write("m.yaml", LLAMA_SPEC)
    waiting, compared = check(path), check(path, baseline="llama3.2-1b")
    assert (waiting.ok, waiting.budgets) == (True, {})
    assert waiting.warnings[0].startswith("max-growth is set and not enforced")
    assert (compared.ok, compared.warnings) == (False, ())
    assert not check(path, ignore="max-growth").warnings


@pytest.mark.parametrize(
    "table",
    [
        "tool.llm-size",
        "tool.llm_size",
        "llmsize",
        "tools.llmsize",
        "tool.LLMSize",
        "tool.llmsise",
        '"tool.llmsize"',
    ],
)
def test_a_table_with_nearly_our_name_is_a_warning(run, write, table):
    project = write("pyproject.toml", f'[{table}]\nmax-params = "1B"\n')
    outcome = run("check", write("models/m.yaml", LLAMA_SPEC))
    assert outcome.status == 0
    assert f"{project}: [{table}] is not read" in outcome.err


def test_other_uses_of_our_name_are_no_warning(write):
    write(
        "pyproject.toml",
        '[dependency-groups]\nllmsize = ["llmsize"]\n[tool.llm]\n[tool.llmsize]\n'
        '[tool.uv.sources]\nllmsize = {path = "."}\n',
    )
    assert check(write("m.yaml", LLAMA_SPEC)).warnings == ()


@pytest.mark.parametrize("form", ["table", "markdown", "github"])
def test_a_pass_says_what_the_files_were_held_to(run, write, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    write("a.yaml", LLAMA_SPEC)
    write("b.yaml", LLAMA_SPEC)
    assert "Budgets" not in run("check", "--format", form).out
    write("pyproject.toml", "[tool.llmsize]\n")
    assert "Budgets: none. Settings from pyproject.toml." in run("check", "--format", form).text
    write("pyproject.toml", '[tool.llmsize]\nmax-params = "9B"\nfiles."a.yaml".max-active = "9B"')
    outcome = run("check", "--format", form)
    assert outcome.status == 0
    assert (
        "Budgets: max-params, max-active (1 of 2 files). Settings from pyproject.toml."
        in outcome.text
    )


def test_a_budget_that_is_left_out_is_not_listed(write):
    project = write("pyproject.toml", '[tool.llmsize]\nmax-params = "1B"\nmax-active = "9B"\n')
    result = check(write("m.yaml", LLAMA_SPEC), ignore="max-params")
    assert (result.budgets, result.settings_files) == ({"max-active": 1}, (str(project),))


def test_a_budget_that_select_leaves_out_is_mentioned(write):
    write("pyproject.toml", '[tool.llmsize]\nselect = ["E"]\n')
    path = write("m.yaml", LLAMA_SPEC)
    assert "max-params is set and not enforced" in check(path, max_params="1B").warnings[0]
    assert not check(path, max_params="1B", ignore="B101").warnings


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('max_params = "1B"', "tool.llmsize.max_params: unknown key; did you mean max-params?"),
        ("max-params = true", "tool.llmsize.max-params: expected a count"),
        ('strict = "maybe"', "tool.llmsize.strict: expected true or false"),
        ('ignore = ["X1"]', "tool.llmsize.ignore: 'X1' is not a rule"),
        ("select = []", "tool.llmsize.select: selects no rule"),
        ("baseline = 3", "tool.llmsize.baseline: expected"),
        ('files = ["a"]', "tool.llmsize.files: expected a table"),
        ('files."a".tp = 0', 'tool.llmsize.files."a".tp: must be at least 1'),
        ('files."../a".tp = 1', "expected a glob inside the project"),
        ('"a/**".tp = 1', '[tool.llmsize.files."GLOB"]'),
        ("tp = 4\nnum-gpus = 6", "num-gpus"),
        ("tp = ", "is not valid TOML"),
    ],
)
def test_a_bad_setting_is_refused_with_its_file_and_key(run, write, text, says):
    project = write("pyproject.toml", f"[tool.llmsize]\n{text}\n")
    outcome = run("check", write("m.yaml", LLAMA_SPEC))
    assert outcome.status == 2
    assert outcome.err.startswith(f"error: {project}:")
    assert says in outcome.err


def test_a_bad_setting_is_found_on_its_own_line(run, write):
    text = (
        '[tool.other]\ntp = 0\n[tool.llmsize]\ntp = 2  # tp\n[tool.llmsize.files."*"]\n  tp = 0\n'
    )
    project = write("pyproject.toml", text)
    assert run("check", write("a.yaml", LLAMA_SPEC)).err.startswith(f"error: {project}:6:3: ")


def test_vllms_names_are_settings_too(write):
    write("pyproject.toml", "[tool.llmsize]\ntensor-parallel-size = 3\n")
    assert [finding.code for finding in check(write("a.yaml", LLAMA_SPEC)).findings] == ["E301"]


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="max_params"):
        check(max_param="1B")
