import json

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL


@pytest.mark.parametrize(
    "changes",
    [
        {"hidden_size": 4096.0},
        {"time_step_limit": [0.0, float("inf")]},
        {"model_type": "Llama"},
        {"head_dim": None, "rope_scaling": None},
        {"model_type": "mistral", "sliding_window": -1},
        {"quantization_config": "what"},
    ],
)
def test_harmless_oddities(write, changes):
    assert llmsize.count(llmsize.load(write("a.json", LLAMA_CONFIG | changes))).total == LLAMA_TOTAL


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"num_hidden_layers": -2}, ":5:2: num_hidden_layers: must be at least 1, not -2"),
        ({"num_hidden_layers": True}, "num_hidden_layers: expected a whole number"),
        ({"num_hidden_layers": 10**9}, "past the limit of 10,000 layers"),
        ({"hidden_size": None}, "hidden_size: is null"),
        ({"num_key_value_heads": 5}, ":8:2: num_key_value_heads: 32 heads do not divide among 5"),
        ({"tie_word_embeddings": "maybe"}, "expected true or false"),
        ({"rope_scaling": {"type": "spiral"}}, "rope_scaling.type: RoPE scaling 'spiral'"),
        ({"rope_scaling": {"type": "linear"}}, "linear scaling needs factor"),
        ({"model_type": "qwen3", "layer_types": ["full_attention"]}, "1 entries for 32 layers"),
        ({"model_type": "wombat"}, "'wombat' is not a known model type; its keys are nearest to"),
        ({"model_type": "bert"}, "bert has an encoder"),
        ({"model_type": None}, "If it is built alike, add --as llama"),
        ({"peft_type": "LORA", "base_model_name_or_path": "org/base"}, "base model, 'org/base'"),
    ],
)
def test_a_bad_config_is_named_by_its_own_key(run, write, changes, says):
    outcome = run("count", write("config.json", LLAMA_CONFIG | changes))
    assert outcome.status == 2
    assert says in outcome.err


def test_an_unknown_type_can_be_read_as_a_known_one(run, write):
    path = write("a.json", LLAMA_CONFIG | {"model_type": "wombat"})
    result = run("count", path, "--as", "llama", "--json").json
    assert result["total"] == LLAMA_TOTAL
    assert "Read as llama" in result["assumptions"][0]


def test_a_size_from_the_familys_defaults_is_stated():
    config = {key: value for key, value in LLAMA_CONFIG.items() if key != "intermediate_size"}
    result = llmsize.count(llmsize.load(config))
    assert result.components["mlp"] == 32 * 3 * 4096 * 11008
    assert "llama's defaults: intermediate_size=11008" in result.assumptions[0]


def test_a_misspelt_key_is_a_warning_beside_the_figure(run, write):
    text = json.dumps(LLAMA_CONFIG).replace("num_key_value_heads", "num_key_value_head")
    outcome = run("kvcache", write("a.json", text), "--json")
    assert outcome.json["bytes_per_token"] == 512 * 1024
    assert "did you mean num_key_value_heads?" in outcome.err


def test_a_repeated_key_takes_its_last_value_with_a_warning(run, write):
    text = json.dumps(LLAMA_CONFIG).replace("{", '{"hidden_size": 8,')
    outcome = run("count", write("a.json", text), "--json")
    assert outcome.json["total"] == LLAMA_TOTAL
    assert "hidden_size: is given twice" in outcome.err


def test_layer_lists_may_run_on_for_mtp_layers():
    config = LLAMA_CONFIG | {"model_type": "qwen3", "layer_types": ["full_attention"] * 33}
    assert llmsize.load(config | {"num_nextn_predict_layers": 1}).settings.layers == 32


def test_two_names_for_one_size_that_disagree_are_a_warning():
    assert not llmsize.load(LLAMA_CONFIG | {"n_layer": 32}).origin.warnings
    [warning] = llmsize.count(llmsize.load(LLAMA_CONFIG | {"n_layer": 40})).warnings
    assert warning.startswith("n_layer: differs from num_hidden_layers")


def test_as_also_covers_an_unknown_type_inside_a_wrapper():
    config = {"model_type": "llava", "text_config": LLAMA_CONFIG | {"model_type": "wombat"}}
    assert llmsize.count(llmsize.load(config, as_type="llava")).total == LLAMA_TOTAL
