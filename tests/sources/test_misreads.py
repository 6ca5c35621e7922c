"""Configs that a known type would read as something that they are not."""

from contextlib import suppress

import pytest

import llmsize
from llmsize.sources.hf.config import Config, merged_aliases
from llmsize.sources.hf.registry import EVERY_ALIAS, FAMILIES
from llmsize.sources.hf.shaping_keys import NOT_SHAPING, SHAPING_KEYS
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL

HEAD = 128_256 * 4096
MAMBA2 = {"model_type": "mamba2", "hidden_size": 1024, "num_hidden_layers": 2, "n_groups": 1}


def mixer(config):
    return next(part for _, part in llmsize.load(config).parts() if part.key == "mamba2")


@pytest.mark.parametrize(
    "keys",
    [
        {"moe_latent_size": 1024},
        {"num_local_experts": 8},
        {"kv_lora_rank": 512},
        {"use_qk_norm": True},
        {"partial_rotary_factor": 0.5},
        {"layer_types": ["linear_attention"] * 32},
        {"cross_attention_layers": [3, 8]},
        {"moe_config": {"num_experts": 8}},
        {"padded_vocab_size": 131_072},
        {"model_type": "gpt_neox", "num_key_value_heads": 8},
        {"model_type": "mistral", "mlp_bias": True},
    ],
)
def test_another_familys_key_is_a_warning_and_nothing_is_called_exact(run, write, keys):
    outcome = run("count", write("a.json", LLAMA_CONFIG | keys))
    assert outcome.status == 0
    assert f"{list(keys)[-1]}: changes the shape of other model types" in outcome.err
    assert "exact" not in outcome.out


@pytest.mark.parametrize(
    "keys",
    [
        {"moe_latent_size": None, "use_qk_norm": False, "num_experts": 0, "bias": False},
        {"partial_rotary_factor": 1.0, "kv_channels": 128, "v_head_dim": 128},
        {"layer_types": ["full_attention"] * 32},
        {"padded_vocab_size": 128_256, "num_kv_heads": 8},
        {"model_type": "qwen2", "attention_bias": True},
        {"model_type": "deepseek_v3", "head_dim": 64},
        {"model_type": "glm_moe_dsa", "indexer_types": ["full"] * 32, "index_topk_freq": 4},
    ],
)
def test_a_key_that_asks_for_nothing_new_is_no_warning(keys):
    assert llmsize.count(llmsize.load(LLAMA_CONFIG | keys)).warnings == ()


def test_kv_heads_under_two_names_must_agree():
    [warning] = llmsize.count(llmsize.load(LLAMA_CONFIG | {"num_kv_heads": 4})).warnings
    assert warning.startswith("num_kv_heads: differs from num_key_value_heads")


