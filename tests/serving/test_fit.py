import shlex
from dataclasses import replace

import pytest

import llmsize
from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import parse_gpu
from llmsize.hardware.machine import parse_machine
from llmsize.serving.engines.vllm.engine import Vllm
from llmsize.serving.memory import memory_use
from llmsize.serving.request import FitRequest
from tests.samples import LLAMA_TOTAL

MIB, GIB = 2**20, 2**30
LOGGED = {"gpu": "h100", "engine": "vllm@0.19", "ctx": 8192, "gpu_memory_utilization": 0.95}


def fit(preset, **options):
    return llmsize.fit(llmsize.load(preset), **options)


@pytest.mark.parametrize(
    ("preset", "tp", "weights_gib", "cache_gib", "concurrency"),
    [  # From public vLLM 0.19 start-up logs.
        ("llama3.1-8b", 1, 14.99, 58.11, 58.11),
        ("gemma3-4b", 1, 8.58, 62.51, 57.05),
        ("gemma3-27b", 1, 51.45, 19.53, 4.46),
        ("llama4-scout", 4, 53.12, 16.75, 44.68),
        ("gpt-oss-20b", 1, 13.64, 58.47, 155.75),
        ("deepseek-v2-lite", 1, 29.43, 43.61, 183.78),
    ],
)
def test_against_vllm_logs(preset, tp, weights_gib, cache_gib, concurrency):
    result = fit(preset, **LOGGED, tp=tp)
    low, high = result.ranges["kv_budget_bytes"]
    assert result.weights_bytes / GIB == pytest.approx(weights_gib, rel=0.01)
    assert result.kv_budget_bytes / GIB == pytest.approx(cache_gib, abs=1)
    assert low <= cache_gib * GIB <= high
    given = fit(preset, **LOGGED, tp=tp, kv_cache_memory=f"{cache_gib}GiB")
    assert given.max_concurrency == pytest.approx(concurrency, rel=0.002)


def test_an_attention_block_grows_to_hold_one_recurrent_state():
    options = {"gpu": "h200", "tp": 2, "ctx": "256k", "engine": "vllm@0.10", "state_dtype": "bf16"}
    result = fit("qwen3-next-80b", **options, kv_cache_memory="44.59GiB", no_prefix_caching=True)
    assert result.max_concurrency == pytest.approx(14.77, rel=0.002)  # As logged.


@pytest.mark.parametrize(("tp", "heads_held"), [(1, 8), (4, 2), (8, 1), (16, 1)])
def test_kv_heads_replicate_past_their_number(tp, heads_held):
    assert fit("llama3-8b", gpu="h100", tp=tp).kv_bytes == GIB // 8 * heads_held


def test_tensor_parallelism_does_not_split_a_latent_cache():
    assert fit("deepseek-v3", gpu="h100", tp=16).kv_bytes == 70_272 * 8192


def test_sparse_attention_packs_its_fp8_entries():
    assert (
        fit("deepseek-v3.2", gpu="h200", tp=8, kv_dtype="fp8").kv_bytes == 61 * (656 + 132) * 8192
    )


def test_the_fullest_pipeline_stage_decides():
    assert fit("llama3-8b", gpu="h100", pp=3).kv_bytes == GIB // 32 * 11


def test_experts_take_the_same_room_cut_or_spread():
    cut, spread = (fit("mixtral-8x7b", gpu="h100", tp=4, ep=ep).weights_bytes for ep in (1, 4))
    assert cut == spread == pytest.approx(2 * 46_702_792_704 / 4, rel=0.001)


def test_replicas_share_the_batch():
    assert fit("llama3-8b", gpu="h100", num_gpus=4, batch=9).kv_bytes == 3 * GIB


def test_vllm_loads_fp32_in_16_bits_unless_told():
    loaded = [
        fit("olmo2-7b", gpu="h100", **dtype).weights_bytes for dtype in ({}, {"dtype": "fp32"})
    ]
    assert loaded[1] == 2 * loaded[0]


def test_llama_cpp_pads_its_context_and_windows():
    result = fit("gemma2-9b", gpu="h100", engine="llama.cpp", ctx=5000, batch=2, kv_dtype="q8_0")
    assert result.kv_bytes == 2 * 21 * (5120 + 4608) * 4096 * 8.5 / 8


def test_llama_cpp_keeps_the_embedding_off_a_discrete_gpu():
    discrete, unified = (
        fit("llama3-8b", gpu=gpu, engine="llama.cpp") for gpu in ("4090", "m4-max")
    )
    assert unified.weights_bytes == 2 * LLAMA_TOTAL + 2 * 65 * 4096
    assert unified.weights_bytes - discrete.weights_bytes == 2 * 128256 * 4096
    assert discrete.activation_bytes == pytest.approx(270 * MIB, rel=0.03)  # As llama.cpp logs it.


