import pytest

import llmsize
from tests.training.small import small_config

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from llmsize.training import activations, torch_kernels  # noqa: E402
from llmsize.validation import against_training, devices  # noqa: E402
from llmsize.validation.training.configs import smaller_models, smallest_model  # noqa: E402

ROWS = ["resident", "forward_added", "forward", "peak_added", "peak"]
SPEC = {
    "vocab_size": 512,
    "hidden_size": 64,
    "layers": 3,
    "attention": {"heads": 4, "kv_heads": 2},
    "mlp": {"width": 128},
    "rope": {"base": 10000},
}


def validated(source, device="meta"):
    return llmsize.validate(source, train=True, device=device)


def rows(result, status):
    return {check.name[6:-6] for check in result.checks if check.status == status}


def test_a_spec_is_run_whole_without_data_and_reduced_for_real():
    result = validated(SPEC, "cpu")
    assert [(check.name, check.device, check.size, check.status) for check in result.checks] == [
        (f"train.{row}_bytes", *site, "ok")
        for site in (("meta", "full"), ("cpu", "reduced"))
        for row in ROWS
    ]
    assert any("2 layers" in note for note in result.assumptions)


def test_wrong_activations_are_a_mismatch_though_the_total_is_mostly_state(monkeypatch):
    wide = small_config("llama") | {"hidden_size": 8192, "intermediate_size": 16384}
    wide |= {"num_attention_heads": 64, "max_position_embeddings": 256}
    assert validated(wide).ok
    mlp = activations._PARTS["mlp"]

    def twice(part, tape):
        return (op._replace(saved_bytes=2 * op.saved_bytes) for op in mlp(part, tape))

    monkeypatch.setitem(activations._PARTS, "mlp", twice)
    assert rows(validated(wide), "mismatch") == {"forward_added"}


@pytest.mark.parametrize("model_type", ["mamba", "mamba2", "qwen3_next", "kimi_linear"])
def test_a_recurrent_mixer_is_compared_with_the_kernel_that_ran(model_type):
    result = validated(small_config(model_type))
    assert rows(result, "ok") == set(ROWS)
    assert any("ran in plain torch" in note for note in result.assumptions)


def test_a_wrong_recurrent_kernel_is_a_mismatch(monkeypatch):
    nothing = torch_kernels.TokenBytes(0, 0)
    monkeypatch.setitem(torch_kernels.TORCH_KERNELS, "deltanet", lambda part, hidden: nothing)
    assert "forward_added" in rows(validated(small_config("qwen3_next")), "mismatch")


@pytest.mark.parametrize(
    ("model_type", "layers", "parts"),
    [
        ("deepseek_v3", [30, 15, 7, 4], {"mla", "mlp", "moe"}),
        ("jamba", [16, 8, 5], {"attention", "mamba", "mlp", "moe"}),
        ("llama", [16, 8, 4, 2], {"attention", "mlp"}),
    ],
)
def test_smaller_models_keep_every_kind_of_block(model_type, layers, parts):
    config = transformers.CONFIG_MAPPING[model_type]().to_dict()
    smaller = list(smaller_models(config))
    assert [model.layers for model in smaller] == layers
    for model in (*smaller, smallest_model(config)):
        assert {part.key for _, part in model.parts()} == parts


@pytest.fixture
def failing_on_cuda(monkeypatch):
    """Call it with an error, which the step on `cuda` raises once its state is resident."""
    measure_step = against_training.measure_step

    def install(error, free_bytes=2**36):
        def measure(build, recipe, device, record):
            def until_resident(phase, size):
                record(phase, size)
                if device == "cuda":
                    raise error

            measure_step(build, recipe, "meta", until_resident)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(devices, "free_bytes", lambda device: free_bytes)
        monkeypatch.setattr(against_training, "measure_step", measure)

    return install


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_a_step_that_runs_out_is_a_mismatch_and_loses_nothing(failing_on_cuda, run, write, device):
    failing_on_cuda(torch.OutOfMemoryError("CUDA out of memory"))
    outcome = run("validate", write("a.json", SPEC), "--train", "--device", device, "--json")
    assert outcome.status == 1
    assert [check["status"] for check in outcome.json["checks"]] == ["ok"] * 6 + ["mismatch"] * 4


def test_a_gpu_that_was_asked_for_and_measured_nothing_is_no_pass(failing_on_cuda, run, write):
    failing_on_cuda(None, free_bytes=1)
    outcome = run("validate", write("a.json", SPEC), "--train", "--device", "cuda")
    assert outcome.status == 1
    assert "not confirmed" in outcome.text


def test_a_step_that_fails_part_way_is_no_pass(failing_on_cuda):
    failing_on_cuda(RuntimeError("no kernel image is available"))
    assert not validated(SPEC, "cuda").ok


def test_a_spec_with_no_rope_is_given_one():
    assert validated(SPEC | {"rope": None}).ok


@pytest.mark.parametrize(
    ("change", "field"),
    [({"norm": "layer"}, "norm"), ({"mlp": {"width": 128, "gated": False}}, "mlp.gated")],
)
def test_a_spec_that_no_class_builds_is_refused(change, field):
    with pytest.raises(llmsize.LlmsizeError, match=f"{field}: .* no Hugging Face type"):
        validated(SPEC | change)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_cuda_allocator_agrees():
    checks = [check for check in validated("smollm2-135m", "cuda").checks if check.device == "cuda"]
    assert [(check.size, check.status) for check in checks] == [("full", "ok")] * len(ROWS)


def test_the_flag(run, write):
    outcome = run("validate", write("a.json", SPEC), "--train", "--device", "meta", "--json")
    assert (outcome.status, outcome.json["against"]) == (0, "transformers")
    assert outcome.json["checks"][-1]["name"] == "train.peak_bytes"
    assert run("validate", "--train", "--against", "reference").status == 2
