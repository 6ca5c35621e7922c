"""`--from` on lines, scripts, manifests and configs."""

import io
import re

import pytest

from llmsize import LlmsizeError, fit, speed
from tests.samples import LLAMA_CONFIG
from tests.serving.launches.samples import (
    COMPOSE,
    CONFIG,
    DOCKERFILE,
    KUBERNETES,
    LLAMA,
    SCRIPT,
    SERVICE,
)

SET_UP = ("engine", "ctx", "batch", "tp", "pp", "ep", "num_gpus", "kv_dtype", "weight_format")
FIGURES = ("weights_bytes", "kv_bytes", "kv_budget_bytes", "max_total_tokens", "fits")
FILES = {
    "serve.sh": SCRIPT,
    "compose.yml": COMPOSE,
    "deployment.yaml": KUBERNETES,
    "config.yaml": CONFIG,
    "Dockerfile": DOCKERFILE,
    "chat.service": SERVICE,
}
AS_FLAGS = {"tp": 2, "ctx": 16384, "kv_dtype": "fp8"}


def figures(result):
    return {name: getattr(result, name) for name in (*SET_UP, *FIGURES)}


def from_line(line, model=None, **options):
    return fit(model, from_file=[line], **{"gpu": "h100"} | options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_is_the_same_as_flags(write, name, newline, encoding):
    path = write(name, FILES[name].replace("\n", newline).encode(encoding))
    result = fit(from_file=path, gpu="l4")
    assert figures(result) == figures(fit("llama3.1-8b", gpu="l4", **AS_FLAGS))
    assert (len(result.read), result.unread, result.warnings) == (3, (), ())


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("vllm serve m", {"ctx": 131_072}),
        ("vllm serve m --max-model-len 8k", {"ctx": 8000}),
        ("vllm serve m --max_model_len=8K --tensor-parallel 4", {"tp": 4}),
        ("vllm serve m --max-model-len 8K -q fp8 -dp 2", {"quant": "fp8", "dp": 2}),
        ("vllm serve m --max-model-len 8K --enable-lora", {"max_loras": 1}),
        ("vllm serve m --max-model-len 8K --max-loras 8", {}),
        ("vllm serve m --max-model-len 8K -sc.method eagle", {"speculative": "eagle"}),
        (
            "docker run --gpus all vllm/vllm-openai:v0.19.1 --model m --max-model-len 8K",
            {"engine": "vllm@0.19"},
        ),
        ("sglang serve --model m --tp 2", {"engine": "sglang", "tp": 2, "ctx": 131_072}),
        (
            "python -m sglang.launch_server --model-path m --context-length 8192 --dp 2",
            {"engine": "sglang", "dp": 2},
        ),
        ("llama-server -m a-Q4_K_M.gguf -c 16384 -np 2 -ngl 99", {"quant": "Q4_K_M", "batch": 2}),
        (
            "llama-server -m a.Q8_0.gguf -c 8192 -ngl 9 -ctk q8_0 -ctv q8_0",
            {"quant": "Q8_0", "n_gpu_layers": 9, "kv_dtype": "q8_0"},
        ),
    ],
)
def test_a_line_has_its_engines_defaults_and_spellings(line, options):
    assert figures(from_line(line, "llama3.1-8b")) == figures(
        fit("llama3.1-8b", gpu="h100", **options)
    )


def test_a_line_pasted_from_a_web_page():
    result = from_line("vllm serve m\u00a0\u2013tensor-parallel-size\u00a02", "llama3-8b")
    assert (result.tp, result.warnings) == (2, ())


def test_old_attention_dp_adds_no_gpus():
    line = "sglang serve --model m --tp 8 --dp 4 --enable-dp-attention"
    result = from_line(line, "qwen3-235b-a22b", gpu="h200")
    assert (result.num_gpus, result.tp, result.engine) == (8, 2, "sglang@0.5")


def test_the_engines_dtype_leaves_quantized_weights_alone():
    result = from_line("vllm serve m --dtype half", "deepseek-v3", tp=8)
    assert result.weight_format == "fp8-block"