def test_the_verdict_is_tight_where_the_range_straddles_the_limit():
    verdicts = [fit("llama3-8b", gpu="h100", batch=batch).verdict for batch in (40, 58, 70)]
    assert verdicts == ["fits", "tight", "no"]


def test_the_longest_context_is_the_last_that_fits():
    options = {"gpu": "4090", "batch": 3}
    longest = fit("llama3.1-8b", **options).max_ctx
    assert [fit("llama3.1-8b", **options, ctx=longest + more).fits for more in (0, 1)] == [
        True,
        False,
    ]


def test_a_fixed_cache_that_the_gpu_cannot_hold_does_not_fit():
    assert not fit("llama3-8b", gpu="4090", kv_cache_memory="7GiB").fits
    assert fit("llama3-8b", gpu="4090", kv_cache_memory="2GiB").verdict == "fits"


@pytest.mark.parametrize(
    "args",
    [
        "llama3.1-8b --gpu 4090 --ctx 32k --batch 3",
        "llama3.1-70b --gpu h100 --tp 2 --ctx 32k --batch 16",
        "qwen3-32b --gpu 4090 --engine llama.cpp",
        "deepseek-v3 --gpu h100 --tp 8 --ep 8",
        "qwen3-14b --gpu 4090 --dtype fp32",
        "llama3-8b --gpu l4 --dtype fp32",
        "llama3-70b --gpu 4090 --tp 2 --num-gpus 2",
        "qwen3-14b --gpu 4090 --engine llama.cpp --dtype fp16",
        "llama3.1-8b --gpu 4090 --max-model-len 100000",
        "deepseek-v3 --gpu h100 --dp 8 --enable-expert-parallel",
        "qwen3-0.6b --gpu l4 --num-gpus 2 --batch 200",
    ],
)
def test_every_remedy_fits(run, args):
    outcome = run("fit", *args.split(), "--json")
    assert outcome.status == 1
    assert outcome.json["remedies"]
    for remedy in outcome.json["remedies"]:
        again = run("fit", *args.split(), *remedy["flags"].split(), "--json")
        assert (again.status, again.json["verdict"]) == (0, remedy["verdict"])


def test_with_no_gpu_each_listed_set_up_fits(run):
    setups = run("fit", "llama3-70b", "--json").json["setups"]
    assert {one["gpu"]: one["num_gpus"] for one in setups}["h100-sxm"] == 2
    assert all(run("fit", "llama3-70b", *one["flags"].split()).status == 0 for one in setups)


def test_the_command_line_matches():
    result = fit("llama3.1-70b", gpu="h100", tp=4, ctx="32k", kv_dtype="fp8", quant="fp8")
    assert shlex.split(result.command) == [
        *("vllm", "serve", "meta-llama/Llama-3.1-70B-Instruct", "--max-model-len", "32768"),
        *("--tensor-parallel-size", "4", "--quantization", "fp8_per_tensor"),
        *("--kv-cache-dtype", "fp8"),
    ]


def test_a_gpu_of_the_users_own(write):
    path = write("card.yaml", "memory: 32GiB\nusable: 30GiB\nbandwidth_gb_s: 1,000\n")
    assert (fit("gpt2", gpu=path).gpu, fit("gpt2", gpu=path).usable_bytes) == ("card", 30 * GIB)
    assert fit("gpt2", gpu_memory="24GB").usable_bytes == 24 * 10**9


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (
            "--gpu h100 --tp 3",
            "32 heads do not divide across --tp 3; use --tp 1, 2, 4, 8, 16 or 32",
        ),
        ("--gpu h100 --pp 33", "32 layers cannot fill --pp 33"),
        ("--gpu h100 --tp 2 --ep 2", "there are no experts"),
        ("mixtral-8x7b --gpu h100 --ep 4", "give --tp 4, or --num-gpus 4"),
        ("--gpu h100 --tp 2 --num-gpus 3", "no multiple of --tp x --pp"),
        ("--gpu h1000", "did you mean h100?"),
        ("--tp 2", "needs --gpu"),
        ("--gpu h100 --max-model-len 32k", "written in full"),
        ("--gpu h100 --engine vllm@0.2", "choose from 0.10 to 0.35"),
        ("--gpu m4-max --engine vllm", "use --engine llama.cpp"),
        ("--gpu h100 --tp 8 --ep 3", "one must divide the other"),
        ("--gpu h100 --batch 32 --max-num-seqs 8", "8 sequences at once, not 32"),
        ("--gpu h100 --max-num-seqs 600 --max-num-batched-tokens 512", "is above the 512"),
        ("--gpu h100 --kv-dtype fp32", "vLLM has no fp32 cache"),
        ("--gpu h100 --dtype fp32 --quant fp8", "in 16 bits"),
        ("mamba-2.8b --gpu h100 --state-dtype q4_0", "keeps state in"),
        ("--gpu h100 --kv-dtype q8_0", "vLLM has no q8_0 cache"),
        ("--gpu h100 --engine llama.cpp --tp 2", "use --pp 2"),
        ("--gpu h100 --engine llama.cpp --quant awq", "reads GGUF mixes"),
        ("--gpu h100 --engine llama.cpp --max-num-seqs 4", "is vLLM's"),
    ],
)
def test_refusals(run, args, says):
    outcome = run("fit", *args.split())
    assert outcome.status == 2
    assert says in outcome.err


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="did you mean batch"):
        fit("gpt2", gpu="h100", bach=4)


