import json

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG
from tests.sources.gguf_samples import pull, save

MACHINE = ("--gpu", "3060", "--ram", "32GiB")


@pytest.fixture
def listed():
    return llmsize.pick(gpu="3060", ram="32GiB").models


def best(name, **options):
    models = llmsize.pick(name, **options).models
    return (models[0].quant, models[0].runs_on) if models else None


def test_each_row_is_what_fit_says_of_its_flags(run, listed):
    assert {one.runs_on for one in listed} == {"gpu", "split"}
    for one in listed[::4]:
        answer = run("fit", one.name, *MACHINE, *one.flags.split(), "--json").json
        assert (answer["verdict"], answer["command"]) == (one.verdict, one.command)
        assert answer["decode_only_tokens_per_s"] == one.decode_tokens_per_s >= 5


def test_the_order_is_bits_then_verdict_then_size(listed):
    order = [(one.quant in ("Q3_K_M", "Q2_K"), one.verdict, -one.parameters) for one in listed]
    assert order == sorted(order)
    assert {key[:2] for key in order} >= {(False, "fits"), (True, "fits"), (True, "tight")}


@pytest.mark.parametrize(
    ("name", "options", "choice"),
    [  # In GiB, Qwen3-8B is 8.1 in Q8_0. The 14B is 9.8 in Q5_K_M and 8.4 in Q4_K_M.
        ("qwen3-8b", {"gpu": "4090"}, ("Q8_0", "gpu")),
        ("qwen3-14b", {"gpu": "3060"}, ("Q4_K_M", "gpu")),
        ("qwen3-30b-a3b", {"gpu": "3060", "ram": "32GiB"}, ("Q4_K_M", "split")),
        ("qwen3-30b-a3b", {"gpu": "rtx-3050-6gb"}, None),
        ("gpt-oss-120b", {"gpu": "4080", "ram": "64GiB"}, ("MXFP4_MOE", "split")),
        ("llama3-70b", {"gpu": "2x3090"}, ("Q4_K_M", "gpu")),
        ("llama3-70b", {"gpu": "3060", "ram": "64GiB"}, None),
        ("llama3-70b", {"gpu": "3060", "ram": "64GiB", "min_speed": 0}, ("Q4_K_M", "split")),
        ("llama3-8b", {"gpu": "4090", "ctx": "32k"}, None),
        ("qwen3-4b", {"gpu": "cpu", "ram": "8GiB"}, ("Q4_K_M", "cpu")),
        ("qwen3-4b", {"gpu": "cpu", "ram": "16GiB"}, ("Q8_0", "cpu")),
    ],
)
def test_the_best_quant(name, options, choice):
    assert best(name, **options) == choice


def test_a_higher_speed_takes_fewer_bits():
    # 1,008 GB/s cannot read 8.1 GiB 120 times a second.
    [model] = llmsize.pick("qwen3-8b", gpu="4090", min_speed=120).models
    assert model.quant != "Q8_0"
    assert model.decode_tokens_per_s >= 120


def test_one_model_shows_its_quants_against_context(run):
    rows = {row.quant: row for row in llmsize.pick("qwen3-32b", gpu="4090").quants}
    # Q4_K_M is 18.4 GiB, and the cache takes 1 GiB for each 4k.
    verdicts = {cell.ctx: cell.verdict for cell in rows["Q4_K_M"].contexts}
    assert (verdicts[4096], verdicts[32768]) == ("fits", "no")
    assert {cell.verdict for cell in rows["Q8_0"].contexts} == {"no"}
    assert "Q4_K_M" in run("pick", "qwen3-32b", "--gpu", "4090").out.splitlines()[0]


def test_downloaded_models_come_first_and_as_they_are(run, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(root := tmp_path / "ollama"))
    library = "registry.ollama.ai/library"
    pull(root, f"{library}/llama-tiny/1b", model=save(tmp_path / "m.gguf").read_bytes())
    pull(root, f"{library}/llama-broken/1b", model=b"GGUF\x03\0\0\0")
    outcome = run("pick", "llama", *MACHINE, "--json")
    first, *rest = outcome.json["models"]
    assert (first["name"], first["store"]) == ("ollama:llama-tiny:1b", "ollama")
    assert str(root / "blobs") in first["command"]
    assert all("llama" in one["name"] and one["store"] == "preset" for one in rest)
    assert "ollama:llama-broken:1b" in " ".join(outcome.json["assumptions"])
    assert run("pick", first["name"], *MACHINE, "--json").json["models"] == [first]
    too_slow = run("pick", "tiny", *MACHINE, "--min-speed", "1e9")
    assert "slow or short of context: ollama:llama-tiny:1b" in too_slow.text


def test_a_listed_name_is_the_downloaded_file_and_not_the_hubs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / ".lmstudio/models/pub/Tiny-GGUF").mkdir(parents=True)
    file = save(folder / "Tiny-F16.gguf")
    [model] = llmsize.pick("pub/Tiny-GGUF:F16", gpu="3060").models
    assert str(file) in model.command


def test_mlx_weights_run_on_a_mac_alone(run, write):
    config = LLAMA_CONFIG | {"quantization": {"bits": 4, "group_size": 64}}
    folder = write("tiny/config.json", json.dumps(config)).parent
    [model] = llmsize.pick(folder, gpu="m4").models
    assert model.command.startswith("mlx_lm.server")
    assert run("pick", folder, "--gpu", "4090").out.startswith("tiny does not run")


def test_a_model_that_needs_a_newer_engine_is_named_and_not_offered():
    result = llmsize.pick("laguna", gpu="h100")
    assert result.models == ()
    assert "laguna-xs.2" in result.assumptions[-1]


def test_the_list_fits_a_screen(run):
    lines = run("pick", *MACHINE).out.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines.index(next(line for line in lines if "llama-server" in line)) < 22


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        ("--gpu 3060 --min-speed 1e6", 1, "Nothing runs"),
        ("nosuchmodel --gpu 3060", 2, "no preset or downloaded model matches"),
        ("--gpu-memory 8GiB", 2, "needs a GPU's bandwidth"),
        ("--gpu 3060 --min-speed fast", 2, "--min-speed"),
        ("--gpu 3060 --kv-dtype fp8", 2, "has no fp8 cache"),
    ],
)
def test_no_answer(run, args, status, says):
    outcome = run("pick", *args.split())
    assert outcome.status == status
    assert says in outcome.out + outcome.err
