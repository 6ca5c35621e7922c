import pytest

import llmsize
from tests.training.small import small_config

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from llmsize.training import activations  # noqa: E402
from llmsize.validation.training import against_training  # noqa: E402

SPEC = {
    "vocab_size": 512,
    "hidden_size": 64,
    "layers": 3,
    "attention": {"heads": 4, "kv_heads": 2},
    "mlp": {"width": 128},
    "rope": {"base": 10000},
}


def outcome(source, device):
    return against_training(llmsize.load(source), device, lambda step: None)


def test_a_plain_spec_is_run_whole_without_data_and_reduced_for_real():
    checks, notes = outcome(SPEC, "cpu")
    assert [(check.name, check.device, check.size, check.status) for check in checks] == [
        ("train.forward_bytes", "meta", "full", "ok"),
        ("train.peak_bytes", "meta", "full", "ok"),
        ("train.forward_bytes", "cpu", "reduced", "ok"),
        ("train.peak_bytes", "cpu", "reduced", "ok"),
    ]
    assert "2 layers" in notes[1]


def test_a_wrong_estimate_is_a_mismatch(monkeypatch):
    monkeypatch.setitem(activations._PARTS, "mlp", lambda part, tape: iter(()))
    assert {check.status for check in outcome(small_config("llama"), "meta").checks} == {"mismatch"}


@pytest.mark.parametrize("change", [{"norm": "layer"}, {"mlp": {"width": 128, "gated": False}}])
def test_a_spec_that_no_plain_class_builds_is_refused(change):
    with pytest.raises(llmsize.LlmsizeError, match=r"give its config\.json"):
        outcome(SPEC | change, "meta")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_cuda_allocator_agrees():
    checks = [check for check in outcome("smollm2-135m", "cuda").checks if check.device == "cuda"]
    assert [(check.size, check.status) for check in checks] == [("full", "ok")] * 2


def test_the_flag(run, write):
    outcome = run("validate", write("a.json", SPEC), "--train", "--device", "meta", "--json")
    assert (outcome.status, outcome.json["against"]) == (0, "transformers")
    assert outcome.json["checks"][-1]["name"] == "train.peak_bytes"
    assert run("validate", "--train", "--against", "reference").status == 2
