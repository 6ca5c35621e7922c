"""`train --search`, and the remedies that use it."""

import re
import shlex
from itertools import product

import pytest

import llmsize
from llmsize.training.frameworks import FRAMEWORK_NAMES

CLUSTER = "--gpu h100 --num-gpus 64 --global-batch 256 --ctx 4k"


@pytest.mark.parametrize(
    "line",
    [
        *(f"llama3-8b {CLUSTER} --framework {name}" for name in FRAMEWORK_NAMES),
        f"qwen3-30b-a3b {CLUSTER} --framework megatron",
        f"qwen3-30b-a3b {CLUSTER} --framework megatron --ep 8 --checkpointing",
        "llama3-8b --gpu h100 --num-gpus 8 --global-batch 256 --ctx 1k --precision amp",
        f"qwen3-30b-a3b {CLUSTER} --lora 16 --loss-chunk 256",
        f"mixtral-8x7b {CLUSTER} --framework torchtitan --tp 2",
        "llama3.1-70b --gpu h100 --num-gpus 96 --global-batch 192 --ctx 32k --framework megatron",
    ],
)
def test_each_layout_is_what_its_flags_give(run, line):
    found = run("train", *line.split(), "--search", "--json")
    layouts = found.json["layouts"]
    rates = [layout["tokens_per_s_per_gpu"] for layout in layouts]
    assert (found.status, rates) == (0, sorted(rates, reverse=True))
    assert found.json["tokens_per_s_per_gpu"] == pytest.approx(rates[0])
    for layout in (layouts[0], layouts[-1]):
        alone = run("train", *line.split(), *layout["flags"].split(), "--json").json
        assert (alone["fits"], alone["global_batch"]) == (True, found.json["global_batch"])
        assert not alone["warnings"]
        for name in layout.keys() & alone.keys():
            assert alone[name] == pytest.approx(layout[name]), name


def test_no_layout_that_fits_is_quicker_than_the_first():
    base = {"framework": "megatron", "gpu": "h100", "num_gpus": 16, "ctx": 4096, "zero": 1}
    best = llmsize.train("llama3-8b", **base, vp=1, global_batch=32, search=True).layouts[0]
    rates = []
    for tp, pp, batch, recompute in product((1, 2, 4), (1, 2, 4), (1, 2), ("none", "full")):
        options = {"tp": tp, "pp": pp, "batch": batch, "recompute": recompute}
        result = llmsize.train("llama3-8b", **base, **options, global_batch=32)
        rates += [result.tokens_per_s_per_gpu] * result.fits
    assert best.tokens_per_s_per_gpu >= max(rates) > 0


def test_a_flag_fixes_its_setting(run):
    line = f"train llama3-8b {CLUSTER} --framework megatron --tp 4 --batch 2 --search --json"
    layouts = run(*line.split()).json["layouts"]
    assert {(layout["tp"], layout["batch"]) for layout in layouts} == {(4, 2)}


def unrolled(layout):
    """As Megatron's documents read --pipeline-model-parallel-layout."""
    text = re.sub(r"\((.+?)\)\*(\d+)", lambda match: match[1] * int(match[2]), layout)
    return re.sub(r"t\*(\d+)", lambda match: "t" * int(match[1]), text).replace(",", "").split("|")


def test_llama_405b_gets_the_degrees_that_it_was_trained_with():
    # Table 4 of arXiv 2407.21783: TP 8 and PP 16, on 8,192 H100s.
    options = {"framework": "megatron", "gpu": "h100", "num_gpus": 8192, "global_batch": 2048}
    layouts = llmsize.train("llama3.1-405b", **options, search=True).layouts
    best = next(layout for layout in layouts if (layout.tp, layout.pp) == (8, 16))
    words = shlex.split(best.framework_flags)
    assert words[words.index("--tensor-model-parallel-size") + 1] == "8"
    stages = unrolled(words[words.index("--pipeline-model-parallel-layout") + 1])
    assert (len(stages), "".join(stages)) == (16 * best.vp, f"E{'t' * 126}L")


def test_a_mamba_hybrids_stages_are_marked_in_its_pattern():
    options = {"framework": "megatron", "gpu": "h200", "num_gpus": 64, "global_batch": 256}
    best = llmsize.train("nemotron3-nano", **options, pp=2, search=True).layouts[0]
    words = shlex.split(best.framework_flags)
    pattern = words[words.index("--hybrid-layer-pattern") + 1]
    # Its config's hybrid_override_pattern starts so, and has 52 symbols.
    assert pattern.replace("|", "").startswith("MEMEM*EMEMEM*E")
    assert (len(pattern.replace("|", "")), pattern.count("|")) == (52, 2 * best.vp - 1)
    assert "--num-virtual-stages-per-pipeline-rank" not in words


def test_the_frameworks_flags_keep_hsdp():
    options = {"gpu": "h100", "num_gpus": 64, "global_batch": 64, "ctx": 2048, "tp": 1, "zero": 3}
    best = llmsize.train("llama3-8b", **options, dp_shard=8, search=True).layouts[0]
    assert "fsdp_size=8 dp_replicate_size=8" in best.framework_flags