def test_a_model_or_a_flag_beside_it_wins(write):
    result = fit("qwen3-8b", from_file=write("a.sh", SCRIPT), gpu="h100", tp=4)
    assert (result.model, result.tp, result.ctx) == ("qwen3-8b", 4, 16384)


def test_speed_takes_the_layout_and_keeps_its_own_traffic(write):
    read = speed(from_file=write("a.sh", SCRIPT), gpu="h100", batch=8)
    assert read.tpot_ms == speed("llama3.1-8b", gpu="h100", batch=8, tp=2, kv_dtype="fp8").tpot_ms


def test_the_line_may_follow_two_dashes_or_come_on_standard_input(run, monkeypatch):
    line = ["vllm", "serve", LLAMA, "--max-model-len", "4096"]
    assert run("fit", "--gpu", "4090", "--json", "--", *line).json["ctx"] == 4096
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(" ".join(line).encode())))
    assert run("fit", "--gpu", "4090", "--json", "--from", "-").json["ctx"] == 4096


def test_what_is_not_modelled_is_named(run):
    line = ("vllm", "serve", LLAMA, "--cpu-offload-gb", "8", "--port", "80", "--sparkle")
    outcome = run("fit", "--gpu", "h100", "--json", "--", *line)
    assert outcome.json["unread"] == ["--cpu-offload-gb"]
    assert "not known as a flag, so not read: --sparkle" in outcome.err


def test_a_remedy_is_in_the_engines_own_flags():
    line = f"vllm serve {LLAMA}"
    first = from_line(line, gpu="4090").remedies[0]
    assert first.engine_flags.startswith("--max-model-len ")
    assert from_line(f"{line} {first.engine_flags}", gpu="4090").fits


def test_a_container_with_too_few_gpus_would_not_start_until_the_layout_changes(write):
    path = write("a.yaml", KUBERNETES.replace("gpu: 2", "gpu: 1"))
    result = fit(from_file=path, gpu="h100")
    assert "needs 2 GPUs, and its container has 1" in result.obstacles[0]
    assert [one.engine_flags for one in result.remedies] == ["remove --tensor-parallel-size"]
    assert not fit(from_file=path, gpu="h100", quant="fp8").fits


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"vllm serve {LLAMA} --dtype bf16", "write bfloat16"),
        (f"sglang serve --model {LLAMA} --kv-cache-dtype fp8", "write fp8_e4m3"),
        (f"vllm serve {LLAMA} -q awq", "needs a checkpoint in that format"),
        (
            f"vllm serve {LLAMA} --no-enable-chunked-prefill --max-num-batched-tokens 2048",
            "must hold the whole context",
        ),
        (f"docker run vllm/vllm-openai:v0.35.0 --model {LLAMA} --swap-space 4", "no --swap-space"),
        (
            f"docker run lmsysorg/sglang:v1.0.1 sglang serve --model {LLAMA} --disable-cuda-graph",
            "sglang@1.0 has no --disable-cuda-graph",
        ),
    ],
)
def test_words_that_the_engine_refuses(line, says):
    [obstacle] = from_line(line).obstacles
    assert says in obstacle


def test_the_flag_must_agree_with_a_quantized_checkpoint(write):
    path = write("config.json", LLAMA_CONFIG | {"quantization_config": {"quant_method": "fp8"}})
    assert from_line("vllm serve m -q fp8", path).fits
    assert "is fp8, and not awq" in from_line("vllm serve m -q awq_marlin", path).obstacles[0]


