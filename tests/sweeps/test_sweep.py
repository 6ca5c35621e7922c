"""`--vary`. A row must be what the command says alone, and caches are by hand arithmetic."""

import io
import itertools
import sys

import pytest

import llmsize
from tests.samples import LLAMA_SPEC, META_PARAMS

CALLS = {
    "count": ("", "dtype", "bf16", "fp32"),
    "kvcache": ("--batch 4", "kv-dtype", "bf16", "fp8"),
    "flops": ("", "attention", "causal", "full"),
    "rope": ("", "ctx", "1k", "4k"),
    "weights": ("", "quant", "Q4_K_M", "fp8"),
    "fit": ("--gpu 4090", "ctx", "2k", "8k"),
    "speed": ("--gpu h100", "batch", "1", "8"),
    "plan": ("--among h100=2", "max-tpot", "20", "50"),
    "train": ("--gpu h100 --lora 8 --ctx 1k", "checkpointing", "false", "true"),
}


def llama_cache_bytes(ctx, kv_heads=8):
    return 2 * 32 * kv_heads * 128 * 2 * ctx


@pytest.mark.parametrize("command", CALLS)
def test_each_row_is_the_commands_own_answer(run, command):
    flags, name, *values = CALLS[command]
    call = [command, "llama3-8b", *flags.split()]
    varied = [*call, "--vary", f"{name}={','.join(values)}", "--vary", "layers=8,16"]
    rows = run(*varied, "--json").json["rows"]
    for row, (value, layers) in zip(rows, itertools.product(values, (8, 16)), strict=True):
        flag = {"true": [f"--{name}"], "false": []}.get(value, [f"--{name}", value])
        assert row.pop("varied")["layers"] == layers
        assert row == run(*call, *flag, "--set", f"layers={layers}", "--json").json
    table = run(*varied).out
    assert max(map(len, table.splitlines())) <= 80
    assert table.startswith(f"llama3-8b: {command} for each ")


def test_the_last_axis_changes_fastest_and_values_are_in_base_units(run):
    axes = ("--vary", "ctx=1k,2k", "--vary", "attention.kv_heads=32,1", "--vary", "context=4k")
    rows = run("kvcache", *axes, "--json").json["rows"]
    assert [(row["varied"], row["total_bytes"]) for row in rows] == [
        ({"ctx": ctx, "attention.kv_heads": heads, "context": 4096}, llama_cache_bytes(ctx, heads))
        for ctx in (1024, 2048)
        for heads in (32, 1)
    ]


@pytest.mark.parametrize("axis", ["ctx=1k,2k", "--ctx=1k,2k", " ctx = 1024, 2048,", "ctx=[1k],2k"])
def test_an_axis_as_people_type_it(run, axis):
    rows = run("kvcache", f"--vary={axis}", "--json").json["rows"]
    assert [row["total_bytes"] for row in rows] == [
        llama_cache_bytes(1024),
        llama_cache_bytes(2048),
    ]


def test_a_flags_other_names_serve_too(run):
    def layouts(*flags):
        rows = run("fit", "--gpu", "4090", *flags, "--json").json["rows"]
        return [(row["tp"], row["runs_on"]) for row in rows]

    assert layouts("--vary", "tensor-parallel-size=1,2") == [(1, "gpu"), (2, "gpu")]
    assert layouts("--quant", "Q8_0", "--vary", "ngl=all,8") == [(1, "gpu"), (1, "split")]


def test_brackets_keep_a_value_with_commas_whole(run):
    rows = run("fit", "--vary", "gpu=[4090,3060],h100", "--json").json["rows"]
    assert [row["gpu"] for row in rows] == ["rtx-4090,rtx-3060", "h100-sxm"]


def test_default_leaves_a_flag_out_though_the_call_gives_it(run):
    outcome = run("train", "gpt2", "--lora", "4", "--vary", "lora=default,8", "--json")
    assert [row["lora"] for row in outcome.json["rows"]] == [None, 8]
    assert "--lora is varied, so its own value is not used" in outcome.err


def test_models_can_be_varied_and_each_gets_set(run):
    rows = run("count", "--vary", "model=gpt2,phi4", "--set", "layers=2", "--json").json["rows"]
    assert [(row["model"], len(row["blocks"][0]["layers"])) for row in rows] == [
        ("gpt2", 2),
        ("phi4", 2),
    ]


def test_set_and_vary_change_the_model_together(run, write):
    sparse = run("count", "--set", "moe.top_k=2", "--vary", "moe.experts=4,8", "--json").json
    assert [row["components"]["experts"] for row in sparse["rows"]] == [
        experts * 32 * 3 * 4096 * 14336 for experts in (4, 8)
    ]
    no_vocabulary = write("params.json", META_PARAMS | {"vocab_size": -1})
    rows = run("count", no_vocabulary, "--vary", "vocab_size=1024,2048", "--json").json["rows"]
    assert [row["components"]["embedding"] for row in rows] == [1024 * 4096, 2048 * 4096]


