"""The choice of device and size. A stand-in counts CPU tensors the way CUDA's allocator would."""

import gc

import pytest

import llmsize
from llmsize.units import GIB, MIB, round_up
from tests.samples import LLAMA_CONFIG
from tests.validation.specs import MECHANISMS, model_of

pytest.importorskip("torch")

import torch

from llmsize.validation import against_reference, devices, predicted, running
from llmsize.validation.checks import Site

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

HYBRID = [*MECHANISMS["llama"], *MECHANISMS["mamba2"], *MECHANISMS["moe"]]
SMALL_LLAMA = LLAMA_CONFIG | {"vocab_size": 500, "hidden_size": 256, "intermediate_size": 300}


def by_name(result):
    return {check.name: check for check in result.checks}


def live_bytes():
    tensors = [one for one in gc.get_objects() if issubclass(type(one), torch.Tensor)]
    storages = [tensor.untyped_storage() for tensor in tensors if tensor.device.type == "cpu"]
    return sum({one.data_ptr(): round_up(one.nbytes(), 512) for one in storages}.values())


@pytest.fixture
def card(monkeypatch):
    """Call it with the free bytes. Models for `cuda` are then built on the CPU."""
    build = running.build

    def install(free):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 80 * GIB))
        monkeypatch.setattr(torch.cuda, "memory_allocated", live_bytes)
        monkeypatch.setattr(running, "build", lambda model, device: build(model, "cpu"))

    # Leave the objects that exist already out of every count, which makes it quick.
    gc.freeze()
    yield install
    gc.unfreeze()


def test_a_model_that_fits_runs_at_full_size(card):
    card(2 * GIB)
    result = llmsize.validate(model_of(HYBRID, layers=3, dtype="bf16", tie_embeddings=True))
    checks = by_name(result)
    assert (result.ok, result.device) == (True, "cuda")
    for name in ("memory.weights_bytes", "memory.cache_bytes", "flops.decode"):
        assert (checks[name].status, checks[name].device, checks[name].size) == (
            "ok",
            "cuda",
            "full",
        )
    assert checks["memory.weights_bytes"].predicted == 2 * checks["params.total"].measured


def test_a_model_that_does_not_fit_runs_reduced(card):
    card(8 * GIB)
    result = llmsize.validate(llmsize.load("llama3-8b"))
    checks = by_name(result)
    assert result.ok
    assert (checks["params.total"].device, checks["params.total"].size) == ("meta", "full")
    assert checks["memory.cache_bytes"].size == "reduced"
    assert any("the GPU has 7 GiB free" in note for note in result.assumptions)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_wrong_bytes_fail_against_the_allocator(card, monkeypatch, scale):
    card(2 * GIB)
    for name in ("weight_bytes", "cache_bytes"):
        right = getattr(predicted, name)
        monkeypatch.setattr(predicted, name, lambda *args, right=right: int(scale * right(*args)))
    checks = by_name(llmsize.validate(model_of(MECHANISMS["llama"])))
    assert checks["memory.weights_bytes"].status == "mismatch"
    assert checks["memory.cache_bytes"].status == "mismatch"


@pytest.mark.parametrize(("free", "device"), [(2 * GIB, "cuda"), (GIB + MIB, "meta")])
def test_transformers_weights_go_on_a_card_that_holds_them(card, monkeypatch, free, device):
    pytest.importorskip("transformers")
    from llmsize.validation import against_transformers

    build = against_transformers.build
    monkeypatch.setattr(
        against_transformers,
        "build",
        lambda config, source, on="meta": build(config, source, on.replace("cuda", "cpu")),
    )
    model = llmsize.load(SMALL_LLAMA | {"num_hidden_layers": 2})
    card(free)
    result = llmsize.validate(model, against="transformers")
    assert (result.ok, result.device) == (True, device)


def test_the_allocator_may_round_small_tensors_by_little_and_large_ones_by_a_block():
    small, large = (torch.empty(size, dtype=torch.uint8, device="meta") for size in (500, 3 * MIB))
    assert devices.rounding_bytes([small]) == 12
    assert devices.rounding_bytes([small, large]) == 12 + MIB


def test_free_memory_is_checked_before_anything_is_allocated(run, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda device: MIB)
    monkeypatch.setattr(against_reference, "run_checks", lambda *args: pytest.fail("allocated"))
    outcome = run("validate", "gpt2", "--device", "cpu")
    assert outcome.status == 2
    assert "cpu has 1 MiB free; free some, or use --device meta" in outcome.err


def test_memory_lost_during_the_run_is_one_line(run, monkeypatch):
    def build(model, device):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(running, "build", build)
    outcome = run("validate", "gpt2")
    assert outcome.status == 2
    assert "ran out of memory; free some, or use --device cpu" in outcome.err


def test_cuda_without_a_gpu_is_refused(run, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    outcome = run("validate", "gpt2", "--device", "cuda")
    assert (outcome.status, outcome.out) == (2, "")
    assert "finds no CUDA device; use --device cpu" in outcome.err


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_each_mechanism_on_a_gpu(mechanism):
    model = model_of(MECHANISMS[mechanism], dtype="bf16")
    checks = running.run_checks(model, 16, Site("cuda", "full"))
    assert {check.status for check in checks} == {"ok"}


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize(
    ("source", "against"), [("smollm2-135m", "reference"), (SMALL_LLAMA, "transformers")]
)
def test_a_full_model_on_a_gpu(source, against):
    result = llmsize.validate(llmsize.load(source), against=against)
    weights = by_name(result)["memory.weights_bytes"]
    assert (result.ok, weights.device, weights.size) == (True, "cuda", "full")