@pytest.mark.parametrize(
    ("line", "engine", "gpu", "left_out"),
    [
        ("vllm serve nemotron3-nano", "sglang", "h100", []),
        ("vllm serve nemotron3-nano --max-num-seqs 8", "sglang", "h100", ["--max-num-seqs"]),
        (f"vllm serve {LLAMA}", "sglang", "dgx-spark", []),
        (f"vllm serve {LLAMA} --no-enforce-eager", "llama.cpp", "h100", []),
        (f"vllm serve {LLAMA} --enforce-eager", "llama.cpp", "h100", ["--enforce-eager"]),
        ("llama-server -m llama-Q8_0.gguf -c 4096", "vllm", "h100", []),
        ("ollama serve", "vllm", "h100", []),
    ],
)
def test_another_engine_is_said_to_lack_only_what_the_line_gave(line, engine, gpu, left_out):
    model = None if line.startswith("vllm") else LLAMA
    warnings = from_line(line, model, engine=engine, gpu=gpu, quant="none").warnings
    assert re.findall(r"has no (.*), so that is left out", "\n".join(warnings)) == left_out


def test_a_retired_flag_is_a_warning_where_the_release_is_not_known():
    line = f"vllm serve {LLAMA} --swap-space 4"
    assert "vllm@0.35 has no --swap-space" in from_line(line).warnings[0]
    assert from_line(line, engine="vllm@0.11").warnings == ()


@pytest.mark.parametrize(
    "text",
    [
        f"N=${{MAX_LEN:-4096}}\nvllm serve {LLAMA} --port ${{PORT:-80}} --max-model-len $N",
        COMPOSE.replace("16384", "${MAX_LEN:-4096}"),
    ],
)
def test_a_variable_that_is_taken_at_its_default_is_named(write, text):
    result = fit(from_file=write("launch", text), gpu="h100")
    assert result.ctx == 4096
    assert [warning.rpartition(": ")[2] for warning in result.warnings] == ["MAX_LEN"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-sc.method ngram -sc.num_speculative_tokens ${K:-3}", "K"),
        ("-sc.num_speculative_tokens=${K:-3} -sc.method=ngram", "K"),
        ("-sc.method ${HOW:-ngram} -sc.num_speculative_tokens ${K:-3}", "HOW, K"),
        ("--hf-overrides.text_config.max_position_embeddings ${N:-4096}", "N"),
        ("--load-format ${FORMAT:-auto}", "FORMAT"),
        ("--config ${CONFIG:-config.yaml}", "CONFIG"),
        ("--max-model-len ${SIZE:-4}${UNIT:-K}", "SIZE, UNIT"),
    ],
)
def test_a_default_is_named_wherever_its_value_counts(write, flags, named):
    write("config.yaml", "max-model-len: 4096")
    result = fit(from_file=write("a.sh", f"vllm serve {LLAMA} {flags}"), gpu="h100")
    assert [warning.rpartition("its default: ")[2] for warning in result.warnings] == [named]


@pytest.mark.parametrize("name", [LLAMA, "weights", "./weights/", "weights/config.json"])
def test_a_defaulted_model_is_named_unless_the_user_gives_another(write, name):
    write("weights/config.json", LLAMA_CONFIG)
    path = write("a.sh", f"vllm serve ${{MODEL:-{name}}}")
    [warning] = fit(from_file=path, gpu="h100").warnings
    assert warning.endswith("taken at its default: MODEL")
    assert fit("qwen3-8b", from_file=path, gpu="h100").warnings == ()


def test_a_defaulted_file_name_is_named_where_it_gives_the_mix(write):
    path = write("a.sh", "llama-server -c 4096 -m ${FILE:-chat-Q4_K_M.gguf}")
    [warning] = fit(LLAMA, from_file=path, gpu="h100").warnings
    assert warning.endswith("taken at its default: FILE")
    assert fit(LLAMA, from_file=path, gpu="h100", quant="Q8_0").warnings == ()


def test_flags_that_a_comment_cuts_off_are_pointed_out(write):
    path = write("a.sh", f"vllm serve {LLAMA} \\\n  # -tp 2 \\\n  --max-model-len 8192\n")
    result = fit(from_file=path, gpu="h100")
    assert result.ctx == 131_072
    assert "a.sh:3: these flags are no part of the command" in result.warnings[0]


