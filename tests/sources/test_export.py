"""Writing a model back as a config, and the records that do it."""

import pytest

import llmsize
from llmsize.sources.hf.exporter import export_config
from llmsize.sources.hf.registry import FAMILIES
from llmsize.sources.presets import preset_files
from tests.samples import LLAMA_CONFIG


def figures(model):
    cache = llmsize.kvcache(model, ctx="1M", state_dtype="fp32")
    ropes = [(one.layers, one.wavelengths) for one in llmsize.rope(model, ctx="1M").ropes]
    return (
        llmsize.count(model).components,
        llmsize.flops(model).forward_total,
        cache.total_bytes,
        ropes,
    )


@pytest.mark.parametrize("preset", preset_files())
def test_every_preset_is_written_with_the_same_figures(preset):
    assert figures(export_config(llmsize.load(preset))) == figures(preset)


@pytest.mark.parametrize(
    ("preset", "assignments", "model_type"),
    [
        ("llama3-8b", [], "llama"),
        ("llama3-8b", ["attention.window=4k"], "mistral"),
        ("llama3-8b", ["attention.bias=qkv"], "qwen2"),
        ("llama3-8b", ["moe.experts=8", "moe.top_k=2"], "mixtral"),
        ("qwen3-8b", ["moe.experts=8", "moe.top_k=2"], "qwen3_moe"),
        ("llama3-8b", ["attention.sinks=true"], None),
        ("llama3-8b", ["rope.fraction=0.5"], None),
        ("deepseek-v3", ["moe.shared_width=100"], None),
        ("mamba-2.8b", ["mamba.width=5000"], None),
    ],
)
def test_the_type_follows_the_shape(preset, assignments, model_type):
    config = export_config(llmsize.load(preset, overrides=assignments))
    assert (config and config["model_type"]) == model_type


def test_a_config_is_written_in_its_familys_own_names():
    assert export_config(llmsize.load("gpt2"))["n_embd"] == 768
    assert export_config(llmsize.load("deepseek-v3"))["n_routed_experts"] == 256


def test_another_familys_name_for_a_key_is_not_read_and_is_said():
    config = LLAMA_CONFIG | {"model_type": "mixtral", "moe_k": 1}
    assert "did you mean num_experts_per_tok?" in llmsize.count(config).warnings[0]
    unknown = llmsize.load(config | {"model_type": "new"}, as_type="mixtral")
    assert {part.top_k for _, part in unknown.parts() if part.key == "moe"} == {1}


def test_no_two_families_claim_one_gguf_name():
    names = [name for key, one in FAMILIES.items() if key == one.types[0] for name in one.gguf]
    assert len(names) == len(set(names))
