"""`check --gpu` on training recipes.

Llama 3.1 8B is 15 GiB in bf16, so full training, at 8 bytes a parameter or more, cannot fit a 24
GiB card. QLoRA at one short sequence is well within it.
"""

from unittest.mock import Mock

import pytest

from llmsize.training.recipes import reading
from tests.training.recipes.samples import TORCHTUNE, as_text, deepspeed

QLORA = """\
base_model: llama3.1-8b
adapter: qlora
load_in_4bit: true
lora_r: 16
lora_target_linear: true
sequence_len: 1024
micro_batch_size: 1
gradient_checkpointing: true
"""
LARGE_BATCH = QLORA.replace("micro_batch_size: 1", "micro_batch_size: 64")
FULL = """\
model_name_or_path: llama3.1-8b
per_device_train_batch_size: 1
fsdp: full_shard auto_wrap
"""
NO_LENGTH = as_text(TORCHTUNE | {"tokenizer": {"max_seq_len": None}})


@pytest.fixture
def check(run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("model.yaml", run("spec", "smollm2-135m").out)

    def call(recipe, *args):
        write("recipe.yaml", recipe)
        return run("check", *args, "--json").json

    return call


def found(result):
    return [(one["code"], one["line"]) for one in result["findings"] if one["code"][0] != "A"]


def test_a_recipe_that_fits_passes(check):
    result = check(QLORA, "--gpu", "4090")
    assert (result["ok"], result["checked"], found(result)) == (True, 2, [])


def test_one_that_does_not_fails_at_the_line_to_change(check):
    result = check(LARGE_BATCH, "--gpu", "4090")
    assert (result["ok"], found(result)) == (False, [("B105", 7)])
    assert "set `micro_batch_size: " in result["findings"][0]["message"]


def test_with_no_gpu_it_is_passed_over(check):
    result = check(LARGE_BATCH)
    assert (result["ok"], result["skipped_files"]) == (True, ["recipe.yaml"])


def test_the_gpu_may_come_from_pyproject(check, write):
    write("pyproject.toml", '[tool.llmsize]\ngpu = "4090"\nbatch = 1\n')
    assert found(check(LARGE_BATCH, "recipe.yaml", "--skip-others")) == [("B105", 7)]


def test_an_excluded_recipe_is_left_out(check):
    assert check(LARGE_BATCH, "--gpu", "4090", "--exclude", "recipe.yaml")["ok"]


@pytest.mark.parametrize(
    ("more", "machine", "ok"),
    [
        ("", ["--gpu", "h100"], False),
        ("", ["--gpu", "8xh100"], True),
        ("", ["--gpu", "h100", "--num-gpus", "8"], True),
        ("num_processes: 8\n", ["--gpu", "h100"], True),
        ("num_processes: 1\n", ["--gpu", "8xh100"], False),
        ("num_processes: 16\n", ["--gpu", "8xh100"], False),
    ],
)
def test_a_recipe_keeps_its_own_count_of_gpus(check, more, machine, ok):
    """16 bytes a parameter are 120 GiB, or 15 GiB on each of eight."""
    assert check(FULL + more, "recipe.yaml", *machine)["ok"] is ok


def test_a_layout_may_not_need_more_gpus_than_there_are(check):
    recipe = QLORA + "dp_shard_size: 4\nfsdp: [full_shard]\n"
    assert found(check(recipe, "recipe.yaml", "--gpu", "2xh100")) == [("B105", 9)]


def test_an_unread_key_is_a_warning_at_its_line(check):
    recipe = QLORA + "peft_use_dora: true\n"
    result = check(recipe, "--gpu", "4090")
    assert (result["ok"], found(result)) == (True, [("W105", 9)])
    assert not check(recipe, "--gpu", "4090", "--strict")["ok"]


def test_a_bad_value_is_an_error_in_the_file_that_has_it(check, write):
    write("zero.json", deepspeed(7))
    (finding,) = check(QLORA + "deepspeed: zero.json\n", "--gpu", "4090")["findings"]
    assert (finding["path"], finding["line"], finding["code"]) == ("zero.json", 3, "E102")


@pytest.mark.parametrize(
    "recipe",
    [QLORA.replace("llama3.1-8b", "/models/gone"), QLORA + "deepspeed: gone.json\n", NO_LENGTH],
)
def test_one_that_cannot_be_sized_fails_only_if_it_was_named(check, recipe):
    result = check(recipe, "--gpu", "4090")
    assert (result["ok"], result["not_checked"]) == (True, 1)
    assert {code for code, _ in found(check(recipe, "recipe.yaml", "--gpu", "4090"))} == {
        "W101",
        "B105",
    }


def test_ctx_is_only_for_a_recipe_with_no_length(check):
    assert check(NO_LENGTH, "recipe.yaml", "--gpu", "4090", "--ctx", "512")["ok"]
    assert check(QLORA, "recipe.yaml", "--gpu", "4090", "--ctx", "128k")["ok"]


def test_a_machine_that_cannot_train_fails_no_recipe_that_was_found(check):
    result = check(QLORA, "--gpu", "4090,3060")
    assert (result["ok"], result["not_checked"]) == (True, 1)


@pytest.mark.parametrize(
    "content",
    [
        "base_model: llama3.1-8b\ndatasets: [a]\nlicense: mit\n",
        "model_name_or_path: llama3.1-70b\ntemplate: llama3\ninfer_backend: vllm\n",
    ],
)
def test_a_model_card_or_a_chat_config_is_no_recipe(check, content):
    assert check(content, "--gpu", "4090")["skipped_files"] == ["recipe.yaml"]


def test_a_damaged_recipe_is_an_error(check):
    result = check(QLORA + "\tbf16: true\n", "--gpu", "4090")
    assert (result["ok"], found(result)) == (False, [("E101", 9)])


@pytest.mark.parametrize(
    "content", [QLORA + "{% if bf16 %}\nbf16: true\n{% endif %}\n", "base_model: a\n\tlicense: b\n"]
)
def test_a_template_or_a_file_that_may_be_no_recipe_is_only_not_checked(check, content):
    result = check(content, "--gpu", "4090")
    assert (result["ok"], [code for code, _ in found(result)]) == (True, ["W101"])


def test_what_the_tool_refuses_fails_once_at_its_line(check):
    result = check(QLORA + "optimizer: adamw_8bit\ntensor_parallel_size: 2\n", "--gpu", "h100")
    assert (result["ok"], found(result)) == (False, [("B105", 9)])
    assert result["findings"][0]["message"].startswith("optimizer: axolotl refuses")


def test_sft_is_said_to_be_assumed_and_doubted_at_a_name_that_suggests_dpo(check):
    result = check("model_name_or_path: llama3.2-1b\ndataset_name: dpo-mix\n", "--gpu", "h100")
    assert (result["ok"], found(result)) == (True, [("W105", 2)])
    assert any("SFT is assumed" in note for note in result["assumptions"])


def test_from_sends_a_recipe_to_the_paths(run, write):
    outcome = run("check", "--from", write("recipe.yaml", QLORA), "--gpu", "4090")
    assert outcome.status == 2
    assert "without --from" in " ".join(outcome.err.split())


@pytest.mark.parametrize(("flags", "readings"), [((), 1), (("--num-gpus", "2"), 2)])
def test_a_recipe_is_read_again_only_to_add_what_it_leaves_out(check, monkeypatch, flags, readings):
    resolve = Mock(wraps=reading.resolve)
    monkeypatch.setattr(reading, "resolve", resolve)
    assert check(QLORA, "--gpu", "4090", *flags)["ok"]
    assert resolve.call_count == readings
