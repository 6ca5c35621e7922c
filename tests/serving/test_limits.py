"""A limit on latency, a count of one card, and the names that people use for things."""

import pytest

import llmsize

SERVER = {"gpu": "h100", "tp": 2}


@pytest.mark.parametrize("limit_ms", [20, 40, 4000])
def test_the_most_users_within_a_limit_is_the_edge(limit_ms):
    def meets_limit(batch):
        result = llmsize.speed("qwen3-32b", batch=batch, **SERVER)
        return result.fits and result.tpot_ms <= limit_ms

    users = llmsize.speed("qwen3-32b", max_tpot=limit_ms, **SERVER).max_batch_within_limit
    assert meets_limit(users)
    assert not meets_limit(users + 1)


def test_a_launchs_own_cap_bounds_the_users():
    line = ["vllm", "serve", "qwen3-8b", "--max-num-seqs", "12"]
    assert llmsize.speed(from_file=line, gpu="h100", max_tpot="1s").max_batch_within_limit == 12


def test_a_launch_with_no_cap_is_held_to_the_engines_default():
    call = {"gpu": "h200", "prompt": 128, "output": 128, "max_tpot": 100, "batch": 5000}
    line = ["vllm", "serve", "llama3.2-1b", "--max-model-len", "1024"]
    launched = llmsize.speed(from_file=line, **call)
    assert (launched.meets_limit, launched.max_batch_within_limit) == (False, 1024)
    planned = llmsize.speed("llama3.2-1b", **call)
    assert planned.meets_limit
    assert any("By default vLLM runs 1,024 users" in note for note in planned.assumptions)


def test_speed_says_no_only_to_a_limit(run):
    call = ("speed", "qwen3-32b", "--gpu", "h100", "--tp", "2", "--batch", "200")
    assert (run(*call).status, run(*call, "--max-tpot", "1s").status) == (0, 0)
    outcome = run(*call, "--max-tpot", "20")
    assert (outcome.status, outcome.out[:15]) == (1, "Past the limit:")
    assert run(*call, "--vary", "max-tpot=20,1000").status == 1


def test_plan_says_when_its_cheapest_may_miss_the_limit(run):
    call = ("plan", "qwen3-32b", "--batch", "100", "--among", "h200=3.5")
    estimate_ms = run(*call, "--max-tpot", "50", "--json").json["setups"][0]["tpot_ms"]
    assert "A may miss a limit" in run(*call, "--max-tpot", estimate_ms * 1.01).out
    assert "may miss" not in run(*call, "--max-tpot", "10s").out


@pytest.mark.parametrize("command", ["fit", "speed", "train"])
def test_a_count_of_one_is_one_card(run, command):
    assert run(command, "--gpu", "h100", "--tp", "2", "--json").json["num_gpus"] == 2
    outcome = run(command, "--gpu", "1xh100", "--tp", "2")
    assert outcome.status == 2
    assert "--gpu gives 1 " in outcome.err


def test_a_launch_that_needs_more_than_one_card_fails_a_check_on_one(run, write):
    script = write("serve.sh", "vllm serve llama3-70b -tp 4")
    assert run("check", script, "--gpu", "h100").status == 0
    assert run("check", script, "--gpu", "1xh100").status == 1
    write("pyproject.toml", '[tool.llmsize]\ngpu = "1xh100"')
    assert run("check", script).status == 1


def test_each_remedy_for_one_card_fits_when_it_is_added(run):
    call = ("fit", "qwen3-32b", "--gpu", "1xh100", "--batch", "16", "--json")
    remedies = run(*call).json["remedies"]
    assert any(one["flags"].startswith("--gpu") for one in remedies)
    assert all(run(*call, *one["flags"].split()).json["fits"] for one in remedies)


def test_bf16_is_no_reason_for_llama_cpp():
    assert llmsize.fit(gpu="h100", quant="bf16") == llmsize.fit(gpu="h100", dtype="bf16")
    assert llmsize.fit(gpu="h100", quant="bf16", engine="llama.cpp").weight_format == "BF16"


def test_ollama_is_sized_as_llama_cpp(run):
    call = {"gpu": "3060", "quant": "Q4_K_M", "ctx": "4k"}
    assert llmsize.fit(engine="ollama", **call) == llmsize.fit(engine="llama.cpp", **call)
    outcome = run("fit", "--gpu", "3060", "--quant", "Q4_K_M", "--ctx", "4k")
    assert "OLLAMA_CONTEXT_LENGTH=4096" in outcome.out


def test_a_misspelt_flag_of_a_launch_is_named(run):
    outcome = run("fit", "--gpu", "h100", "--", "vllm", "serve", "gpt2", "--tensor-paralel-size=2")
    assert "did you mean --tensor-parallel-size?" in outcome.err


def test_check_names_the_engines_limit_where_memory_is_not_short():
    result = llmsize.check("llama3.2-1b", gpu="h100", engine="llama.cpp", batch=4000, ctx=16)
    messages = " ".join(finding.message for finding in result.findings)
    assert "llama.cpp runs at most 256 sequences at once" in messages
    assert "short" not in messages.partition(";")[0]