@pytest.mark.parametrize(
    ("args", "flags"),
    [
        ("llama3-70b --gpu h100 --num-gpus 8", "--tp 8 --num-gpus 8"),
        ("llama3-70b --gpu 4090 --num-gpus 2 --quant Q4_K_M", "--pp 2 --num-gpus 2"),
        ("deepseek-v3 --gpu h200 --tp 8 --ctx 128k --batch 8", "--tp 4 --ep 8 --num-gpus 8"),
    ],
)
def test_the_same_gpus_are_rearranged_before_more_are_added(run, args, flags):
    first = run("fit", *args.split(), "--json").json["remedies"][0]
    assert (first["change"], first["flags"]) == ("rearrange the GPUs", flags)


def test_gguf_and_macs_default_to_llama_cpp():
    assert fit("llama3-8b", gpu="m4-max").engine == "llama.cpp"
    assert fit("llama3-8b", gpu="4090", quant="q4_k_m").engine == "llama.cpp"


def test_a_hybrids_command_asks_for_no_more_sequences_than_it_has_blocks():
    result = fit("qwen3.5-27b", gpu="h100")
    words = shlex.split(result.command)
    # 16 layers of 832-token blocks, with keys and values for 4 heads of 256.
    at_default = fit("qwen3.5-27b", gpu="h100", max_num_seqs=1024)
    blocks = at_default.ranges["kv_budget_bytes"][0] // (16 * 832 * 2 * 4 * 256 * 2)
    assert int(words[words.index("--max-num-seqs") + 1]) == blocks < 1024
    assert "--mamba-ssm-cache-dtype float32" in result.command


def test_the_command_never_names_a_checkpoint_that_is_not_the_model():
    changed = llmsize.fit(llmsize.load("llama3-8b", overrides=["layers=64"]), gpu="h100")
    assert changed.command.startswith("vllm serve PATH_TO_CHECKPOINT ")
    assert "PATH_TO_AWQ_CHECKPOINT" in fit("llama3-8b", gpu="h100", quant="awq").command


def test_the_command_overrides_a_checkpoints_fp8_cache():
    model = llmsize.load("llama3-8b", overrides=["kv_dtype=fp8"])
    assert "--kv-cache-dtype bfloat16" in llmsize.fit(model, gpu="h100", kv_dtype="bf16").command


def test_fewer_batched_tokens_also_mean_fewer_sequences():
    few, usual = (fit("llama3-8b", gpu="h100", max_num_batched_tokens=n) for n in (256, 8192))
    assert 4 * few.activation_bytes == usual.activation_bytes


def test_more_sequences_than_llama_cpp_has_slots_is_a_warning():
    [warning] = fit("gpt2", gpu="h100", engine="llama.cpp", batch=300).warnings
    assert "at most 256 sequences" in warning


def test_decimal_gigabytes_are_pointed_out():
    assert any(
        "24GB is read as 22.4 GiB" in note for note in fit("gpt2", gpu_memory="24GB").assumptions
    )


def test_a_batch_past_the_default_limit_fits_up_to_the_figure_given():
    options = {"gpu": "h100", "tp": 8, "ctx": "1k"}
    most = int(fit("llama3-8b", **options).max_concurrency)
    at_most = fit("llama3-8b", **options, batch=most)
    assert most > 1024
    assert at_most.fits
    assert f"--max-num-seqs {most}" in at_most.command
    assert not fit("llama3-8b", **options, batch=most + 1).fits


