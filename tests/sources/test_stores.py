"""Ollama's store, and the list of the models on this machine."""

import json
import subprocess
import sys

import pytest

import llmsize
from llmsize.sources import ollama
from llmsize.sources.stores import local_models
from tests.gguf_files import TYPES
from tests.samples import LLAMA_CONFIG
from tests.sources.gguf_samples import F16_BYTES, Q8_BYTES, download, pull, save, save_shards

LIBRARY = "registry.ollama.ai/library"
CONFIG = json.dumps(LLAMA_CONFIG).encode()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Every store is in its default place."""
    for name in ("OLLAMA_MODELS", "HF_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(ollama, "SERVICE_ROOT", tmp_path / "service")
    return tmp_path


@pytest.fixture
def root(home):
    return home / ".ollama/models"


@pytest.fixture
def f16(tmp_path):
    return save(tmp_path / "f16").read_bytes()


@pytest.fixture
def q8(tmp_path):
    return save(tmp_path / "q8", TYPES.Q8_0).read_bytes()


@pytest.mark.parametrize(
    ("manifest", "typed", "name"),
    [
        (f"{LIBRARY}/tiny/latest", "tiny", "tiny:latest"),
        (f"{LIBRARY}/tiny/1b-q8_0", "library/Tiny:1B-Q8_0", "tiny:1b-q8_0"),
        (f"{LIBRARY}/tiny/1b", f"https://{LIBRARY}/tiny:1b", "tiny:1b"),
        ("registry.ollama.ai/me/tiny/latest", "me/tiny", "me/tiny:latest"),
        ("hf.co/Org/Tiny/Q8_0", "hf.co/Org/Tiny:Q8_0", "hf.co/Org/Tiny:Q8_0"),
        ("hf.co/Org/Tiny/a.gguf", "hf.co/Org/Tiny:a.gguf", "hf.co/Org/Tiny:a.gguf"),
        ("box:5000/me/tiny/latest", "box:5000/me/tiny", "box:5000/me/tiny:latest"),
    ],
)
def test_ollamas_names(root, q8, manifest, typed, name):
    pull(root, manifest, model=q8, template=b"{{ .Prompt }}")
    model = llmsize.load(f"ollama:{typed}")
    assert (model.name, model.origin.gguf.ollama_name) == (name, name)
    assert model.origin.checkpoint.read_bytes() == q8
    assert llmsize.weights(model).total_bytes == Q8_BYTES


def test_the_services_store_and_ollama_models(home, monkeypatch, f16, q8):
    pull(home / "service", f"{LIBRARY}/tiny/latest", model=f16)
    pull(home / "moved", f"{LIBRARY}/tiny/latest", model=q8)
    assert llmsize.weights(llmsize.load("ollama:tiny")).total_bytes == F16_BYTES
    monkeypatch.setenv("OLLAMA_MODELS", str(home / "moved"))
    assert llmsize.weights(llmsize.load("ollama:tiny")).total_bytes == Q8_BYTES


def test_the_layers_beside_the_model(root, f16):
    pull(root, f"{LIBRARY}/tiny/latest", model=f16, projector=bytes(700), adapter=b"a", draft=b"d")
    origin = llmsize.load("ollama:tiny").origin
    assert origin.gguf.tower_bytes == 700
    adapter, draft = origin.warnings
    assert "LoRA adapter" in adapter
    assert "draft model" in draft


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("ollama:tiny", "it has tiny:1b, tiny:2b"),
        ("ollama:tyni:2b", "did you mean tiny:2b?"),
        ("ollama:../../../x", "it has cloud:latest, mlx:latest, tiny:1b, tiny:2b"),
        ("ollama:", "it has cloud:latest"),
        ("ollama:mlx", "`tensor` layers"),
        ("ollama:cloud", "has no weights here"),
        ("llama3.2:latest", "give ollama:llama3.2:latest"),
    ],
)
def test_a_model_that_is_not_there(run, root, f16, typed, says):
    for tag in ("1b", "2b"):
        pull(root, f"{LIBRARY}/tiny/{tag}", model=f16)
    pull(root, f"{LIBRARY}/mlx/latest", tensor=b"t")
    pull(root, f"{LIBRARY}/cloud/latest")
    outcome = run("count", typed)
    assert outcome.status == 2
    assert says in outcome.err


def test_no_store(run, home):
    assert "run `ollama pull`, or set OLLAMA_MODELS" in run("count", "ollama:tiny").err
    assert local_models() == []


@pytest.mark.parametrize(
    ("manifest", "says"),
    [
        ('{"layers": [', "pull the model again"),
        ({"layers": [{"mediaType": "model", "digest": "sha256:" + "0" * 64}] * 2}, "several"),
        ({"layers": [3]}, "pull the model again"),
        ({"layers": [{"mediaType": "model", "digest": "sha256:../../f16"}]}, "no SHA-256 digest"),
        ({"layers": [{"mediaType": "model", "digest": "sha256:" + "0" * 64}]}, "ollama pull a:b"),
    ],
)
def test_a_damaged_store(run, home, write, manifest, says):
    write(f".ollama/models/manifests/{LIBRARY}/a/b", manifest)
    assert says in run("count", "ollama:a:b").err
    assert local_models() == []


def test_a_preset_with_a_colon_stays_the_preset(root, f16):
    pull(root, f"{LIBRARY}/qwen3/8b", model=f16)
    model = llmsize.load("qwen3:8b")
    assert model == llmsize.load("qwen3-8b")
    assert model.origin.warnings == (
        "qwen3:8b: is read as the preset qwen3-8b; for Ollama's copy, which is usually Q4_K_M, "
        "give ollama:qwen3:8b",
    )


def test_every_store_is_listed_and_loads(home, root, write, monkeypatch, f16, q8):
    for tag in ("latest", "zb"):
        pull(root, f"{LIBRARY}/tiny/{tag}", model=f16)
    pull(root, f"{LIBRARY}/cloud/latest")

    hub = home / ".cache/huggingface/hub"
    download(hub, "org/a-GGUF", "a-UD-Q8_K_XL.gguf", q8, commit="1" * 40)
    linked = download(hub, "org/a-GGUF", "a-F16.gguf", f16)
    download(hub, "org/a-GGUF", "mmproj-F16.gguf", b"p")
    download(hub, "org/a-GGUF", "config.json", CONFIG)
    download(hub, "org/a-GGUF", "Q2_K/a-Q2_K-00001-of-00002.gguf", b"half")
    download(hub, "org/a-GGUF", "a-Q3_K_S.gguf", b"gone").resolve().unlink()
    for repository, weights in (("org/whole", "model"), ("org/half", "model-00001-of-00002")):
        download(hub, repository, "config.json", CONFIG)
        download(hub, repository, f"{weights}.safetensors", b"w")
    monkeypatch.setenv("LLAMA_CACHE", str(home / "llama"))
    download(home / "llama", "org/b", "b.q8_0.gguf", q8)

    studio = home / ".lmstudio/models"
    save_shards(studio / "pub/big-GGUF/big-BF16")
    save(studio / "pub/big-GGUF/downloading_big-Q4_0.gguf.part")
    (studio / "pub/big-GGUF/link-Q5_0.gguf").symlink_to(linked)
    write(".lmstudio/models/pub/c-4bit/config.json", CONFIG)
    write(".lmstudio/models/pub/c-4bit/model.safetensors", "w")

    models = local_models()
    assert [model[:2] for model in models] == [
        ("tiny:zb", "ollama"),
        ("org/b:q8_0", "hub"),
        ("org/a-GGUF:F16", "hub"),
        ("org/a-GGUF:UD-Q8_K_XL", "hub"),
        ("org/whole", "hub"),
        ("pub/big-GGUF:BF16", "lm-studio"),
        ("pub/c-4bit", "lm-studio"),
    ]
    assert [llmsize.load(model.source).layers for model in models] == [2, 2, 2, 2, 32, 2, 32]


def test_lm_studio_moved(home, write):
    write(".lmstudio-home-pointer", f"{home / 'studio'}\n")
    write("studio/settings.json", {"downloadsFolder": str(home / "disk")})
    write(".lmstudio/settings.json", "[")
    path = save(home / "disk/pub/a/a-Q8_0.gguf")
    assert local_models() == [("pub/a:Q8_0", "lm-studio", path)]


def test_listing_needs_neither_the_hub_client_nor_the_families():
    code = "import sys; from llmsize.sources.stores import local_models; local_models(); "
    code += "sys.exit(bool({'huggingface_hub', 'llmsize.sources.hf'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
