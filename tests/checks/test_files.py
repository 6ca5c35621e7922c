"""Which files are checked, which are passed over, and the exit status."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from llmsize import check
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC

ROOT = Path(__file__).parents[2]
BROKEN = LLAMA_SPEC.replace("kv_heads: 8", "kv_heads: 5")
SIZES = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}

OTHERS = [
    ("config.json", {"port": 8080}),
    ("config.json", '{\n  // the port\n  "port": 8080\n}'),
    ("config.json", [1, 2]),
    ("config.json", {"model_type": "bert", **SIZES}),
    ("config.json", {"model_type": "dinov2", "architectures": ["Dinov2Model"], **SIZES}),
    ("config.json", {"model_type": "marian", "is_encoder_decoder": True, **SIZES}),
    ("adapter_config.json", {"peft_type": "LORA", "base_model_name_or_path": "a/b"}),
    ("params.json", {"dim": 4096, "n_layers": 32, "vocab_size": 32000}),
    ("results.json", {"score": 1, "config": LLAMA_CONFIG}),
    ("recipe.yaml", "base_model: a/b\nmodel_type: llama\nlearning_rate: 1e-4\n"),
    ("lstm.yaml", "vocab_size: 100\nhidden_size: 64\nlayers: 2\ndropout: 0.1\n"),
    ("chart.yaml", "replicas: {{ .Values.replicas }}\n{{- end }}\n"),
    ("pods.yml", "kind: Pod\n---\nkind: Service\n"),
    ("stack.yaml", "Bucket: !Ref Name\n"),
    ("empty.yaml", ""),
    ("binary.yaml", b"\xff\x00\x80\x81\x82"),
]
DAMAGED = [
    ("config.json", json.dumps(LLAMA_CONFIG)[:40]),
    ("config.json", ""),
    ("config.json", "version https://git-lfs.github.com/spec/v1\n"),
    ("config.json", {key: value for key, value in LLAMA_CONFIG.items() if key != "model_type"}),
    ("llama.json", json.dumps(LLAMA_CONFIG)[:-1]),
    ("model.yaml", LLAMA_SPEC.replace("14336", "14,336")),
    ("model.yaml", LLAMA_SPEC.replace("attention", "atention").replace("layers", "layer")),
    ("model.yaml", "vocab_size: 100\nhidden_size: 64\nlayers: 2\n"),
    ("MODEL.YML", BROKEN.encode("utf-16")),
]


@pytest.mark.parametrize(("name", "content"), OTHERS)
def test_other_files_are_passed_over(write, tmp_path, name, content):
    write("model.yaml", LLAMA_SPEC)
    other = write(f"other/{name}", content)
    result = check(tmp_path)
    assert (result.checked, result.skipped, result.findings) == (1, 1, ())
    assert check(other, skip_others=True).ok


@pytest.mark.parametrize(("name", "content"), DAMAGED)
def test_a_damaged_model_is_never_passed_over(run, write, tmp_path, name, content):
    path = write(name, content)
    assert run("check", tmp_path).status == 1
    assert run("check", path, "--skip-others").status == 1


def test_all_files_are_checked_once_and_in_order(write, tmp_path):
    paths = [write(name, BROKEN) for name in ("a.yaml", "b/a.yaml", "c/a.yaml")]
    result = check(tmp_path, paths[1])
    assert [finding.path for finding in result.findings] == list(map(str, paths))


def test_hidden_and_installed_folders_are_left_alone_unless_named(write, tmp_path):
    write("model.yaml", LLAMA_SPEC)
    write("env/pyvenv.cfg", "")
    for folder in (".cache", "node_modules/x", "env/lib"):
        write(f"{folder}/model.yaml", BROKEN)
    assert check(tmp_path).checked == 1
    assert not check(tmp_path / ".cache").ok


def test_a_missing_path_or_nothing_to_check_is_a_bad_call(run, write, tmp_path):
    write("package.json", {"name": "x"})
    nothing, missing = run("check", tmp_path), run("check", tmp_path / "absent.json")
    assert (nothing.status, missing.status) == (2, 2)
    assert "1 other file passed over" in nothing.err
    assert "absent.json" in missing.err


def test_an_unknown_type_warns_that_it_was_not_checked(run, write, tmp_path):
    write("config.json", {"model_type": "wombat", "architectures": ["WombatForCausalLM"]})
    outcome = run("check", tmp_path)
    assert outcome.status == 0
    assert "0 files checked, 1 not checked" in outcome.text
    assert run("check", tmp_path, "--strict").status == 1


@pytest.mark.parametrize("content", [{"model_type": "wombat"}, "{"])
@pytest.mark.parametrize("rules", [{"select": "B"}, {"ignore": "E,W"}])
def test_a_budget_fails_on_a_file_that_cannot_be_measured(write, content, rules):
    result = check(write("config.json", content), max_params="1T", **rules)
    assert not result.ok
    assert [finding.code for finding in result.findings] == ["B101"]


def test_as_is_only_for_unknown_types(write, tmp_path):
    write("model.yaml", LLAMA_SPEC)
    write("a/config.json", LLAMA_CONFIG | {"model_type": "wombat"})
    result = check(tmp_path, as_type="llama")
    assert (result.ok, result.checked) == (True, 2)
    assert "is read as llama" in result.assumptions[0]


def test_advice_is_for_one_named_file_or_on_request(write, tmp_path):
    path = write("model.yaml", LLAMA_SPEC.replace("layers: 32", "layers: 64"))
    assert [finding.code for finding in check(path, strict=True).findings] == ["A103"]
    assert check(path, strict=True).ok
    assert check(tmp_path, advice=True).findings
    assert check(tmp_path, select="aspect-ratio").findings
    assert not check(tmp_path).findings
    assert not check(path, skip_others=True).findings
    assert not check(path, select="E").findings


def test_ignore_wins_over_select(run, write):
    path = write("config.json", LLAMA_CONFIG | {"vocab_size": 1001, "rope_theta": 10})
    outcome = run("check", path, "--select", "e,w2", "--ignore", "W201", "--json")
    assert [finding["code"] for finding in outcome.json["findings"]] == ["W203"]


@pytest.mark.parametrize(
    "flags",
    [
        "--select E999",
        "--ignore E,",
        "--max-params lots",
        "--max-kv-cache 16",
        "--max-growth 5%",
        "--baseline llama3-8b --max-growth 0.05",
        "--baseline absent.json",
        "--as wombat",
        "--format xml",
    ],
)
def test_a_bad_flag_is_named(run, write, flags):
    outcome = run("check", write("model.yaml", LLAMA_SPEC), *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert flags.split()[-2] in outcome.err


def test_the_presets_and_the_example_pass(run):
    assert run("check", ROOT / "presets").status == 0
    example = check(ROOT / "examples/budgets")
    assert (example.ok, example.checked, example.warnings) == (True, 2, ())


def test_the_hook_takes_any_changed_file(run, write):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    paths = [write(f"{index}/{name}", content) for index, (name, content) in enumerate(OTHERS)]
    handed = [path for path in paths if re.search(hook["files"], path.as_posix())]
    command = shlex.split(hook["entry"])[1:]
    assert run(*command, *handed).status == 0
    assert run(*command, *handed, write("model.yaml", BROKEN)).status == 1


@pytest.mark.parametrize("content", [LLAMA_CONFIG | {"model_type": "new"}, '{"model_type": '])
def test_each_file_is_opened_once(write, monkeypatch, content):
    path, opened, usual = write("model/config.json", content), [], Path.open
    monkeypatch.setattr(Path, "open", lambda self, *args: opened.append(self) or usual(self, *args))
    assert check(path.parent, as_type="llama").checked == 1
    assert opened == [path]


def test_a_preset_is_checked_by_name(run):
    assert run("check", "llama3-8b", "--max-params", "9B").status == 0
    assert "B101" in run("check", "Llama-3-8B", "--max-params", "1B").out
    assert "choose from gpt-oss-120b, gpt-oss-20b" in run("check", "gpt-oss").err
