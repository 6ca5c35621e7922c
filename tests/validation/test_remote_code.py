"""Types whose class comes with the checkpoint. Each is restated as one that transformers has."""

import pytest

import llmsize
from llmsize.sources.hf.registry import FAMILIES, RECORDS

pytest.importorskip("torch")
pytest.importorskip("transformers")

import transformers

from llmsize.validation.hf import components
from llmsize.validation.hf.build import build

SIZES = {"vocab_size": 307, "hidden_size": 96, "num_hidden_layers": 3, "num_attention_heads": 6}
SIZES |= {"max_position_embeddings": 512, "pad_token_id": 0, "eos_token_id": 0}
DENSE = SIZES | {"num_key_value_heads": 2, "intermediate_size": 136}
SPARSE = DENSE | {"num_experts_per_tok": 3, "moe_intermediate_size": 44, "head_dim": 24}
SPARSE |= {"first_k_dense_replace": 1, "n_routed_experts": 8, "n_shared_experts": 2}
MLA = SPARSE | {"num_key_value_heads": 6, "kv_lora_rank": 40, "q_lora_rank": 56, "head_dim": 64}
GLM4_MOE = SPARSE | {"model_type": "glm4_moe", "partial_rotary_factor": 1.0}
MIMO = SPARSE | {"num_key_value_heads": 3, "n_shared_experts": None}
M3 = DENSE | {"head_dim": 24, "layer_types": ["indexed_attention"] * 3, "index_n_heads": 2}
GROUPED = {"attention": {"n_heads_in_group": 3}, "ffn": {"ffn_mult": 4.1}}

# For each type, a config of it, and the same model as transformers would have it.
RESTATED = {
    "bailing_moe": (
        SPARSE | {"use_qk_norm": True, "use_qkv_bias": True, "rotary_dim": 12},
        GLM4_MOE | {"use_qk_norm": True, "attention_bias": True, "partial_rotary_factor": 0.5},
    ),
    "chatglm": (
        {"padded_vocab_size": 307, "vocab_size": 300, "hidden_size": 96, "num_layers": 3}
        | {"num_attention_heads": 6, "multi_query_attention": True, "multi_query_group_num": 2}
        | {"kv_channels": 24, "ffn_hidden_size": 136, "add_qkv_bias": True, "rope_ratio": 50},
        DENSE | {"model_type": "glm", "head_dim": 24, "rope_theta": 500_000},
    ),
    "deepseek": (SPARSE, GLM4_MOE),
    "deepseek_vl_v2": ({"language_config": SPARSE | {"use_mla": False}}, GLM4_MOE),
    "dots_ocr": (DENSE, DENSE | {"model_type": "qwen2"}),
    "internlm2": (DENSE | {"bias": False}, DENSE | {"model_type": "llama"}),
    "kimi_k2": (MLA, MLA | {"model_type": "deepseek_v3"}),
    "kimi_vl": ({"text_config": MLA}, MLA | {"model_type": "deepseek_v3"}),
    "mimo": (DENSE, DENSE | {"model_type": "qwen2"}),
    "mimo_v2": (MIMO, MIMO | {"model_type": "mimo_v2_flash"}),
    "minimax_m3": (M3, M3 | {"model_type": "minimax_m3_vl_text"}),
    "minicpm": (DENSE, DENSE | {"model_type": "llama", "tie_word_embeddings": True}),
    "minicpmo": (DENSE | {"version": 2.6}, DENSE | {"model_type": "qwen2"}),
    "minicpmv": (DENSE | {"version": 4.0}, DENSE | {"model_type": "llama"}),
    "qwen3_asr_text": (DENSE | {"head_dim": 24}, DENSE | {"model_type": "qwen3", "head_dim": 24}),
    # Two thirds of 4.1 x 96 is 262, which rounds up to 512.
    "nemotron-nas": (
        SIZES | {"block_configs": [GROUPED] * 3},
        DENSE | {"model_type": "llama", "intermediate_size": 512},
    ),
    "phi3_v": (DENSE, DENSE | {"model_type": "phi3"}),
    "qwen": (
        SIZES | {"intermediate_size": 272, "kv_channels": 16, "rotary_emb_base": 700},
        DENSE | {"model_type": "qwen2", "num_key_value_heads": 6, "rope_theta": 700},
    ),
}


@pytest.mark.parametrize("model_type", RESTATED)
def test_it_is_the_model_that_transformers_builds(model_type):
    own, native = RESTATED[model_type]
    if native["model_type"] not in transformers.CONFIG_MAPPING:
        pytest.skip(f"transformers lacks {native['model_type']}")
    model, twin = llmsize.load(own | {"model_type": model_type}), llmsize.load(native)
    built = components.parameters(build(native, None))
    assert {f"params.{name}": n for name, n in llmsize.count(model).components.items()} | {
        "params.total": llmsize.count(model).total
    } == built
    assert llmsize.kvcache(model, ctx=300).total_bytes == llmsize.kvcache(twin, ctx=300).total_bytes
    assert llmsize.rope(model, ctx=300).ropes[0].wavelengths == (
        llmsize.rope(twin, ctx=300).ropes[0].wavelengths
    )
    assert llmsize.count(model).warnings == ()


def test_every_type_is_in_transformers_or_restated():
    if tuple(map(int, transformers.__version__.split(".")[:2])) < (5, 27):
        pytest.skip("this version lacks some types")
    assert {name for name in RECORDS if name not in transformers.CONFIG_MAPPING} == set(RESTATED)
    assert {name for name, one in FAMILIES.items() if one.remote_code} <= set(RESTATED)


def test_nemotron_nas_drops_parts_and_empty_layers():
    no_attention = GROUPED | {"attention": {"no_op": True}}
    empty = no_attention | {"ffn": {"no_op": True}}
    config = SIZES | {"model_type": "nemotron-nas", "block_configs": [GROUPED, no_attention, empty]}
    counted = llmsize.count(llmsize.load(config))
    attention, mlp = 2 * 96 * 96 + 2 * 32 * 96 + 96, 3 * 512 * 96 + 96
    assert counted.total == 2 * 307 * 96 + 96 + attention + 2 * mlp
    assert "Left out, as they have no parts: 1 layer." in counted.assumptions
