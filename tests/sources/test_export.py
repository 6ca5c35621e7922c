"""Writing a model back as a config, and the records that do it."""

import re

import pytest

import llmsize
from llmsize.sources.hf.hf_config import hf_config
from llmsize.sources.hf.registry import GGUF_FORMS
from tests.samples import LLAMA_CONFIG, UNWRITTEN_PRESETS, WRITTEN_PRESETS

SHARED_EXPERT = ("moe.shared_width=512", "moe.shared_gate=true")


def figures(model):
    cache = llmsize.kvcache(model, ctx="1M", state_dtype="fp32")
    ropes = [(one.layers, one.wavelengths) for one in llmsize.rope(model, ctx="1M").ropes]
    return (
        llmsize.count(model).components,
        llmsize.flops(model).forward_total,
        cache.total_bytes,
        ropes,
    )


@pytest.mark.parametrize("preset", sorted(UNWRITTEN_PRESETS))
def test_a_preset_of_a_type_with_no_writer_is_refused(preset):
    with pytest.raises(llmsize.LlmsizeError, match="no Hugging Face type that llmsize writes"):
        llmsize.hf_config(preset)


@pytest.mark.parametrize("preset", WRITTEN_PRESETS)
def test_every_preset_is_written_with_the_same_figures(preset):
    config = hf_config(llmsize.load(preset))
    assert figures(config) == figures(preset)
    assert llmsize.count(llmsize.load(config)).warnings == ()


@pytest.mark.parametrize(
    ("preset", "assignments", "model_type"),
    [
        ("llama3-8b", [], "llama"),
        ("llama3-8b", ["attention.window=4k"], "mistral"),
        ("llama3-8b", ["attention.bias=qkv"], "qwen2"),
        ("llama3-8b", ["moe.experts=8", "moe.top_k=2"], "mixtral"),
        ("qwen3-8b", ["moe.experts=8", "moe.top_k=2"], "qwen3_moe"),
        ("llama3-8b", ["attention.heads=24", "attention.head_dim=128"], "mistral"),
        ("llama3-8b", ["attention.fused=true"], "llama"),
        ("qwen2.5-7b", ["moe.experts=8", "moe.top_k=2", *SHARED_EXPERT], "qwen2_moe"),
        ("gpt2", ["attention.fused=false"], "gpt2"),
    ],
)
def test_the_type_follows_the_shape(preset, assignments, model_type):
    config = hf_config(llmsize.load(preset, overrides=assignments))
    assert config["model_type"] == model_type


@pytest.mark.parametrize(
    ("preset", "assignment", "says"),
    [
        ("llama3-8b", "attention.sinks=true", "attention.sinks: is true, .* llama, has false"),
        ("qwen3-8b", "mlp.gated=false", "mlp.gated: is false, .* qwen3, has true"),
        ("llama3-8b", "rope.scaling={type: ntk, factor: 2}", "attention.rope.scaling: "),
        ("llama3-8b", "extra_weights=[{name: a, shape: [8]}]", "weights: is set, .* has none;"),
        ("llama3-8b", "head_outputs=5", "head_outputs: is 5, "),
        ("deepseek-v3", "moe.shared_width=100", "moe.shared_width: is 100, "),
        ("mamba-2.8b", "mamba.width=5000", "mamba.width: is 5000, "),
        ("gemma3-27b", "attention.heads=80", "attention.heads: is 80, .* a divisor of 5376"),
    ],
)
def test_a_refusal_names_the_field_in_the_way(run, preset, assignment, says):
    outcome = run("spec", preset, "--set", assignment, "--format", "hf")
    assert (outcome.status, outcome.out) == (2, "")
    assert re.search(says, outcome.err.splitlines()[-1])


@pytest.mark.parametrize("parts", [{"conv": {"kernel": 3}}, {"kda": {"heads": 2, "head_dim": 4}}])
def test_a_refusal_names_a_part_that_no_type_has_there(parts):
    spec = {"vocab_size": 8, "hidden_size": 8, "layers": 2, "mlp": {"width": 8}} | parts
    with pytest.raises(llmsize.LlmsizeError, match=f"^{next(iter(parts))}: no Hugging Face type"):
        llmsize.hf_config(spec)


def test_the_command_writes_a_config_and_says_what_it_leaves_out(run):
    outcome = run("spec", "deepseek-v3", "--format", "hf")
    assert outcome.json == llmsize.hf_config("deepseek-v3")
    assert outcome.json["architectures"] == ["DeepseekV3ForCausalLM"]
    assert "without its quantization, mtp" in outcome.err
    [note] = run("spec", "llama3-8b", "--format", "hf").err.splitlines()
    assert note.startswith("note: It needs transformers 5.")
    assert run("spec", "gpt2", "--format", "hf").err == ""  # It has no RoPE to lose.


def test_a_config_keeps_its_own_type():
    config = LLAMA_CONFIG | {"model_type": "mistral", "sliding_window": None}
    assert llmsize.hf_config(config)["model_type"] == "mistral"


def test_a_change_of_type_is_said(run, write):
    outcome = run("spec", write("a.json", LLAMA_CONFIG | {"model_type": "granite"}), "--format=hf")
    assert (outcome.json["model_type"], "written as llama" in outcome.err) == ("llama", True)


def test_a_config_is_written_in_its_familys_own_names():
    assert hf_config(llmsize.load("gpt2"))["n_embd"] == 768
    assert hf_config(llmsize.load("deepseek-v3"))["n_routed_experts"] == 256


def test_another_familys_name_for_a_key_is_not_read_and_is_said():
    config = LLAMA_CONFIG | {"model_type": "mixtral", "moe_k": 1}
    assert "did you mean num_experts_per_tok?" in llmsize.count(config).warnings[0]
    unknown = llmsize.load(config | {"model_type": "new"}, as_type="mixtral")
    assert {part.top_k for _, part in unknown.parts() if part.key == "moe"} == {1}


def test_one_family_owns_each_gguf_name_and_any_other_says_when_it_does():
    for forms in GGUF_FORMS.values():
        assert [form.when is None for _, form in forms] == [False] * (len(forms) - 1) + [True]