def test_the_headline_names_what_set_changed_and_no_axis(run):
    outcome = run("count", "--set", "layers=8", "--vary", "mlp.width=1024,2048")
    assert outcome.out.startswith("llama3-8b (changed: layers=8): count for each mlp.width")


def test_standard_input_is_read_once(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LLAMA_SPEC.encode())))
    assert len(run("count", "-", "--vary", "layers=1,2,3", "--json").json["rows"]) == 3


def test_a_launch_names_the_model_and_can_itself_be_varied(run, write):
    files = [write(f"{name}.sh", f"vllm serve {name} -tp 2") for name in ("gpt2", "phi4")]
    one = run("fit", "--from", files[1], "--gpu", "h100", "--vary", "layers=4,8", "--json").json
    assert [(row["model"], row["tp"]) for row in one["rows"]] == [("phi4", 2)] * 2
    both = run("fit", "--gpu", "h100", "--vary", f"from={files[0]},{files[1]}", "--json").json
    assert [row["model"] for row in both["rows"]] == ["gpt2", "phi4"]


def test_any_row_that_says_no_makes_the_exit_status_1(run):
    assert run("fit", "--vary", "gpu=h100,4090").status == 0
    assert run("fit", "--vary", "gpu=h100,3060").status == 1
    assert run("train", "--gpu", "h100", "--ctx", "1k", "--vary", "lora=default,8").status == 1


def test_values_that_only_clash_together_are_listed_and_warned_of(run):
    outcome = run("train", "gpt2", "--vary", "num-gpus=2,4", "--vary", "tp=2,4", "--json")
    assert [tuple(row["varied"].values()) for row in outcome.json["rows"]] == [
        (2, 2),
        (4, 2),
        (4, 4),
    ]
    [refused] = outcome.json["refused"]
    assert refused["labels"] == {"num_gpus": "2", "tp": "4"}
    assert "at num_gpus=2, tp=4: there is no answer: --num-gpus" in outcome.err


def test_a_refused_value_leaves_the_other_rows_and_is_a_no(run):
    outcome = run("fit", "--gpu", "h100", "--vary", "tp=1,3")
    assert outcome.status == 1
    assert "There is no answer at tp=3." in outcome.out
    assert "32 heads do not divide" in outcome.err


def test_a_rows_own_assumption_is_shown_with_its_value(run):
    axes = ("--vary", "framework=transformers,megatron", "--vary", "batch=1,2")
    text = run("train", "gpt2", "--gpu", "h100", *axes).text
    assert "At framework=megatron: The peak is live tensors, as Megatron holds them" in text


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("count --set layers=4 --vary layers=8,16", "--set layers is varied"),
        ("compare --set layers=4 --vary layers=8,16", "--set layers is varied"),
        ("rope --set rope.base=1000 --vary attention.rope.base=1e4,1e5", "rope.base is varied"),
        ("kvcache --ctx 4k --vary max-model-len=1024,2048", "--ctx is varied"),
        ("kvcache --vary context=8k,16k", "for the tokens in a sequence, vary ctx"),
    ],
)
def test_a_likely_slip_draws_a_warning(run, call, says):
    outcome = run(*call.split())
    assert says in outcome.err
    assert "changed" not in outcome.out


def test_default_is_a_fields_own_value(run):
    rows = run("count", "--vary", "layers=default,16", "--json").json["rows"]
    assert [(row["varied"]["layers"], row["overrides"]) for row in rows] == [
        (32, []),
        (16, ["layers=16"]),
    ]


def test_long_paths_stay_apart_in_the_table(run, write):
    paths = [write(f"{name}.yaml", LLAMA_SPEC) for name in ("first", "second")]
    table = run("count", "--vary", f"model={paths[0]},{paths[1]}").out
    assert "/first.yaml " in table
    assert "/second.yaml " in table


def test_one_changed_model_among_others_is_named_in_its_own_row():
    text = str(llmsize.count(vary={"model": [llmsize.load("gpt2", overrides="layers=2"), "phi4"]}))
    assert "changed" not in text
    assert "\ngpt2 layers=2 " in text


def test_numpy_values_are_numbers():
    rows = llmsize.count(vary={"layers": pytest.importorskip("numpy").arange(2, 4)}).rows
    assert [row.varied for row in rows] == [{"layers": 2}, {"layers": 3}]


def test_only_a_terminal_leaves_columns_out(run):
    call = ("train", "--gpu", "h100", "--vary", "lora=none,16", "--vary", "checkpointing=off,on")
    assert "No room for: " in run(*call).out
    for kind in ("markdown", "html"):
        text = run(*call, "--format", kind).out
        assert "Model state" in text
        assert "No room" not in text


