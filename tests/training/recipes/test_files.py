"""Finding a recipe's files and its model, flags beside it, and what bad input is told."""

import io

import pytest

import llmsize
from llmsize.errors import LlmsizeError, unreadable
from llmsize.sources.documents import DocumentFile
from llmsize.sources.load import load
from llmsize.sources.presets import preset_files
from llmsize.training.recipes.reading import base_model
from llmsize.training.recipes.table import recipe_data
from tests.training.recipes.samples import (
    AXOLOTL,
    AXOLOTL_LORA,
    AXOLOTL_QLORA,
    FACTORY,
    FSDP,
    TORCHTUNE,
    TORCHTUNE_LORA,
    TRL,
    as_text,
    deepspeed,
)


@pytest.fixture
def train(run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(recipe, *args):
        write("recipe.yaml", as_text(recipe))
        return run("train", "--from", "recipe.yaml", *args)

    return call


def offline(source):
    if "/" in source:
        raise unreadable("is not in the cache; go online")
    return load(source)


def test_the_recipe_gives_the_model_and_the_run(train):
    """Llama 3.2 1B has 16 layers. Rank 8 on q (2048 + 2048) and o (2048 + 2048)."""
    result = train(TORCHTUNE_LORA, "--json").json
    assert (result["trainable"], result["batch"], result["ctx"]) == (16 * 8 * 8192, 2, 512)
    assert result["unread"] == []


def test_python_takes_a_path(write):
    assert llmsize.train(from_file=write("recipe.yaml", as_text(AXOLOTL))).ctx == 512


def test_standard_input_is_read_once(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(as_text(TRL).encode())))
    assert run("train", "--from", "-", "--json").json["batch"] == 8


def test_model_and_set_win_over_the_recipe(train):
    assert train(AXOLOTL, "gpt2", "--json").json["trainable"] == 124_439_808
    one, two = (train(AXOLOTL, "--set", f"layers={n}", "--json").json["trainable"] for n in (1, 2))
    assert two - one == 60_821_504  # One layer of Llama 3.2 1B.


def test_settings_are_in_the_files_own_words(read):
    settings = read(AXOLOTL | {"micro_batch_size": 4, "sequence_len": 99}, ctx=128).settings
    assert settings["micro_batch_size"] == "4"
    assert settings["gradient_checkpointing"] == "false (default)"
    assert "sequence_len" not in settings


@pytest.mark.parametrize(
    ("recipe", "flags"),
    [
        (AXOLOTL_QLORA | {"quantize_moe_experts": True}, ["--quant", "none"]),
        (TRL | {"reward_funcs": ["a"], "use_vllm": True, "beta": 0.1}, ["--method", "sft"]),
        (TRL | {"fsdp": "shard_grad_op offload", "num_processes": 2}, ["--zero", "2"]),
        (TRL | {"fsdp": "shard_grad_op", "num_processes": 2}, ["--num-gpus", "1"]),
        (
            TRL | {"deepspeed": deepspeed(3, sub_group_size=5), "num_processes": 2},
            ["--framework", "transformers"],
        ),
        (TRL | {"num_processes": 8}, ["--gpu", "2xh100"]),
        (TRL, ["--recompute", "none"]),
        (TRL | {"gradient_accumulation_steps": 2}, ["--global-batch", "64"]),
    ],
)
def test_a_flag_drops_what_it_contradicts(train, recipe, flags):
    outcome = train(recipe, *flags)
    assert (outcome.status, outcome.err) == (0, "")


def test_sharding_from_a_flag_is_done_as_the_tool_would(read):
    assert read(AXOLOTL, zero=3, num_gpus=2).request.precision == "mixed"
    assert read(AXOLOTL, zero=2, num_gpus=2).request.framework == "deepspeed"


def test_a_named_file_is_found_above_the_recipe(run, write):
    write("project/configs/zero.json", deepspeed(3))
    recipe = write("project/runs/a/recipe.yaml", as_text(TRL | {"deepspeed": "configs/zero.json"}))
    assert run("train", "--from", recipe, "--num-gpus", 2, "--json").json["zero"] == 3


def test_a_given_file_stands_in_for_a_named_one(read):
    reading = read(TRL | {"deepspeed": "gone.json"}, deepspeed(1))
    assert (reading.request.zero, reading.labels) == (1, ("recipe.yaml", "other1.yaml"))


def test_accelerate_may_name_the_deepspeed_config(read, write):
    write("zero.json", deepspeed(1))
    launcher = {
        "distributed_type": "DEEPSPEED",
        "deepspeed_config": {"deepspeed_config_file": "zero.json"},
    }
    assert read(TRL, launcher).request.zero == 1


def test_with_a_stage_given_a_missing_file_is_unread(read):
    assert read(TRL | {"deepspeed": "gone.json"}, zero=3).unread == ("deepspeed",)


@pytest.mark.parametrize(
    ("recipe", "says"),
    [
        (TORCHTUNE | {"tokenizer": {"max_seq_len": None}}, "sets no limit on a sequence"),
        (TRL | {"max_length": None}, "sets no limit on a sequence"),
        (TRL | {"num_generations": 4}, "no limit on GRPO's prompts"),
        (TRL | {"fsdp": "full_shard"}, "recipe.yaml:3:1: fsdp: shards over GPUs"),
        (AXOLOTL_LORA | {"fsdp_config": {"fsdp_version": 2}}, "fsdp_config: shards over GPUs"),
        (AXOLOTL_LORA | {"sequence_length": 4096}, "did you mean sequence_len?"),
        (as_text(TRL) + "max_length: 64\nmax_length: 128\n", "4:1: max_length: is given twice"),
    ],
)
def test_a_doubt_is_a_warning(read, recipe, says):
    (warning,) = read(recipe).warnings
    assert says in warning