def test_a_hybrid_at_vllms_default_number_of_sequences_would_not_start():
    """With this line on an H100, vLLM had 856 blocks, and stopped: vllm-project/recipes, 551."""
    line = "vllm serve m --gpu-memory-utilization 0.95"
    result = from_line(line, "qwen3.6-27b", quant="fp8")
    assert "each of the 1,024 sequences of --max-num-seqs" in result.obstacles[0]
    [remedy] = result.remedies
    assert 0.85 * 856 < int(remedy.engine_flags.removeprefix("--max-num-seqs")) <= 856
    assert from_line(f"{line} {remedy.engine_flags}", "qwen3.6-27b", quant="fp8").fits
    assert from_line(f"{line} --enforce-eager", "qwen3.6-27b", quant="fp8").fits


def test_a_remedy_for_a_hybrid_also_lowers_its_sequences():
    line = "vllm serve m"
    first = from_line(line, "qwen3.6-27b").remedies[0]
    assert "--max-num-seqs" in first.engine_flags
    assert from_line(f"{line} {first.engine_flags}", "qwen3.6-27b").fits


def test_llama_cpp_gives_up_context_before_layers():
    result = from_line("llama-server -m a-Q4_K_M.gguf", "qwen3-32b", gpu="4090")
    assert (result.runs_on, result.verdict) == ("gpu", "fits")
    assert 4096 < result.ctx < 40_960


def test_a_bare_override_of_the_context_would_not_start():
    line = "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm serve m --max-model-len 32768"
    assert "no RoPE scaling" in from_line(line, "llama3-8b").obstacles[0]


def test_nothing_is_run_and_our_environment_is_not_consulted(write, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUS", "2")
    marker = tmp_path / "ran"
    for value in ("$GPUS", f"$(touch {marker})"):
        path = write("a.sh", f"touch {marker}\nvllm serve {LLAMA} -tp {value}\n")
        with pytest.raises(LlmsizeError, match=r"a\.sh:2:1: -tp: .* only known when the file runs"):
            fit(from_file=path, gpu="h100")
        assert fit(from_file=path, gpu="h100", tp=4).tp == 4
    assert not marker.exists()


def test_one_of_several_servers_is_chosen_by_its_name(write):
    second = f"  code:\n    image: vllm/vllm-openai\n    command: --model {LLAMA} -tp 4\n"
    path = write("compose.yaml", COMPOSE + second)
    with pytest.raises(LlmsizeError, match="adding :chat or :code"):
        fit(from_file=path, gpu="h100")
    assert fit(from_file=f"{path}:code", gpu="h100").tp == 4


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "holds no vLLM, SGLang or llama-server command"),
        (f"vllm serve {LLAMA} -tp \u201c2\u201d", "-tp: expected"),
        ("echo vllm serve m", "holds no vLLM, SGLang or llama-server command"),
        ("vllm serve --port 80", "names no model; give MODEL too"),
        ("vllm serve /models/gone", "give MODEL too"),
        (f"vllm serve {LLAMA} --max-model-len long", "--max-model-len: expected a number"),
        (f"vllm serve {LLAMA} -tp 0", "a.sh:1:1: -tp: "),
        (f"vllm serve {LLAMA} -sc '{{method'", "is not a JSON object"),
        (f"vllm serve {LLAMA} --config gone.yaml", "is not here"),
    ],
)
def test_refusals(run, write, text, says):
    outcome = run("fit", "--gpu", "h100", "--from", write("a.sh", text))
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert says in outcome.err


@pytest.mark.parametrize(
    ("name", "text"), [("a.sh", SCRIPT), ("a.yml", COMPOSE), ("config.yaml", CONFIG)]
)
def test_a_launch_file_is_refused_as_a_model(run, write, name, text):
    outcome = run("fit", write(name, text))
    assert outcome.status == 2
    assert "give it after --from" in outcome.err


def test_a_faulty_spec_that_mentions_a_server_is_still_a_faulty_spec(run, write):
    path = write("a.yaml", "# For vllm serve.\nhidden_size: 64\nlayer: 2\n")
    assert "--from" not in run("count", path).err
