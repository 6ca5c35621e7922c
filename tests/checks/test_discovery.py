"""Which files `check` takes for models, by their content, and which it leaves out."""

import re
from pathlib import Path

import pytest
import yaml

from llmsize import LlmsizeError, check
from tests.samples import LLAMA_CONFIG, META_PARAMS, NANOTRON, NEOX_PYTHIA

UNTYPED = {key: value for key, value in LLAMA_CONFIG.items() if key != "model_type"}
GLA = {"model_type": "gla", "hidden_size": 4096, "num_hidden_layers": 32, "num_heads": 16}
MODELS = [LLAMA_CONFIG, META_PARAMS, NANOTRON, {"model_type": "x", "llm_config": LLAMA_CONFIG}]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("name", ["big.json", "run.yml"])
@pytest.mark.parametrize("data", MODELS)
def test_a_model_of_any_name_is_held_to_a_budget(write, name, data):
    path = write(name, data)
    assert codes(check(path.parent, max_params="1B")) == ["B101"]
    assert codes(check(path, skip_others=True, max_params="1B")) == ["B101"]


def test_a_long_list_of_quantized_modules_does_not_hide_a_config(write):
    padding = {"ignored_modules": [f"model.layers.{index}.mlp" for index in range(60_000)]}
    write("tokens.json", padding)
    result = check(write("big.json", LLAMA_CONFIG | padding).parent, max_params="1B")
    assert (codes(result), result.skipped) == (["B101"], 1)


def test_the_hook_is_given_every_json_and_yaml_file():
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    names = ["a/mamba_1B.json", "params.json", "20B.yml", "B.YAML", "a.py", "json"]
    assert [name for name in names if re.search(hook["files"], name)] == names[:4]


def test_a_file_with_no_vocabulary_is_judged_by_the_rest(write):
    """Pythia 70M has 18,915,328 parameters outside its embedding and head."""
    folder = write("70M.yml", NEOX_PYTHIA).parent
    [over] = check(folder, max_params="18.9M").findings
    assert "over the budget" in over.message
    within = check(folder, max_params="1B", max_kv_cache="1GiB", strict=True)
    assert within.ok
    assert "there is no vocabulary" in within.assumptions[0]


def test_a_budget_that_an_unknown_vocabulary_could_break_fails(write):
    """With its tokenizer, Pythia 70M has 70,426,624."""
    [finding] = check(write("70M.yml", NEOX_PYTHIA), max_params="71M", ignore="A").findings
    assert (finding.code, "could break it" in finding.message) == ("B101", True)
    stated = write("70M.yml", NEOX_PYTHIA | {"padded_vocab_size": 50_304})
    assert check(stated, max_params="71M").ok
    assert not check(stated, max_params="70M").ok


@pytest.mark.parametrize(
    "data",
    [
        GLA,
        LLAMA_CONFIG | {"model_type": "wombat", "architectures": ["Wombat"]},
        GLA | {"architectures": ["WombatForSequenceClassification"], "rms_norm_eps": 1e-6},
        {"model_type": "wombat_vl", "architectures": ["WombatVLModel"], "llm_config": GLA},
        {"model_type": "openelm", "architectures": ["OpenELMForCausalLM"], "model_dim": 1280},
        {"d_model": 2560, "n_layer": 64, "vocab_size": 50_277, "ssm_cfg": {}},
        UNTYPED,
        {"model_type": "chatglm", "hidden_size": 4096, "num_layers": 28, "inner_hidden_size": 9},
        {"model_type": "vila", "hidden_size": 8, "architectures": ["V"], "llm_cfg": LLAMA_CONFIG},
        {"model": {"d_model": 4096, "n_layers": 32, "n_heads": 32, "max_seq_len": 2048}},
        NEOX_PYTHIA | {"attention_config": [[["rwkv"], 6]]},
    ],
)
def test_what_looks_like_a_decoder_and_cannot_be_read_is_a_warning(write, data):
    folder = write("7B.json", data).parent
    assert (codes(check(folder)), check(folder).not_checked) == (["W101"], 1)
    assert not check(folder, max_params="1B").ok


