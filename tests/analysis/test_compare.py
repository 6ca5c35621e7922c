import pytest

import llmsize
from tests.samples import LLAMA_SPEC


def test_varying_one_field(run):
    models = run("compare", "--vary", "attention.kv_heads=32,8,1", "--json").json["models"]
    assert [model["kv_total_bytes"] for model in models] == [2**32, 2**30, 2**27]
    assert [model["ratios"]["kv_total_bytes"] for model in models] == [1, 1 / 4, 1 / 32]


def test_varying_a_flag_and_a_field_for_two_models(run):
    args = ("llama3-8b", "phi4", "--vary", "ctx=1k,2k", "--vary", "layers=1,3")
    models = run("compare", *args, "--json").json["models"]
    assert models[0]["model"] == "llama3-8b, ctx=1k, layers=1"
    assert [model["kv_total_bytes"] for model in models] == [
        2 * layers * kv_heads * 128 * 2 * ctx
        for kv_heads in (8, 10)
        for ctx in (1024, 2048)
        for layers in (1, 3)
    ]


def test_set_and_vary_change_the_model_together(run):
    call = ("compare", "--set", "attention.heads=4", "--vary", "attention.kv_heads=2,4")
    assert run(*call).out.startswith("llama3-8b (changed: attention.heads=4): attention.kv_heads")
    models = run(*call, "--json").json["models"]
    assert [model["kv_bytes_per_token"] for model in models] == [
        2 * 32 * n * 1024 * 2 for n in (2, 4)
    ]


def test_columns_are_named_as_the_values_were_given(run):
    columns = llmsize.compare("llama3-8b", vary={"attention.window": [None, 1024]}).models
    assert [column.model for column in columns] == ["window=None", "window=1024"]
    widths = ("--vary", "mlp.width=1024,2048", "--vary", "moe.width=512")
    assert "mlp.width=1024, moe.width=512" in run("compare", "deepseek-v3", *widths).out
    assert run("compare", "gpt2", "phi4", "--vary", "").status == 0


def test_models_are_measured_at_one_context(run):
    result = run("compare", "llama3-8b", "gpt2", "--json").json
    assert result["ctx"] == 1024
    assert result["models"][1]["kv_total_bytes"] == 1024 * 12 * 2 * 768 * 2
    assert result["models"][1]["ratios"]["longest_wavelength"] is None


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["gpt2"], "needs two models"),
        (["--vary", "model=gpt2,phi4"], "takes its models as arguments"),
        (["--vary", "layers"], "a field and its values"),
        (["--vary", "attention.kv_heads=8,5"], "32 heads do not divide among 5"),
    ],
)
def test_bad_calls(run, args, says):
    outcome = run("compare", *args)
    assert outcome.status == 2
    assert says in outcome.err


def test_models_of_one_name_are_told_apart_by_their_files(run, write):
    paths = [str(write(name, LLAMA_SPEC)) for name in ("a.yaml", "b.yaml")]
    assert [one["model"] for one in run("compare", *paths, "--json").json["models"]] == paths