def test_the_plot_is_of_a_figure_that_both_axes_move(run):
    axes = ("--vary", "moe.experts=64,128,256", "--vary", "moe.top_k=4,8")
    assert "Active against moe.experts" in run("count", "qwen3-30b-a3b", *axes).out


def test_a_warning_says_where_it_applies(run):
    assert run("kvcache", "--vary", "ctx=8k,16k").err.startswith("warning: at ctx=16k: 16,384")
    everywhere = run("kvcache", "--ctx", "16k", "--vary", "batch=1,2").err
    assert everywhere.count("\n") == 1
    assert everywhere.startswith("warning: 16,384")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("kvcache --vary ctx", "a flag or a field and its values"),
        ("kvcache --vary ctx=8k,long", "--vary ctx: expected a length"),
        ("kvcache --vary kv_heads=1,2", "did you mean attention.kv_heads?"),
        ("kvcache --vary attention.kv_head=1,2", "did you mean kv_heads?"),
        ("kvcache --vary attention.kv_heads=8,5", "--vary attention.kv_heads=5: "),
        ("kvcache --vary explain=true,false", "no flag of this command"),
        ("count --vary vocab_size=32,000", "write 32,000 as 32000"),
        ("count --vary layers=[1,2", "brackets"),
        ("count gpt2 --vary model=phi4,gpt2", "leave MODEL out"),
        ("fit --vary tp=1,2 --vary tensor_parallel_size=4", "twice"),
        ("fit --gpu h100 --vary tp=3,5", "--vary tp=3: "),
        ("train --vary sequence_len=1k,2k", "did you mean ctx?"),
        ("count --vary num_key_value_heads=1,2", "did you mean attention.kv_heads?"),
        ("fit --vary ctx=4k,8k --vary max-model-len=1024,2048", "under two names"),
        ("count --vary mlp.width=1024,2048 --vary mlp.expand=2,4", "under two names"),
        ("train --seq-len 1k", "there is no --seq-len; did you mean --ctx?"),
        ("speed --vary batch=1,2", "error: speed needs --gpu"),
        ("count nothing --vary layers=1,2", "error: nothing: "),
    ],
)
def test_a_bad_sweep_is_one_line(run, call, says):
    outcome = run(*call.split())
    [line] = outcome.err.splitlines()
    assert (outcome.status, outcome.out) == (2, "")
    assert says in line


def test_a_grid_has_a_limit():
    assert len(llmsize.rope(vary={"ctx": range(1, 1001)}).rows) == 1000
    for axes in ({"ctx": range(1, 101), "layers": range(1, 12)}, {"ctx": itertools.count(1)}):
        with pytest.raises(llmsize.LlmsizeError, match="past the limit of 1,000 points"):
            llmsize.rope(vary=axes)


def test_only_a_slow_sweep_tells_its_progress(run, monkeypatch):
    assert not run("count", "--vary", "layers=1,2,3").err
    monkeypatch.setattr("llmsize.cli.answer.PROGRESS_SECONDS", 0)
    assert run("count", "--vary", "layers=1,2,3").err == "1 of 3 points...\n2 of 3 points...\n"


def test_python_gives_the_commands_json(run):
    swept = llmsize.kvcache("llama3-8b", vary={"ctx": [1024, "2k"]}, batch=2)
    assert [row.total_bytes for row in swept.rows] == [llama_cache_bytes(n) for n in (2048, 4096)]
    assert swept.to_dict() == run("kvcache", "--vary", "ctx=1024,2k", "--batch", "2", "--json").json


def test_a_plot_needs_a_numeric_axis_and_puts_each_point_in_its_place(run):
    assert "against" not in run("weights", "--vary", "quant=fp8,awq").out
    lines = run("kvcache", "--vary", "batch=1,2,3,4").out.splitlines()
    plot = lines[lines.index("Cache against batch") + 1 :][:9]
    marks = [(8 - row, line.index("o") - 9) for row, line in enumerate(plot) if "o" in line]
    assert marks == [(8, 60), (6, 40), (4, 20), (2, 0)]
    assert plot[0].startswith("  4 GiB |")


def test_what_changes_with_an_axis_gets_a_column(run):
    lines = run("fit", "--gpu", "4090", "--vary", "quant=awq,Q4_K_M").out.splitlines()
    assert lines[3].split()[:2] == ["quant", "engine"]
    assert lines[6].split()[:2] == ["Q4_K_M", "llama.cpp"]


def test_the_table_says_why_a_row_would_not_start(run):
    outcome = run("fit", "--gpu", "h100", "--vary", "quant=fp8,mlx", "--engine", "vllm")
    assert "would not start" in outcome.out
    assert llmsize.fit(gpu="h100", quant="mlx", engine="vllm").obstacles[0] in outcome.text