@pytest.mark.parametrize(
    "data",
    [
        {"zero_optimization": {"stage": 2}, "hidden_size": 4096},
        {"base_model": "org/m", "model_type": "LlamaForCausalLM", "datasets": []},
        {"model": {"hidden_size": 256, "num_layers": 2, "vocab_size": 9000, "cell": "lstm"}},
        GLA | {"model_type": "new_vit", "patch_size": 16},
        UNTYPED | {"type_vocab_size": 2},
        {"model_type": "distilbert", "dim": 768, "n_layers": 6, "n_heads": 12},
        {"model_type": "openai", "llm_config": {"temperature": 0.2}},
        {"model_type": "new_clip", "architectures": ["NewClipModel"], "text_config": GLA},
        {"dim": 64, "n_layers": 2, "n_heads": 4, "lr": 0.001, "dataset": "weather"},
        {"dim": [256, 512], "n_layers": [4, 8], "n_heads": [4, 8], "vocab_size": 9000},
        {"vocab_file": "vocab.json", "seq_length": 2048},
        "num_layers: {{ layers }}\nhidden_size: 8\nnum_attention_heads: 2\n",
    ],
)
def test_other_files_give_no_finding_and_are_listed(write, data):
    other = write("other.yaml", data)
    result = check(write("config.json", LLAMA_CONFIG).parent, strict=True)
    assert (result.findings, result.skipped, result.skipped_files) == ((), 1, (str(other),))


def test_a_config_json_of_an_unknown_type_with_no_sizes_is_no_decoder(write):
    write("app/config.json", {"model_type": "xgboost", "max_depth": 6})
    result = check(write("config.json", LLAMA_CONFIG).parent, strict=True)
    assert (result.ok, result.skipped) == (True, 1)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("params.json", '{"dim": 4096, "n_layers": 32, "n_heads": 32,}', "E101"),
        ("params.json", {key: META_PARAMS[key] for key in META_PARAMS if key != "n_heads"}, "E102"),
        ("7B.yaml", yaml.safe_dump(LLAMA_CONFIG) + "<<<<<<< HEAD\n", "E101"),
        ("7B.yaml", yaml.safe_dump(LLAMA_CONFIG) + "hidden_size: 8\n", "E101"),
    ],
)
def test_a_damaged_model_is_an_error(write, name, content, code):
    assert codes(check(write(name, content).parent)) == [code]


@pytest.mark.parametrize(
    ("glob", "left"),
    [
        ("tests", ["big.json"]),
        ("tests/", ["big.json"]),
        ("old", ["big.json", "tests/a.json"]),
        ("tests/*.json", ["big.json", "tests/old/b.json"]),
        ("./tests/**", ["big.json"]),
        ("/tests", ["big.json"]),
        ("/old", ["big.json", "tests/a.json", "tests/old/b.json"]),
        ("b*.json", ["tests/a.json"]),
        ("a.json,b.json", ["big.json"]),
    ],
)
def test_exclude(here, write, glob, left):
    names = ["big.json", "tests/a.json", "tests/old/b.json"]
    for name in names:
        write(name, LLAMA_CONFIG)
    by_flag = check(exclude=glob, max_params="1B")
    write("pyproject.toml", f'[tool.llmsize]\nmax-params = "1B"\nexclude = ["{glob}"]\n')
    for result in (by_flag, check(), check(*names, skip_others=True)):
        assert [finding.path for finding in result.findings] == left
        assert sorted(result.skipped_files) == [name for name in names if name not in left]


def test_the_flag_adds_to_the_projects_list_and_the_report_names_them(here, run, write):
    for name in ("a.json", "b.json", "c.json"):
        write(name, LLAMA_CONFIG)
    write("pyproject.toml", '[tool.llmsize]\nexclude = "a.json"\n')
    outcome = run("check", "--exclude", "b.json")
    assert "1 file checked, 2 passed over" in outcome.text
    assert "Passed over: a.json, b.json." in outcome.text


def test_a_flags_glob_that_matches_nothing_is_only_a_warning(here, run, write):
    for name in ("a.json", "old/b.json"):
        write(name, LLAMA_CONFIG)
    write("docs/index.json", {"title": "Not a model"})
    write("pyproject.toml", '[tool.llmsize]\nexclude = "gone"\n')
    outcome = run("check", "--strict", "--exclude", "old,olf,docs")
    assert (outcome.status, "olf" in outcome.out) == (0, False)
    assert outcome.err == "warning: --exclude: 'olf' matches none of the files to check\n"
    assert run("check", "a.json", "--skip-others", "--exclude", "old").err == ""


def test_excluding_every_model_is_no_pass(here, write):
    write("a.json", LLAMA_CONFIG)
    with pytest.raises(LlmsizeError, match="no model but for the 1 excluded"):
        check(exclude="*.json")


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("[tool.llmsize]\nexclude = 3", "expected globs"),
        ('[tool.llmsize]\nexclude = ["a**"]', "expected a glob"),
        ('[tool.llmsize.files."*"]\nexclude = ["a"]', "is for the whole project"),
    ],
)
def test_a_bad_exclude_is_refused(here, write, table, says):
    write("a.json", LLAMA_CONFIG)
    write("pyproject.toml", table)
    with pytest.raises(LlmsizeError, match=says):
        check()
