"""The choice of device and size. A stand-in counts CPU tensors the way CUDA counts requests."""

import gc

import pytest

import llmsize
from llmsize.units import GIB, MIB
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
    return sum({one.data_ptr(): one.nbytes() for one in storages}.values())


@pytest.fixture
def card(monkeypatch):
    """Call it with the free bytes. Models for `cuda` are then built on the CPU."""
    build = running.build

    def install(free):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 80 * GIB))
        monkeypatch.setattr(
            torch.cuda, "memory_stats", lambda: {"requested_bytes.all.current": live_bytes()}
        )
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


@pytest.mark.parametrize("error", [-1, 1])
def test_one_wrong_byte_fails_against_the_allocator(card, monkeypatch, error):
    card(2 * GIB)
    for name in ("weight_bytes", "cache_bytes"):
        right = getattr(predicted, name)
        monkeypatch.setattr(predicted, name, lambda *args, right=right: right(*args) + error)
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
    asked = llmsize.validate(model, against="transformers", device="cuda")
    assert asked.ok == (device == "cuda")
    assert asked.ok or asked.warnings == ("nothing was measured on cuda, which was asked for",)


def test_the_callers_generators_stay_as_they_were(card, monkeypatch):
    card(2 * GIB)
    on_gpu, build = {0: "the caller's"}, running.build
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", on_gpu.get)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, gpu: on_gpu.update({gpu: state}))

    def drawing(model, device):
        on_gpu[0] = "advanced"
        return build(model, device)

    monkeypatch.setattr(running, "build", drawing)
    on_cpu = torch.get_rng_state()
    assert llmsize.validate(model_of(MECHANISMS["llama"])).device == "cuda"
    assert on_gpu == {0: "the caller's"}
    assert torch.equal(torch.get_rng_state(), on_cpu)


def test_free_memory_is_checked_before_anything_is_allocated(run, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda device: MIB)
    monkeypatch.setattr(against_reference, "run_checks", lambda *args: pytest.fail("allocated"))
    outcome = run("validate", "gpt2", "--device", "cpu")
    assert outcome.status == 2
    assert "cpu has 1 MiB free; free some, or use --device meta" in outcome.err


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_running_out_is_a_mismatch_that_keeps_the_finished_checks(card, run, monkeypatch, error):
    def measure(*args):
        raise error

    card(GIB + 100 * MIB)
    monkeypatch.setattr(running, "_measure", measure)
    outcome = run("validate", "gpt2", "--json")
    statuses = {check["name"]: check["status"] for check in outcome.json["checks"]}
    assert (outcome.status, statuses["flops.full"]) == (1, "mismatch")
    assert statuses["params.total"] == statuses["memory.weights_bytes"] == "ok"
    assert any("ran out of memory" in note for note in outcome.json["assumptions"])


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