def test_where_nothing_fits_it_says_by_how_much(run):
    line = "train llama3.1-405b --gpu h100 --num-gpus 16 --global-batch 16 --search"
    outcome = run(*line.split())
    assert outcome.status == 1
    assert "No layout fits" in outcome.text
    assert " short on " in outcome.text
    assert run(*line.split(), "--json").json["layouts"] == []


def test_a_format_that_the_gpu_lacks_leaves_no_layout(run):
    line = "train llama3-8b --gpu a100 --num-gpus 8 --global-batch 8 --compute-dtype fp8 --search"
    outcome = run(*line.split(), "--json")
    assert (outcome.status, outcome.json["layouts"]) == (1, [])


@pytest.mark.parametrize("framework", FRAMEWORK_NAMES)
def test_the_report_fits_80_columns(run, framework):
    line = "train qwen3-235b-a22b --gpu h200 --num-gpus 1024 --global-batch 8192 --search"
    outcome = run(*line.split(), "--framework", framework)
    assert f"Flags for the first layout, in {framework}" in outcome.out
    assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--num-gpus 8 --global-batch 8", "needs a --gpu"),
        ("--gpu h100 --global-batch 8", "add --num-gpus"),
        ("--gpu h100 --num-gpus 8", "add --global-batch"),
        (f"{CLUSTER} --grad-accum 2", "--grad-accum is for one layout"),
        (f"{CLUSTER} --ep 2", "there are no experts"),
        (f"{CLUSTER} --framework megatron --optimizer-in-backward", "keeps all the gradients"),
        (f"{CLUSTER} --batch 3", "use a multiple of 192"),
        ("--gpu h100 --num-gpus 7 --global-batch 8", "use a multiple of 7"),
    ],
)
def test_refusals(run, flags, words):
    outcome = run("train", "llama3-8b", "--search", *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("llama3.1-405b --num-gpus 2048", "--tp"),
        ("llama3.1-405b --num-gpus 2048 --framework megatron", "--pp"),
        ("deepseek-v3 --num-gpus 2048 --framework megatron --ctx 4k", "--ep"),
        ("llama3.1-8b --num-gpus 64 --framework torchtitan --ctx 1m", "--cp"),
    ],
)
def test_a_cluster_is_offered_a_layout_and_never_adapters(run, line, flag):
    call = ["train", *line.split(), "--gpu", "h100"]
    assert "lora" not in (outcome := run(*call)).text.lower() + outcome.err.lower()
    before = run(*call, "--json").json
    remedy = next(one for one in before["remedies"] if flag in one["flags"].split())
    after = run(*call, *remedy["flags"].split(), "--json").json
    assert (after["fits"], after["verdict"]) == (True, remedy["verdict"])
    assert after["tokens_per_step"] == before["tokens_per_step"]


def test_a_remedy_that_offloads_says_how_much_ram_it_takes():
    remedies = llmsize.train("qwen3-14b", gpu="4090").remedies
    assert "GiB of RAM" in next(one for one in remedies if "--offload" in one.flags).change
    with_little = llmsize.train("qwen3-14b", gpu="4090", ram="32GiB").remedies
    assert not any("--offload" in one.flags for one in with_little)


_FULL_RECIPE = """\
base_model: llama3.1-8b
sequence_len: 2048
micro_batch_size: 2
gradient_accumulation_steps: 4
optimizer: adamw_bnb_8bit
"""


@pytest.mark.parametrize("machine", ["--gpu 4090 --num-gpus 2", "--gpu 8xa100-40"])
def test_a_recipes_remedies_hold_as_flags_too(run, write, machine):
    call = ["train", "--from", write("full.yaml", _FULL_RECIPE), *machine.split(), "--json"]
    remedies = run(*call).json["remedies"]
    assert remedies
    for remedy in remedies:
        after = run(*call, *remedy["flags"].split()).json
        assert (after["fits"], after["verdict"]) == (True, remedy["verdict"])


def test_a_recipe_is_offered_fsdp_with_a_reduction_after_each_micro_batch(run, write):
    answer = run(
        "train", "--from", write("full.yaml", _FULL_RECIPE), "--gpu", "8xa100-40", "--json"
    )
    assert "sync_each_batch: true" in answer.json["remedies"][0]["recipe_edits"]


def test_with_only_a_deepspeed_config_the_remedies_are_flags(run, write):
    config = write("zero.json", '{"zero_optimization": {"stage": 2}}')
    outcome = run("train", "llama3-8b", "--from", config, "--gpu", "4090")
    assert "--lora 16" in outcome.text


def test_a_ranked_layouts_mfu_is_its_flops_over_the_peak():
    """Llama 3 8B has 7,504,658,432 parameters in matrices, and an H100 peaks at 989 TFLOPs."""
    # In each of 32 layers, a token scores and sums 4,097 / 2 positions of 4,096 channels.
    forward_flops = 2 * 7_504_658_432 + 32 * 4 * 4096 * 4097 / 2
    result = llmsize.train(
        "llama3-8b", gpu="h100", num_gpus=8, global_batch=64, ctx=4096, search=True
    )
    for layout in (result, *result.layouts):
        expected = layout.tokens_per_s_per_gpu * 3 * forward_flops / 989e12
        assert layout.mfu == pytest.approx(expected, rel=1e-3)
