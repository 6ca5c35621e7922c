"""A small config of each kind of model that llama.cpp converts.

No size is a type's default, so a reader that falls back on defaults is found out.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from benchmarks.sparse_gguf import Shapes

LAYERS = 8
# Each is set where the type's config has such a key.
SIZES = {
    **{"vocab_size": 320, "hidden_size": 192, "num_hidden_layers": LAYERS, "pad_token_id": 0},
    **{"max_position_embeddings": 6000, "num_attention_heads": 6, "num_key_value_heads": 2},
    **{"head_dim": 32, "intermediate_size": 448, "moe_intermediate_size": 96},
    **{"num_experts": 5, "num_local_experts": 5, "n_routed_experts": 5, "num_experts_per_tok": 3},
    **{"n_shared_experts": 3, "shared_expert_intermediate_size": 288, "first_k_dense_replace": 2},
    **{"num_dense_layers": 3, "n_group": 1, "topk_group": 1, "conv_L_cache": 5},
    **{"q_lora_rank": 64, "kv_lora_rank": 96, "qk_nope_head_dim": 24, "qk_rope_head_dim": 8},
    **{"index_n_heads": 3, "index_head_dim": 16, "index_topk": 80, "v_head_dim": 32},
    **{"mamba_d_state": 24, "state_size": 24, "mamba_d_conv": 3, "conv_kernel": 3},
    **{"mamba_n_heads": 12, "mamba_n_groups": 2, "n_groups": 2, "mamba_expand": 2},
    **{"linear_num_key_heads": 2, "linear_num_value_heads": 4, "linear_conv_kernel_dim": 3},
    **{"linear_key_head_dim": 32, "linear_value_head_dim": 16},
    **{"hidden_size_per_layer_input": 32, "vocab_size_per_layer_input": 320},
}


class Tiny(NamedTuple):
    config: dict[str, Any]
    built_as: dict[str, Any]
    """For a type that transformers lacks: the changes that give a class with like tensors."""
    edit: Callable[[Shapes], Shapes] = dict
    """From that class's tensors to the type's own."""


def _class(name: str) -> dict[str, Any]:
    return {"architectures": [name if "For" in name or "Model" in name else f"{name}ForCausalLM"]}


def _layers(*period: str) -> dict[str, Any]:
    return {"layer_types": [period[layer % len(period)] for layer in range(LAYERS)]}


_UNSET = object()
_ROPE = {"rope_theta": 70_000.0}
# The converter writes no base for these types, so they must have the usual one.
_NO_BASE = {"rope_theta": _UNSET}
_ORIGINAL = {"original_max_position_embeddings": 1500}
_YARN = {
    "rope_parameters": {"rope_type": "yarn", "factor": 4.0, "beta_fast": 16.0, **_ROPE, **_ORIGINAL}
}
_LLAMA3 = {"rope_type": "llama3", "factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 3.0}
_LONG = {"type": "longrope", "short_factor": [1.5] * 16, "long_factor": [4.0] * 16}
_WINDOW = {"sliding_window": 200}
_LOCAL = _WINDOW | _layers("sliding_attention", "sliding_attention", "full_attention")
_LATENT = {"num_key_value_heads": 6, "head_dim": _UNSET}
_FALCON = _NO_BASE | {"max_position_embeddings": 2048}
_HALF = {"partial_rotary_factor": 0.5}
_SPARSE = {"num_experts_per_tok": 3, "moe_intermediate_size": 96, "first_k_dense_replace": 2}
_DENSE = {key: SIZES[key] for key in list(SIZES)[:9]} | _ROPE | {"rms_norm_eps": 1e-5}
# With no RoPE, some converters write this context whatever the config says.
_ENDLESS = {"max_position_embeddings": 2**20}
_NEMOTRON = _ENDLESS | {
    "mamba_num_heads": 12,
    "mamba_head_dim": 16,
    "ssm_state_size": 24,
    "num_hidden_layers": LAYERS,
}
_KDA = {"num_heads": 6, "head_dim": 16, "short_conv_kernel_size": 3}
_NAS_BLOCK = {"attention": {"n_heads_in_group": 3}, "ffn": {"ffn_mult": 4.0}}

_PLAIN = """
    apertus arcee cohere ernie4_5 granite granitemoe hunyuan_v1_dense hy_v3 internlm3
    jais2 mixtral olmo olmo2 olmoe qwen2 qwen2_moe qwen3 qwen3_moe qwen3_next qwen3_5_text
    qwen3_5_moe_text seed_oss smollm3
