import pytest
from hypothesis import given
from hypothesis import strategies as st

import llmsize
from llmsize.sources.hf.hf_config import hf_config
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL, WRITTEN_PRESETS


def test_derived_fields_follow():
    model = llmsize.load(LLAMA_CONFIG, overrides=["hidden_size=8192"])
    assert llmsize.kvcache(model).bytes_per_token == 32 * 2 * 8 * 256 * 2
    gpt2 = llmsize.count(llmsize.load("gpt2", overrides=["hidden_size=120", "context=2k"]))
    assert gpt2.components["mlp"] == 12 * (2 * 120 * 480 + 480 + 120)
    assert gpt2.components["embedding"] == (50257 + 2048) * 120


def test_a_stated_head_size_stays():
    model = llmsize.load(LLAMA_CONFIG | {"head_dim": 128}, overrides=["hidden_size=8192"])
    assert llmsize.kvcache(model).bytes_per_token == 32 * 2 * 8 * 128 * 2


def test_a_part_changes_in_every_block_even_where_one_had_its_own_value():
    model = llmsize.load("gemma4-26b-a4b", overrides=["attention.kv_heads=4"])
    assert llmsize.kvcache(model).bytes_per_token == 4 * 2 * 2 * (25 * 256 + 5 * 512)


def test_one_block_can_change_alone():
    model = llmsize.load("gemma3-4b", overrides=["blocks.local.attention.window=2k"])
    assert llmsize.kvcache(model).total_bytes == 4096 * (29 * 2048 + 5 * 8192)


def test_layers_without_rope_stay_without():
    result = llmsize.rope(llmsize.load("llama4-scout", overrides=["rope.base=1e6"]))
    assert ([one.base for one in result.ropes], result.layers_without_rope) == ([1e6], 12)


def test_more_layers_continue_the_pattern():
    blocks = llmsize.count(llmsize.load("deepseek-v3", overrides=["layers=70"])).blocks
    assert [len(block.layers) for block in blocks] == [3, 67]


def test_it_can_mend_an_impossible_source():
    broken = LLAMA_CONFIG | {"num_key_value_heads": 5}
    assert (
        llmsize.count(llmsize.load(broken, overrides=["attention.kv_heads=8"])).total == LLAMA_TOTAL
    )


def test_the_answer_says_what_changed(run):
    assert "Changed: vocab_size=128,000." in run("count", "--set", "vocab_size=128,000").text


@pytest.mark.parametrize(
    ("assignment", "says"),
    [
        ("attention.kv_head=4", "--set attention.kv_head: unknown key; did you mean kv_heads?"),
        ("moe.top_k=1", "there is no moe part to change; the parts are attention, mlp"),
        ("layers", "takes PATH=VALUE"),
        ("layers=many", "--set layers: expected a whole number"),
        ("attention=4", "name one field"),
        ("blocks.lair.mlp.width=4", "did you mean layer?"),
        ("attention.kv_heads=5", "with attention.kv_heads=5: 32 heads do not divide"),
    ],
)
def test_bad_assignments(run, assignment, says):
    outcome = run("count", "--set", assignment)
    assert outcome.status == 2
    assert says in outcome.err


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_any_order_of_layers_survives_as_a_pattern(local):
    types = ["sliding_attention" if flag else "full_attention" for flag in local]
    config = LLAMA_CONFIG | {"model_type": "mistral", "num_hidden_layers": len(local)}
    model = llmsize.load(config | {"layer_types": types})
    assert [bool(model.blocks[name][0].window) for name in model.layer_blocks] == local


SMALL_SIZES = {"num_hidden_layers": 4, "num_experts_per_tok": 2}
GEMMA4_EXPERTS = {"enable_moe_block": True, "num_experts": 8, "moe_intermediate_size": 64}


@pytest.mark.parametrize(
    ("config", "assignment", "edit"),
    [
        (
            {"model_type": "deepseek_v3", "n_shared_experts": 3},
            "moe.width",
            "moe_intermediate_size",
        ),
        ({"model_type": "deepseek_v4"}, "moe.width", "moe_intermediate_size"),
        ({"model_type": "deepseek_v4"}, "hidden_size", "hidden_size"),
        ({"model_type": "ernie4_5_moe"}, "moe.width", "moe_intermediate_size"),
        ({"model_type": "hunyuan_v1_moe", "num_experts": 4}, "moe.width", "intermediate_size"),
        ({"model_type": "llama4_text"}, "moe.width", "intermediate_size"),
        # Qwen's shared expert has a width of its own, which happens to be the same.
        ({"model_type": "qwen3_next"}, "moe.width", "moe_intermediate_size"),
        ({"model_type": "gemma4_text", **GEMMA4_EXPERTS}, "moe.experts", "num_experts"),
    ],
)
def test_a_change_equals_the_same_edit_to_the_config(config, assignment, edit, write):
    config = config | SMALL_SIZES
    edited = llmsize.count(config | {edit: 1024}).components
    for source in (config, write("saved.yaml", llmsize.spec(config))):
        assert (
            llmsize.count(llmsize.load(source, overrides={assignment: 1024})).components == edited
        )


def test_a_shared_width_that_is_set_does_not_follow():
    model = llmsize.load("deepseek-v3", overrides=["moe.shared_width=100", "moe.width=4096"])
    assert llmsize.count(model).components["shared_experts"] == 58 * 3 * 7168 * 100


def test_experts_and_top_k_make_a_dense_model_sparse():
    model = llmsize.load(LLAMA_CONFIG, overrides=["moe.experts=8", "moe.top_k=2", "mlp.width=100"])
    counts = llmsize.count(model).components
    assert (counts["mlp"], counts["router"]) == (0, 32 * 8 * 4096)
    assert counts["experts"] == 32 * 8 * 3 * 4096 * 100


def test_leading_dense_layers_stay_dense_unless_named():
    same = ["moe.experts=256", "moe.top_k=8"]
    assert llmsize.load("deepseek-v3", overrides=same).blocks == llmsize.load("deepseek-v3").blocks
    named = llmsize.load("deepseek-v3", overrides=[f"blocks.dense.{one}" for one in same])
    assert llmsize.count(named).components["mlp"] == 0


@pytest.mark.parametrize("preset", WRITTEN_PRESETS)
def test_a_preset_follows_a_change_as_its_config_does(preset):
    model = llmsize.load(preset)
    sparse = (
        {"moe.width": 96, "moe.experts": 24} if llmsize.count(model).components["experts"] else {}
    )
    # A config states its head size and its Mamba's width, which a spec may derive.
    wider = {"hidden_size": 2 * model.hidden_size} if model.settings.extra_weights else {}
    ours, theirs = (
        llmsize.count(llmsize.load(source, overrides=sparse | wider)).components
        for source in (model, hf_config(model))
    )
    assert ours == theirs
