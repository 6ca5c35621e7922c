"""`llmsize validate`, as a user meets it."""

import subprocess
import sys

import pytest

import llmsize
from llmsize.sources.presets import preset_files
from llmsize.specs.problems import shape_problems
from llmsize.validation.reduce import reduced
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC, LLAMA_TOTAL


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def rows(outcome):
    return {check.pop("name"): check for check in outcome.json["checks"]}


def test_importing_the_command_leaves_torch_alone():
    code = "import sys, llmsize.cli.validate; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_the_extra_it_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    outcome = run("validate")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "pip install '.[validate]'" in outcome.err


@pytest.mark.parametrize("flag", ["--device", "--against"])
def test_an_unknown_choice_is_refused(run, flag):
    outcome = run("validate", flag, "tpu")
    assert outcome.status == 2
    assert f"{flag}: 'tpu' is not one of" in outcome.err


def test_transformers_takes_a_preset_a_spec_and_a_changed_config(run, write):
    pytest.importorskip("transformers")

    def total(*args):
        outcome = run("validate", *args, "--against", "transformers", "--json")
        assert outcome.status == 0
        return next(c["measured"] for c in outcome.json["checks"] if c["name"] == "params.total")

    assert total("gpt2") == 124_439_808
    assert total(write("mine.yaml", LLAMA_SPEC)) == LLAMA_TOTAL
    assert (
        total(write("config.json", LLAMA_CONFIG), "--set", "layers=31") == LLAMA_TOTAL - 218_112_000
    )
    refused = run("validate", "gpt2", "--against", "transformers", "--set", "attention.sinks=true")
    assert refused.status == 2
    assert "use --against reference" in refused.err


def test_each_row_says_where_it_was_measured(run, torch):
    outcome = run("validate", "llama3-8b", "--device", "cpu", "--json")
    assert (outcome.status, outcome.json["ok"], outcome.json["device"]) == (0, True, "cpu")
    assert rows(outcome)["params.total"] == {
        "predicted": LLAMA_TOTAL,
        "measured": LLAMA_TOTAL,
        "status": "ok",
        "device": "meta",
        "size": "full",
    }
    cache = rows(outcome)["cache.decode_bytes"]
    # Sequences x tokens x layers x keys and values x KV heads x head size x bytes.
    assert cache["measured"] == 2 * 16 * 2 * 2 * 2 * 128 * 2
    assert (cache["device"], cache["size"]) == ("cpu", "reduced")
    assert "Running the reduced model on cpu" in outcome.err


def test_the_largest_models_fit_the_page(run, torch):
    outcome = run("validate", "deepseek-v3", "--device", "cpu")
    assert outcome.status == 0
    assert "params.total 671,026,404,352 671,026,404,352 ok" in outcome.text
    assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("args", "unmeasured"),
    [
        (("gpt2", "--device", "meta"), ("cache", "flops")),
        (("gpt2", "--set", "context=3"), ("cache", "flops")),
        (("deepseek-v4-flash",), ("cache", "flops")),
        (("gpt2", "--set", "extra_weights=[{name: mix, shape: [3, 5]}]"), ("flops",)),
    ],
)
def test_what_was_not_run_is_never_ok(run, torch, args, unmeasured):
    outcome = run("validate", *args, "--json")
    assert outcome.status == 0
    skipped = [row for name, row in rows(outcome).items() if name.startswith(unmeasured)]
    assert {(row["status"], row["measured"]) for row in skipped} == {("not measured", None)}
    assert rows(outcome)["params.total"]["status"] == "ok"


def test_it_leaves_torch_as_it_was(torch):
    state = torch.get_rng_state()
    llmsize.validate(llmsize.load("gpt2", overrides={"dtype": "fp16"}), device="cpu")
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_default_dtype() == torch.float32


@pytest.mark.parametrize("preset", preset_files())
def test_a_reduced_preset_is_small_and_keeps_its_blocks(preset):
    model = llmsize.load(preset)
    small = reduced(model)
    assert list(shape_problems(small)) == []
    assert set(small.layer_blocks) == set(model.layer_blocks)
    assert llmsize.count(small).total < 30e6