""".split()  # noqa: SIM905 (a list would take a line each)

_CHANGES: list[tuple[str, dict[str, Any]]] = [
    *((model_type, {}) for model_type in _PLAIN),
    (
        "llama",
        {"rope_parameters": _LLAMA3 | _ROPE | _ORIGINAL, **_ORIGINAL, "attention_bias": True},
    ),
    ("llama", _YARN | {"tie_word_embeddings": True}),
    ("mistral", {"sliding_window": None}),
    ("ministral3", {}),
    ("exaone", _class("Exaone") | {"activation_function": "silu"}),
    ("llama4_text", {"intermediate_size_mlp": 256, "interleave_moe_layer_step": 2}),
    ("bitnet", {"tie_word_embeddings": True}),
    ("gemma", _NO_BASE),
    ("gemma2", _WINDOW | _NO_BASE | {"attn_logit_softcapping": 40.0}),
    ("gemma3_text", _WINDOW | {"rope_local_base_freq": 5000.0}),
    ("gemma3n_text", _WINDOW | {"num_kv_shared_layers": 2, "laurel_rank": 32}),
    (
        "gemma4_text",
        _LOCAL
        | {"global_head_dim": 64, "num_kv_shared_layers": 2, "use_double_wide_mlp": True}
        | _layers("sliding_attention", "full_attention"),
    ),
    (
        "gemma4_text",
        _WINDOW
        | {
            "global_head_dim": 64,
            "hidden_size_per_layer_input": 0,
            "enable_moe_block": True,
            "top_k_experts": 3,
            "attention_k_eq_v": True,
            "num_global_key_value_heads": 1,
        },
    ),
    ("qwen2_vl_text", _class("Qwen2VLForConditionalGeneration")),
    ("gpt_oss", _WINDOW),
    ("gpt2", {"n_ctx": 6000}),
    ("gpt_bigcode", {"n_inner": 768, "num_key_value_heads": _UNSET}),
    ("gpt_neox", _NO_BASE | {"rotary_pct": 0.5, "use_parallel_residual": False}),
    ("bloom", {"max_position_embeddings": 192}),
    (
        "mpt",
        _class("MPT")
        | {
            "max_seq_len": 6000,
            "attn_config": {"alibi": True, "clip_qkv": None, "alibi_bias_max": 8},
        },
    ),
    ("falcon", _FALCON | {"new_decoder_architecture": True, "num_kv_heads": 2}),
    ("falcon", _FALCON | {"num_kv_heads": 1}),
    ("phi", _HALF | _NO_BASE | {"num_key_value_heads": 6, "intermediate_size": 768}),
    ("phi3", _ORIGINAL | _WINDOW | {"rope_scaling": _LONG}),
    ("phimoe", _class("PhiMoE") | _ORIGINAL | {"lm_head_bias": True, "attention_bias": True}),
    ("stablelm", _HALF | _NO_BASE | {"use_qkv_bias": True}),
    ("starcoder2", {}),
    ("nemotron", _HALF),
    ("cohere2", _WINDOW | {"rotary_pct": 1.0}),
    ("cohere2_moe", _LOCAL | {"first_k_dense_replace": 0}),
    ("olmo3", _LOCAL),
    ("exaone4", _LOCAL),
    ("exaone_moe", _LOCAL | _class("ExaoneMoE") | {"num_shared_experts": 3}),
    ("afmoe", _WINDOW | {"num_shared_experts": 3}),
    ("dots1", {"sliding_window": None}),
    ("ernie4_5_moe", {"moe_layer_start_index": 2, "moe_layer_interval": 2}),
    (
        "hunyuan_v1_moe",
        {
            "moe_topk": [3] * LAYERS,
            "moe_intermediate_size": [448] * LAYERS,
            "num_shared_expert": [1] * LAYERS,
        },
    ),
    ("glm", _HALF | _NO_BASE | {"seq_length": 6000}),
    ("glm4", _HALF),
    ("glm4_moe", _HALF | {"head_dim": 64, "num_nextn_predict_layers": 1, "use_qk_norm": True}),
    ("minimax_m2", {"rotary_dim": 16}),
    (
        "minimax_m3_vl_text",
        _class("MiniMaxM3Sparse")
        | _layers("full_attention", "minimax_m3_sparse")
        | {
            "n_shared_experts": 1,
            "dense_intermediate_size": 256,
            "shared_intermediate_size": 448,
            "index_block_size": 16,
            "index_topk_blocks": 5,
            "moe_layer_freq": [0] + [1] * 7,
            "sparse_attention_config": {
                "sparse_num_index_heads": 3,
                "sparse_index_dim": 16,
                "sparse_topk_blocks": 5,
                "sparse_block_size": 16,
                "sparse_local_block": 1,
                "sparse_attention_freq": [0, 1] * 4,
            },
        },
    ),
    (
        "mimo_v2_flash",
        {
            "hybrid_layer_pattern": [0, 1, 1, 1, 1, 0, 1, 1],
            "swa_num_key_value_heads": 4,
            "num_attention_heads": 8,
            "v_head_dim": 16,
            "swa_head_dim": 32,
            "swa_v_head_dim": 16,
            "swa_num_attention_heads": 8,
            "layernorm_epsilon": 1e-5,
            "partial_rotary_factor": 0.5,
            "topk_method": "noaux_tc",
            "swa_rope_theta": 10_000.0,
        }
        | _WINDOW,
    ),
    (
        "step3p5",
        _class("Step3p5")
        | _LOCAL
        | {
            "num_attention_groups": 2,
            "moe_num_experts": 5,
            "moe_top_k": 3,
            "share_expert_dim": 160,
            "partial_rotary_factors": [1.0, 1.0, 0.5] * 2 + [1.0, 1.0],
            "attention_other_setting": {"num_attention_heads": 8, "num_attention_groups": 2},
        },
    ),
    (
        "laguna",
        _WINDOW
        | _layers("full_attention", *["sliding_attention"] * 3)
        | {"num_attention_heads_per_layer": [6, 8, 8, 8] * 2},
    ),
    *(
        (model_type, _LOCAL)
        for model_type in ("beam", "granite_swa", "granitemoe_swa", "kolibri1", "mellum")
    ),
    ("flint", _LOCAL | {"no_rope_layer_indices": [2, 5], "router_expert_bias": True}),
    ("muse_glimmer_text", _WINDOW | _class("MuseGlimmerForConditionalGeneration")),
    ("granitemoeshared", {"shared_intermediate_size": 160}),
    ("deepseek_v2", _LATENT | {"q_lora_rank": None}),
    ("deepseek_v3", _LATENT | _YARN),
    ("deepseek_v32", _LATENT),
    ("glm_moe_dsa", _LATENT | {"indexer_types": ["full", "shared"] * 4}),
    (
        "glm5_next_text",
        _LATENT
        | _class("Glm5NextForConditionalGeneration")
        | {
            "qk_rope_head_dim": 0,
            "mla_use_nope": True,
            "first_k_dense_replace": 3,
            "index_kpool": 4,
            "hc_mult": 3,
            "linear_attn_config": _KDA,
        },
    ),
    ("hy_v4", _LATENT | {"hc_mult": 3}),
    (
        "deepseek_v4",
        _WINDOW
        | {
            "num_key_value_heads": 1,
            "compress_ratios": [0, 0, 4, 128, 4, 128, 4, 0],
            "num_hash_layers": 1,
            "o_groups": 2,
            "o_lora_rank": 32,
            "hc_mult": 3,
            "qk_rope_head_dim": 8,
            "n_shared_experts": 1,
        },
    ),
    ("mistral4", _LATENT | _class("Mistral3ForConditionalGeneration")),
    ("youtu", _LATENT),
    ("minicpm3", _LATENT | _NO_BASE),
    (
        "kimi_linear",
        _LATENT
        | {
            "num_experts_per_token": 3,
            "first_k_dense_replace": 1,
            "q_lora_rank": None,
            "linear_attn_config": _KDA
            | {"full_attn_layers": [4, 8], "kda_layers": [1, 2, 3, 5, 6, 7]},
        },
    ),
    ("mamba", {"intermediate_size": 384, "time_step_rank": 20}),
    ("falcon_mamba", {"intermediate_size": 384, "tie_word_embeddings": False}),
    ("mamba2", {"num_heads": 12}),
    (
        "jamba",
        {
            "attn_layer_period": 4,
            "attn_layer_offset": 1,
            "expert_layer_period": 3,
            "expert_layer_offset": 2,
        },
    ),
    ("bamba", {"attn_layer_indices": [2, 7], "attn_rotary_emb": 16, "mamba_d_head": 32}),
    (
        "falcon_h1",
        {
            "head_dim": 64,
            "mamba_d_ssm": 288,
            "embedding_multiplier": 1.0,
            "lm_head_multiplier": 1.0,
            "ssm_multipliers": [1.0] * 5,
            "mlp_multipliers": [1.0] * 2,
            **dict.fromkeys(
                (
                    "ssm_in_multiplier",
                    "ssm_out_multiplier",
                    "key_multiplier",
                    "attention_in_multiplier",
                    "attention_out_multiplier",
                ),
                1.0,
            ),
            "mamba_d_head": 24,
            "mamba_rms_norm": True,
        },
    ),
    (
        "granitemoehybrid",
        _ENDLESS
        | _layers("mamba", "mamba", "attention")
        | {"shared_intermediate_size": 160, "mamba_d_head": 32},
    ),
    (
        "granitemoehybrid",
        _ENDLESS
        | _layers("mamba", "attention")
        | {
            "shared_intermediate_size": 448,
            "mamba_d_head": 32,
            "num_local_experts": 0,
            "num_experts_per_tok": 0,
        },
    ),
    (
        "nemotron_h",
        _NEMOTRON
        | {
            "hybrid_override_pattern": "MEM*EME*",
            "routed_scaling_factor": 2.5,
            "norm_topk_prob": True,
            "moe_shared_expert_intermediate_size": 160,
            "moe_latent_size": 64,
        },
    ),
    (
        "nemotron_h",
        _NEMOTRON
        | {
            "hybrid_override_pattern": "M-M*-M-*",
            "num_experts_per_tok": _UNSET,
            "n_routed_experts": _UNSET,
            "moe_intermediate_size": _UNSET,
        },
    ),
    (
        "qwen4_exp_text",
        _class("Qwen4Exp")
        | _HALF
        | _layers("linear_attention", "full_attention")
        | {
            "hc_count": 3,
            "hc_lowrank": 32,
            "indexer_n_heads": 3,
            "indexer_kv_heads": 1,
            "indexer_head_dim": 32,
            "indexer_budget": 80,
            "indexer_compress_ratio": 2,
            "ple_layer_ids": [],
        },
    ),
    ("hunyuan_vl_text", _class("HunYuanVLForConditionalGeneration") | {"head_dim": 32}),
    (
        "lfm2",
        _layers("conv", "conv", "full_attention")
        | {"block_ff_dim": 448, "block_auto_adjust_ff_dim": False},
    ),
    ("lfm2_moe", _layers("conv", "conv", "full_attention")),
    ("lfm3", _WINDOW),
]
# Alone, these are saved with tensor names that no published checkpoint has.
_SAVED_IN_WRAPPER = {"minimax_m3_vl_text": "minimax_m3_vl"}


def _without_router_bias(shapes: Shapes) -> Shapes:
    return {name: shape for name, shape in shapes.items() if "e_score" not in name}


def _with_fused_qkv(shapes: Shapes) -> Shapes:
    shapes = {name: shape for name, shape in shapes.items() if not re.search("[qkv]_proj", name)}
    for layer in range(LAYERS):
        name = f"transformer.h.{layer}.attn.c_attn"
        shapes |= {f"{name}.weight": (3 * 192, 192), f"{name}.bias": (3 * 192,)}
    return shapes


def _as_kimi_k3(shapes: Shapes) -> Shapes:
    """With full-rank gates, experts that work on 64 channels, and attention over residuals."""
    added = {"model.output_attn_res_norm": (192,), "model.output_attn_res_proj": (1, 192)}
    for layer in range(LAYERS):
        block = {"self_attn.g_proj": (6 * 32, 192)}
        for part in ("self_attention", "mlp"):
            block |= {f"{part}_res_norm": (192,), f"{part}_res_proj": (1, 192)}
        if layer:
            latent = {"down_proj": (64, 192), "up_proj": (192, 64), "norm": (64,)}
            block |= {f"block_sparse_moe.routed_expert_{k}": one for k, one in latent.items()}
        added |= {f"model.layers.{layer}.{name}": shape for name, shape in block.items()}
    return {
        name: tuple(64 if size == 192 and ".experts." in name else size for size in shape)
        for name, shape in shapes.items()
        if not re.search("g_[ab]_proj", name)
    } | {f"{name}.weight": shape for name, shape in added.items()}


_KIMI_K3 = {
    **{
        "q_lora_rank": 64,
        "kv_lora_rank": 96,
        "qk_nope_head_dim": 24,
        "qk_rope_head_dim": 8,
        "v_head_dim": 32,
    },
    **{"model_type": "kimi_linear", "num_key_value_heads": 6, "hidden_act": "situ"},
    **{"num_experts": 5, "num_experts_per_token": 3, "num_shared_experts": 1},
    **{"moe_intermediate_size": 96, "first_k_dense_replace": 1, "attn_res_block_size": 4},
    **{"routed_expert_hidden_size": 64, "latent_moe_use_norm": True, "moe_renormalize": True},
    **{"mla_use_nope": True, "mla_use_output_gate": True, "moe_router_activation_func": "sigmoid"},
    **{"activation_situ_beta": 4.0, "activation_situ_linear_beta": 25.0},
    **_class("KimiK3ForConditionalGeneration"),
    "linear_attn_config": _KDA
    | {
        "head_dim": 32,
        "use_full_rank_gate": True,
        "full_attn_layers": [4, 8],
        "kda_layers": [1, 2, 3, 5, 6, 7],
    },
}
_LOOKALIKES: list[tuple[Any, ...]] = [
    (_KIMI_K3, {"hidden_act": "silu"}, _as_kimi_k3),
    (
        {"model_type": "qwen", **_class("QWenLMHeadModel"), "num_key_value_heads": 6},
        {"model_type": "llama", "intermediate_size": 224},
        _with_fused_qkv,
    ),
    (
        {
            "model_type": "minicpm",
            **_class("MiniCPM"),
            "scale_emb": 12,
            "scale_depth": 1.4,
            "dim_model_base": 32,
            "tie_word_embeddings": True,
        },
        {"model_type": "llama"},
    ),
    ({"model_type": "internlm2", **_class("InternLM2"), "bias": False}, {"model_type": "llama"}),
    (
        {"model_type": "nemotron-nas", **_class("DeciLM"), "block_configs": [_NAS_BLOCK] * LAYERS},
        {"model_type": "llama", "intermediate_size": 512},
    ),
    (
        {
            "model_type": "chatglm",
            **_class("ChatGLMModel"),
            "seq_length": 6000,
            "ffn_hidden_size": 448,
            "multi_query_attention": True,
            "multi_query_group_num": 2,
            "rope_ratio": 7,
            "layernorm_epsilon": 1e-5,
        },
        {"model_type": "phi3"},
    ),
    (
        {
            "model_type": "deepseek",
            **_class("Deepseek"),
            **_SPARSE,
            "n_routed_experts": 5,
            "n_shared_experts": 3,
        },
        {"model_type": "glm4_moe", "num_nextn_predict_layers": 0},
        _without_router_bias,
    ),
    (
        {
            "model_type": "bailing_moe",
            **_class("BailingMoeV2"),
            **_SPARSE,
            **_HALF,
            "num_experts": 5,
            "num_shared_experts": 3,
            "use_qk_norm": True,
            "routed_scaling_factor": 2.5,
            "norm_topk_prob": True,
        },
        {"model_type": "sarvam_moe", "n_shared_experts": 3},
    ),
]


def tiny_configs() -> Iterator[Tiny]:
    from transformers import CONFIG_MAPPING

    for model_type, changes in _CHANGES:
        usual = CONFIG_MAPPING[model_type]()
        known = vars(usual)
        sizes = {usual.attribute_map.get(key, key): size for key, size in SIZES.items()}
        sizes = {key: size for key, size in sizes.items() if key in known}
        if (known.get("rope_parameters") or {}).get("rope_type") == "default":
            sizes |= {} if "rope_parameters" in changes else _ROPE
        config = {"model_type": model_type, **sizes, **changes}
        config = {key: value for key, value in config.items() if value is not _UNSET}
        wrapper = _SAVED_IN_WRAPPER.get(model_type)
        yield Tiny(config, {"model_type": wrapper, "text_config": config} if wrapper else {})
    for config, *building in _LOOKALIKES:
        yield Tiny(_DENSE | config, *building)