def test_the_last_of_a_repeated_key_is_used(read):
    assert read(as_text(TRL) + "max_length: 64\nmax_length: 128\n").request.ctx == 128


def test_a_repeated_key_is_no_doubt_where_its_values_agree(read):
    reading = read(as_text(TRL) + "max_length: 64\nmax_length: 64\n")
    assert (reading.request.ctx, reading.warnings) == (64, ())


def test_a_repeated_key_hides_no_other_fault(read):
    text = as_text(TRL) + "seed: 1\nseed: 2\nlimits: {max_length: 4,096}\n"
    with pytest.raises(LlmsizeError, match=r"recipe\.yaml:5:.* 4,096 is two entries"):
        read(text)


@pytest.mark.parametrize(
    ("recipe", "says"),
    [
        (TRL | {"max_length": "long"}, "recipe.yaml:3:1: max_length: expected a length"),
        (TRL | {"use_peft": "maybe"}, ":3:1: use_peft: expected true or false"),
        (TRL | {"max_length": "${HOME}"}, "'${HOME}' is only known when the file runs"),
        (TRL | {"max_length": "${max_length}"}, "is only known when the file runs"),
        (TRL | {"deepspeed": "gone.json"}, ":3:1: deepspeed: gone.json is not found; give it"),
        (TRL | {"deepspeed": deepspeed(4)}, ":5:5: deepspeed.zero_optimization.stage: 4 is not"),
        (TRL | {"deepspeed": deepspeed(3), "fsdp": True}, "FSDP and DeepSpeed are both on"),
        (
            TRL | {"use_peft": True, "lora_target_modules": ["nope"]},
            ":4:1: lora_target_modules: 'nope'",
        ),
        (TRL | {"use_peft": True, "lora_target_modules": "q(_proj"}, "not a regular expression"),
        (AXOLOTL | {"tensor_parallel_size": 3}, ":4:1: tensor_parallel_size: "),
        (AXOLOTL | {"adapter": "lora"}, "lora_r: is missing; add it, or give --lora"),
        (AXOLOTL | {"rl": "dop"}, "rl: 'dop' is not a value that llmsize knows; did you mean dpo?"),
        (AXOLOTL | {"base_model": "no-such-model"}, ":1:1: base_model: no-such-model: "),
        (TORCHTUNE | {"tokenizer": 5}, "tokenizer: expected keys and values"),
        (TORCHTUNE | {"model": {"_component_": "my.model"}}, "is not a builder whose shape"),
        ({"model_name_or_path": "gpt2", "template": "a", "export_dir": "b"}, "or export; give one"),
        (FSDP, "names no model; give MODEL"),
        ({"hidden_size": 8, "model_type": "llama"}, "describes a model; give it as MODEL"),
        ({"name": "CI"}, "is no recipe of axolotl"),
        ("vllm serve gpt2 --max-model-len 512\n", "give it to fit or speed"),
        ("", "is empty; give a recipe"),
    ],
)
def test_bad_input_gets_one_line(train, recipe, says):
    outcome = train(recipe)
    assert (outcome.status, outcome.out) == (2, "")
    assert says in " ".join(outcome.err.split())


def test_files_that_do_not_go_together_are_refused(read):
    with pytest.raises(LlmsizeError, match=r"is a recipe, and so is recipe\.yaml"):
        read(TRL, AXOLOTL)
    with pytest.raises(LlmsizeError, match="torchtune does not use a file of this kind"):
        read(TORCHTUNE, FSDP)


@pytest.mark.parametrize("content", [AXOLOTL, FACTORY, TRL, TORCHTUNE, FSDP, deepspeed(2)])
def test_as_a_model_it_is_sent_to_from(run, write, content):
    outcome = run("train", write("recipe.yaml", as_text(content)))
    assert outcome.status == 2
    assert "--from" in outcome.err


def test_a_model_may_be_a_folder_beside_the_recipe(write):
    config = {"model_type": "gpt2", "n_layer": 3, "n_embd": 64, "n_head": 2}
    write("project/models/mine/config.json", config)
    recipe = write("project/recipe.yaml", as_text(TRL | {"model_name_or_path": "models/mine"}))
    assert base_model([DocumentFile(str(recipe))], load).layers == 3


@pytest.mark.parametrize(
    ("repository", "preset"),
    [
        ("NousResearch/Llama-2-7b-hf", "llama2-7b"),
        ("unsloth/Llama-3.2-1B", "llama3.2-1b"),
        ("Qwen/Qwen3-4B-Instruct-2507", "qwen3-4b"),
    ],
)
def test_offline_a_known_copy_is_read_as_its_preset(write, repository, preset):
    recipe = write("recipe.yaml", as_text(TRL | {"model_name_or_path": repository}))
    model = base_model([DocumentFile(str(recipe))], offline)
    assert model.name == preset
    assert f"the preset {preset}, which has its shape" in model.origin.warnings[0]


@pytest.mark.parametrize("repository", ["someone/Llama-3.2-1B", "unsloth/Llama-3.2-1B-bnb-4bit"])
def test_offline_a_like_name_is_not_enough(write, repository):
    recipe = write("recipe.yaml", as_text(TRL | {"model_name_or_path": repository}))
    with pytest.raises(LlmsizeError, match="is not in the cache; give MODEL too"):
        base_model([DocumentFile(str(recipe))], offline)


def test_the_table_of_models_names_presets():
    data = recipe_data("models")
    builders = {source for source in data["builders"].values() if "/" not in source}
    assert builders | data["same_shape"].keys() <= preset_files().keys()