def test_a_refusal_names_the_flag_that_was_given(run):
    error = run("fit", "llama3-70b", "--gpu", "4090", "--tp", 8, "--enable-expert-parallel").err
    assert "no experts for --enable-expert-parallel" in error


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("--trust-remote-code", ["./--trust-remote-code"]),
        ("/ckpt/run@step500", ["/ckpt/run@step500"]),
        ("a b; rm x", ["a b; rm x"]),
        ("org/name@v2", ["org/name", "--revision", "v2"]),
    ],
)
def test_a_source_is_never_a_flag_in_the_launch_line(source, words):
    model = llmsize.load("llama3-8b", overrides={"source": source})
    assert shlex.split(llmsize.fit(model, gpu="h100").command)[2:-2] == words


@pytest.mark.parametrize("rates", ["1008, 165", "1008G, 165T", "1.008e+12, 165e+12", "1.008k, 165"])
def test_a_gpu_files_rates_are_scaled_once(write, rates):
    text = "memory: 24GiB\nbandwidth_gb_s: {}\ntflops: {{bf16: {}}}".format(*rates.split(", "))
    gpu = parse_gpu(write("card.yaml", text))
    assert (gpu.bandwidth_gb_s, gpu.peak_flops()) == (1008, 165e12)


def test_usable_memory_is_within_what_the_card_has(write):
    assert parse_gpu(write("box.yaml", "memory: 24GB\nusable: 23.6GiB")).usable > 24e9
    with pytest.raises(llmsize.LlmsizeError, match=r"usable: 44\.4 GiB is more than memory"):
        parse_gpu(write("card.yaml", "memory: 24GiB\nusable: 44.4GiB"))


def test_a_tight_headline_says_which_way_the_estimate_falls(run):
    args = ("fit", "llama3-8b", "--gpu", "4090", "--ctx", "1k")
    most = int(run(*args, "--json").json["max_concurrency"])
    assert run(*args, "--batch", most).out.startswith("Probably fits (~100% of the GPU)")
    assert run(*args, "--batch", most + 1).out.startswith("Probably does not fit (~100% of")


def test_memory_is_given_for_each_gpu_and_for_the_host():
    result = fit("llama3-8b", gpu="4090", pp=2, quant="Q8_0")
    embedding_bytes, layer_bytes = 128_256 * 4096 * 34 // 32, 218_103_808 * 34 // 32 + 8 * 4096
    assert result.host.weights_bytes == embedding_bytes
    assert [device.weights_bytes for device in result.devices] == [
        17 * layer_bytes,  # llama.cpp counts the head as a 33rd layer.
        15 * layer_bytes + embedding_bytes + 4 * 4096,
    ]


def test_a_deployment_holds_several_models_on_unlike_gpus():
    request, workload = FitRequest.read({"pp": 2}), Workload(1, 1024)
    target, draft = (
        request.deployment(llmsize.load(name), parse_machine("h100"), workload)
        for name in ("llama3-8b", "llama3.2-1b")
    )
    gpus = (parse_gpu("4090"), parse_gpu("h100"))
    both = replace(target, models=(target.target, draft.target), gpus=gpus)
    (first, last), (first_alone, last_alone) = (
        memory_use(one, workload).gpus for one in (both, target)
    )
    assert (first.device, last.device) == gpus
    assert (first.weights_bytes, first.kv_bytes) == (
        first_alone.weights_bytes,
        first_alone.kv_bytes,
    )
    assert first.spare_bytes.value < 24 * GIB < last.spare_bytes.value
    rope_table_bytes = 131_072 * 64 * 2
    assert last.weights_bytes - last_alone.weights_bytes == 2 * 1_235_814_400 + rope_table_bytes
    assert last.kv_bytes - last_alone.kv_bytes == 1024 * 16 * 2 * 8 * 64 * 2


def test_a_fixed_cache_beside_weights_that_do_not_fit_holds_no_sequence():
    assert fit("deepseek-r1", gpu="4090", kv_cache_memory="10GiB").max_concurrency == 0


@pytest.mark.parametrize("name", ["qwen3.5-397b-a17b", "deepseek-v4-flash"])
def test_a_survey_pages_few_of_the_layouts_and_stages_that_it_could(name, monkeypatch):
    """A count stands in for time. A recurrent and a compressed cache are the slowest to size."""
    calls, paging = [], Vllm.paging
    monkeypatch.setattr(Vllm, "paging", lambda *args: calls.append(1) or paging(*args))
    assert llmsize.fit(name, batch=1000).setups
    assert len(calls) < 2000


def test_a_survey_places_no_layout_that_its_engine_refuses():
    """MLX has no pipeline stages, and the bound on a compressed cache is from the stages."""
    with pytest.raises(llmsize.LlmsizeError, match="no common Mac serves this"):
        llmsize.fit("deepseek-v4-pro", engine="mlx", quant="mlx")
