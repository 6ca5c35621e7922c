"""Converted files, respelt as Ollama's llama/compat says that its library's are."""

import pytest

import llmsize
from tests.converted_files import disagreements, fixture_of, size_bytes, tensors_of, write_fixture

TOWERS = {
    "v.blk.0.attn_q.weight": ("F16", (64, 64)),
    "mm.input_projection.weight": ("F16", (192, 64)),
    "a.blk.0.ffn_up.weight": ("F32", (32, 32)),
}
TOWER_BYTES = 2 * 64 * 64 + 2 * 192 * 64 + 4 * 32 * 32


def respelt(names, changes):
    for old, new in changes.items():
        names = {name.replace(old, new): value for name, value in names.items()}
    return names


def load(tmp_path, fixture, tensors):
    model = llmsize.load(write_fixture(tmp_path / "a.gguf", fixture, tensors))
    assert disagreements(llmsize.load(fixture["config"]), model) == {}
    return model


@pytest.mark.parametrize(
    ("architecture", "theirs", "keys", "tensors"),
    [
        (
            "gpt-oss",
            "gptoss",
            {".rope.scaling.type": ".a", "feed_forward_length": "b"},
            {"attn_output": "attn_out", "sinks.weight": "sinks", "post_attention_": "ffn_"},
        ),
        ("qwen2vl", "qwen25vl", {}, {}),
        ("glm4", "glmocr", {}, {"attn_output": "attn_out"}),
        ("qwen3next", "qwen3next", {}, {"ssm_dt.bias": "ssm_dt"}),
        ("lfm2", "lfm2", {"feed_forward_length": "a"}, {"token_embd_norm": "output_norm"}),
        ("laguna", "laguna", {"freq_base_swa": "swa.freq_base"}, {"attn_gate": "attn_g"}),
        ("nemotron_h_moe", "nemotron_h_omni", {}, {"latent_down": "latent_in"}),
        (
            "gemma3",
            "gemma3",
            {"freq_base_swa": "local.freq_base", "rope.freq_base": "rope.global.freq_base"},
            {},
        ),
    ],
)
def test_its_names(tmp_path, architecture, theirs, keys, tensors):
    fixture = fixture_of(architecture)
    assert not load(tmp_path, fixture, None).origin.gguf.is_ollama_dialect
    ollamas = fixture | {"architecture": theirs, "metadata": respelt(fixture["metadata"], keys)}
    model = load(tmp_path, ollamas, respelt(tensors_of(fixture), tensors))
    assert model.origin.gguf.is_ollama_dialect


def test_glm_flash_has_head_sizes_and_latent_sizes_the_other_way_round(tmp_path):
    fixture = fixture_of("deepseek2")
    sizes = {"key_length": 32, "value_length": 32, "key_length_mla": 104, "value_length_mla": 96}
    metadata = fixture["metadata"] | {f".attention.{key}": size for key, size in sizes.items()}
    model = load(tmp_path, fixture | {"architecture": "glm4moelite", "metadata": metadata}, None)
    assert not model.origin.gguf.has_old_mla_layout


def test_sizes_that_its_converter_leaves_out_or_writes_as_zero(tmp_path):
    fixture = fixture_of("qwen3moe")
    metadata = respelt(fixture["metadata"], {"expert_feed_forward_length": "a"})
    metadata |= {".rope.scaling.type": "yarn", ".rope.scaling.factor": 0.0}
    assert not load(tmp_path, fixture | {"metadata": metadata}, None).origin.gguf.is_ollama_dialect


def test_towers_in_the_file_are_named_and_kept_apart(tmp_path):
    fixture = fixture_of("gemma4")
    tensors = tensors_of(fixture)
    model = load(tmp_path, fixture, tensors | TOWERS)
    assert model.origin.gguf.is_ollama_dialect
    assert model.origin.gguf.tower_bytes == TOWER_BYTES
    weights = llmsize.weights(model)
    assert weights.total_bytes == sum(size_bytes(*one) for one in tensors.values())
    assert weights.omitted == ("audio", "vision")


def test_mtp_tensors_are_a_block_after_the_models_own(tmp_path):
    fixture = fixture_of("qwen35")
    kv_heads = {".attention.head_count_kv": [0, 0, 0, 2] * 2}
    mtp = {"mtp.fc.weight": ("F16", (192, 384)), "mtp.layers.0.attn_q.weight": ("F16", (384, 192))}
    tensors = tensors_of(fixture) | mtp
    model = load(tmp_path, fixture | {"metadata": fixture["metadata"] | kv_heads}, tensors)
    assert (model.origin.gguf.mtp_layers, model.origin.gguf.is_ollama_dialect) == (1, True)
    assert llmsize.weights(model).total_bytes == sum(size_bytes(*one) for one in tensors.values())