@pytest.mark.parametrize("model_type", FAMILIES)
def test_every_key_that_an_importer_reads_is_classed(model_type):
    family = FAMILIES[model_type]
    sizes = LLAMA_CONFIG | {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
    config = Config({}, sizes | dict(family.defaults), aliases=merged_aliases(family.aliases))
    with suppress(llmsize.LlmsizeError):
        family.read(config)
    aliases = {name for names in EVERY_ALIAS.values() for name in names}
    assert config.asked
    assert config.asked - SHAPING_KEYS - NOT_SHAPING - aliases == set()


def test_kimi_k3s_experts_work_at_a_latent_size():
    config = {"model_type": "kimi_linear", "routed_expert_hidden_size": 1152}
    counted = llmsize.count(llmsize.load(config))
    assert counted.components["experts"] == 26 * 256 * 3 * 1152 * 1024
    assert counted.warnings == ()


def test_kimi_k3s_gates_and_residual_queries():
    """By hand, from vLLM's KimiDecoderLayer: 21 KDA layers and 6 of MLA, with 32 heads of 128."""
    keys = {
        "mla_use_output_gate": True,
        "attn_res_block_size": 12,
        "linear_attn_config": {"use_full_rank_gate": True},
    }
    plain, k3 = ({"model_type": "kimi_linear"} | more for more in ({}, keys))
    gate = 4096 * 2304
    added = 6 * gate + 21 * (gate - 128 * (2304 + 4096)) + (2 * 27 + 1) * 2 * 2304
    assert llmsize.count(llmsize.load(k3)).total == llmsize.count(llmsize.load(plain)).total + added


@pytest.mark.parametrize(
    ("keys", "heads", "head_dim"),
    [
        ({}, 32, 64),
        ({"head_dim": 32}, 64, 32),
        ({"num_heads": 16, "expand": 4}, 16, 256),
        ({"num_heads": 6, "head_dim": 10}, 6, 10),
        ({"model_type": "bamba", "mamba_d_head": 64}, 32, 64),
        ({"model_type": "granitemoehybrid", "mamba_d_head": "auto"}, 128, 16),
    ],
)
def test_mamba2s_heads_fill_its_width(keys, heads, head_dim):
    found = mixer(MAMBA2 | keys)
    assert (found.heads, found.head_dim) == (heads, head_dim)


@pytest.mark.parametrize(
    "keys", [{"head_dim": 48}, {"hidden_size": 1000}, {"expand": 2, "num_heads": 8, "head_dim": 8}]
)
def test_heads_that_cannot_fill_it_are_refused(keys):
    with pytest.raises(llmsize.LlmsizeError, match=r"num_heads: .* are not the mixer's"):
        mixer(MAMBA2 | keys)


@pytest.mark.parametrize(
    ("keys", "head"),
    [
        ({"architectures": ["LlamaForCausalLM"]}, HEAD),
        ({"architectures": ["LlamaModel"]}, 0),
        ({"architectures": ["LlamaForSequenceClassification"]}, 2 * 4096),
        ({"architectures": ["LlamaForSequenceClassification"], "id2label": {"0": "a"}}, 4096),
        ({"architectures": ["LlamaForTokenClassification"], "num_labels": 5}, 5 * 4097),
        ({"architectures": ["LlamaForQuestionAnswering"]}, 2 * 4097),
        ({"architectures": ["LlamaForRewardModel"]}, 0),
        ({"architectures": ["LlamaBidirectionalModel"]}, 0),
        ({"architectures": ["LlamaBiModel"]}, 0),
        ({"architectures": ["MyChatModel"]}, HEAD),
        ({"architectures": ["PanguEmbeddedForCausalLM"]}, HEAD),
    ],
)
def test_architectures_says_what_is_on_top(keys, head):
    model = llmsize.load(LLAMA_CONFIG | keys)
    counted = llmsize.count(model)
    assert (counted.components["head"], counted.total) == (head, LLAMA_TOTAL - HEAD + head)
    assert counted.omitted == (("head",) if "Reward" in str(keys) else ())
    assert llmsize.flops(model).decode_parts["head"] == 2 * (head - head % 4096)


@pytest.mark.parametrize(
    ("name", "total", "omitted", "says"),
    [
        ("LlamaForCausalLMWithValueHead", LLAMA_TOTAL, ("second head",), "has a second head"),
        ("NVEmbedModel", LLAMA_TOTAL - HEAD, ("head",), "a head of its own"),
        ("Wombat", LLAMA_TOTAL, (), "a head is assumed"),
    ],
)
def test_a_head_that_cannot_be_counted_is_said(name, total, omitted, says):
    counted = llmsize.count(llmsize.load(LLAMA_CONFIG | {"architectures": [name]}))
    assert (counted.total, counted.omitted) == (total, omitted)
    assert says in str(counted.assumptions)


@pytest.mark.parametrize("command", ["fit", "speed", "train", "weights", "spec"])
def test_a_model_with_no_head_answers_every_question(run, write, command):
    path = write("a.json", LLAMA_CONFIG | {"architectures": ["LlamaModel"]})
    machine = ("--gpu", "b200") if command in ("fit", "speed") else ()
    outcome = run(command, path, *machine)
    assert outcome.status == 0
    assert "LlamaModel has no head" in outcome.text + outcome.err


def test_a_remote_code_class_named_model_has_its_head():
    config = LLAMA_CONFIG | {"model_type": "chatglm", "ffn_hidden_size": 14336}
    model = llmsize.load(config | {"architectures": ["ChatGLMModel"]})
    assert llmsize.count(model).components["head"] == HEAD


@pytest.mark.parametrize(
    "keys",
    [
        {"architectures": ["LlamaForCausalLMEagle3"]},
        {"architectures": ["DFlashDraftModel"]},
        {"draft_vocab_size": 32_000},
        {"model_type": "eagle"},
        {"model_type": "gemma4_assistant", "text_config": LLAMA_CONFIG},
    ],
)
def test_a_draft_head_is_named_as_one(run, write, keys):
    outcome = run("count", write("a.json", LLAMA_CONFIG | keys))
    assert "is a draft head for speculative decoding" in outcome.err
    assert "exact" not in outcome.out


def test_rope_says_when_its_base_is_a_default():
    def says(config, **options):
        return "has no rope_theta" in str(llmsize.rope(llmsize.load(config, **options)).assumptions)

    without = {key: value for key, value in LLAMA_CONFIG.items() if key != "rope_theta"}
    assert says(without)
    assert says({"model_type": "ministral3"})
    assert not says(LLAMA_CONFIG)
    assert not says(without | {"rope_parameters": {"rope_theta": 10_000}})
    assert not says(without, overrides={"rope.base": 500})
    assert "rope_theta" not in str(llmsize.count(llmsize.load(without)).assumptions)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({}, "nearest to llama's. If it is built alike, add --as llama"),
        ({"model_type": "qwen3_custom", "head_dim": 128}, "nearest to qwen3's"),
        ({"num_local_experts": 8, "num_experts_per_tok": 2}, "nearest to mixtral's"),
        ({"cross_attention_layers": [3]}, "nearest to llama's, but for cross_attention_layers"),
    ],
)
def test_an_unknown_type_is_told_its_nearest(keys, says):
    with pytest.raises(llmsize.LlmsizeError, match=says):
        llmsize.load(LLAMA_CONFIG | {"model_type": "wombat"} | keys)


def test_a_config_like_no_decoders_is_told_of_none():
    with pytest.raises(llmsize.LlmsizeError, match="if it is like one, name that with --as"):
        llmsize.load({"model_type": "yolo", "anchors": 9})
