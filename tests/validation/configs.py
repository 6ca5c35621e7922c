"""Small configs for any model type, made from the keys that transformers' config class has."""

import random

from transformers import CONFIG_MAPPING
from transformers.models.auto.modeling_auto import MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES

from llmsize.sources.hf.registry import FAMILIES, RECORDS, WRAPPERS

LAYERS = 6

# Uneven, so that no swap of two keys can cancel.
TEXT_SIZES = {
    "vocab_size": 307,
    "vocab_size_per_layer_input": 281,
    **dict.fromkeys(("hidden_size", "n_embd", "d_model"), 96),
    **dict.fromkeys(("num_hidden_layers", "n_layer", "n_layers", "num_layers"), LAYERS),
    **dict.fromkeys(("num_attention_heads", "n_head", "n_heads"), 6),
    **dict.fromkeys(("num_key_value_heads", "num_kv_heads"), 3),
    **dict.fromkeys(("max_position_embeddings", "n_positions", "max_seq_len"), 512),
    **dict.fromkeys(("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"), 136),
    **dict.fromkeys(("num_experts", "num_local_experts", "n_routed_experts"), 16),
    **dict.fromkeys(("num_experts_per_tok", "moe_k", "moe_topk", "top_k_experts"), 3),
    **dict.fromkeys(("n_shared_experts", "moe_num_shared_experts"), 5),
    **dict.fromkeys(("shared_expert_intermediate_size", "shared_intermediate_size"), 76),
    **dict.fromkeys(("first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"), 2),
    **dict.fromkeys(("state_size", "ssm_state_size", "mamba_d_state"), 10),
    **dict.fromkeys(("conv_kernel", "mamba_d_conv", "linear_conv_kernel_dim", "conv_L_cache"), 5),
    **dict.fromkeys(("time_step_rank", "mamba_dt_rank"), 7),
    **dict.fromkeys(("n_groups", "mamba_n_groups", "o_groups", "linear_num_key_heads"), 2),
    **dict.fromkeys(("num_heads", "mamba_n_heads", "mamba_num_heads"), 8),
    **dict.fromkeys(("chunk_size", "mamba_chunk_size"), 8),
    **dict.fromkeys(("linear_num_value_heads", "linear_num_heads", "index_n_heads"), 4),
    **dict.fromkeys(("linear_key_head_dim", "linear_head_dim", "mamba_head_dim"), 14),
    "moe_num_experts": 16,
    "head_dim": 24,
    "v_head_dim": 20,
    "linear_value_head_dim": 18,
    "intermediate_size_mlp": 152,
    "moe_intermediate_size": 44,
    "moe_shared_expert_intermediate_size": 76,
    "moe_latent_size": 36,
    "q_lora_rank": 56,
    "kv_lora_rank": 40,
    "o_lora_rank": 26,
    "qk_nope_head_dim": 22,
    "qk_rope_head_dim": 12,
    "index_head_dim": 28,
    "index_topk": 4,
    "rotary_dim": 8,
    "sliding_window": 5,
    "attention_chunk_size": 6,
    "max_window_layers": 3,
    "mamba_d_ssm": 208,
    "word_embed_proj_dim": 52,
    "hidden_size_per_layer_input": 34,
    "block_multiple_of": 16,
    "hc_mult": 3,
    "hc_sinkhorn_iters": 1,
    "decoder_sparse_step": 2,
    "interleave_moe_layer_step": 3,
    "moe_layer_interval": 2,
    "no_rope_layer_interval": 3,
    **dict.fromkeys(("num_shared_experts", "additional_vocab_size"), 5),
    **dict.fromkeys(("dense_intermediate_size", "prefix_dense_intermediate_size"), 152),
    **dict.fromkeys(("gated_norm_rank", "hc_lowrank", "laurel_rank"), 9),
    **dict.fromkeys(("index_kpool", "indexer_compress_ratio", "index_block_size"), 2),
    **dict.fromkeys(("hc_count", "altup_num_inputs", "global_attn_every_n_layers"), 3),
    "mlp_only_intermediate_size": 152,
    "share_expert_dim": 76,
    "output_vocab_size": 293,
    "indexer_n_heads": 5,
    "indexer_head_dim": 28,
    "indexer_budget": 4,
    "index_topk_blocks": 3,
    "window_size": 5,
}
VISION_SIZES = {
    **dict.fromkeys(("depth", "num_hidden_layers"), 2),
    **dict.fromkeys(("num_heads", "num_attention_heads"), 4),
    **dict.fromkeys(("projector_input_dim", "projector_output_dim", "out_hidden_size"), 88),
    "hidden_size": 48,
    "embed_dim": 80,
    "intermediate_size": 58,
    "num_key_value_heads": 2,
    "image_size": 42,
    "patch_size": 7,
    "temporal_patch_size": 5,
    "spatial_merge_size": 3,
    "mlp_ratio": 3,
    "vision_output_dim": 62,
    "num_position_embeddings": 49,
    "position_embedding_size": 19,
    "pos_emb_height": 11,
    "pos_emb_width": 13,
    "deepstack_visual_indexes": [0, 1],
}
# Sizes that others depend on. Any other may be left out, to take its default.
ALWAYS_GIVEN = {key for key, size in TEXT_SIZES.items() if size in (96, LAYERS)} | {
    *("num_key_value_heads", "num_kv_heads", "num_heads", "mamba_n_heads", "mamba_num_heads"),
    *("n_groups", "mamba_n_groups", "o_groups", "linear_num_key_heads", "qk_rope_head_dim"),
    *("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts", "index_head_dim"),
    *("head_dim", "rotary_dim", "hc_sinkhorn_iters", "chunk_size", "mamba_chunk_size"),
}
# These make something other than a causal decoder, or one that llmsize refuses.
NEVER_FLIPPED = (
    *("is_", "return_", "output_", "use_cache", "add_cross_attention", "use_bidirectional"),
    *("no_bias", "use_mambapy", "use_falcon_mambapy", "use_mamba_kernels", "use_associative"),
)

_HYBRID = ["linear_attention", "full_attention", "linear_attention"] * 2
_WINDOWED = ["sliding_attention", "full_attention", "sliding_attention"] * 2
_EXPERTS = {"num_experts_per_tok": 3, "n_shared_experts": 5}
_INDEXER = {key: size for key, size in TEXT_SIZES.items() if key.startswith("indexer_")}
_UNTIED = {"tie_word_embeddings": False}


def _mrope(*sections):
    """The sections share out the pairs that rotate."""
    return {"rope_scaling": {"type": "default", "mrope_section": list(sections)}}


_MROPE = {"rope_scaling": {"type": "mrope", "mrope_section": [2, 3, 3]}}
# What a type needs to be valid, or to show all its kinds of layer. None leaves a key out.
PARTICULARS = {
    "apertus1p5_text": _UNTIED,
    "bamba": {"attn_layer_indices": [1, 4]},
    "deepseek_v2": {"num_experts_per_tok": 3},
    "deepseek_v4": {"compress_ratios": [0, 4, 128], "num_hidden_layers": 3, "head_dim": 32},
    "dots1": _EXPERTS,
    "gemma3n_text": {"layer_types": _WINDOWED, "num_kv_shared_layers": 2},
    "gemma4_text": {
        "layer_types": ["sliding_attention", "full_attention"] * 3,
        "global_head_dim": 32,
        "num_global_key_value_heads": 2,
        "num_kv_shared_layers": 2,
        "moe_intermediate_size": 44,
        "top_k_experts": 3,
    },
    "glm4v_moe_text": _mrope(1, 1, 2),
    "glm4v_text": _mrope(2, 3, 3),
    "glm5_next_text": {
        "qk_rope_head_dim": 0,
        "layer_types": ["linear_attention", "full_attention", "full_attention"] * 2,
        "index_topk_pattern": "FFS" * 2,
    },
    "glm_moe_dsa": {"index_topk_freq": 2},
    "glm_ocr_text": _mrope(2, 3, 3),
    "gpt_neo": {"attention_types": [[["global", "local"], 2], [["local"], 2]], "num_heads": 6},
    "granite4_vision": {"deepstack_layer_map": [[-1, 0]], "downsample_rate": "1/2"},
    "granitemoehybrid": {"layer_types": _HYBRID, "position_embedding_type": "rope"},
    "hunyuan_vl_text": _mrope(3, 3, 3, 3),
    "hy_v4_vl_text": _mrope(2, 2, 2),
    "internlm3": {"attention_bias": True, "mlp_bias": True},
    "kolibri1_1": {
        "layer_types": ["sliding_attention", "indexed_attention"] * 3,
        "head_dim": 32,
        "index_num_heads": 2,
        "sliding_window": 5,
        "index_topk": 64,
    },
    "laguna": {
        "layer_types": _WINDOWED,
        "num_attention_heads_per_layer": [9, 6, 9] * 2,
        "moe_apply_router_weight_on_input": False,
    },
    "lfm2": {"full_attn_idxs": [2, 5]},
    "lfm2_moe": {"layer_types": ["conv", "full_attention", "conv"] * 2},
    "mellum": {"layer_types": _WINDOWED, "mlp_layer_types": ["dense", "sparse", "sparse"] * 2},
    "minimax_m3_vl_text": {
        "layer_types": ["full_attention", "indexed_attention", "indexed_attention"] * 2,
        "moe_layer_freq": [0, 1, 1, 1, 1, 1],
        "index_n_heads": 3,
        "partial_rotary_factor": 0.5,
        "rotary_dim": 12,
    },
    "ministral3": {"rope_scaling": None},
    "molmo2_text": _UNTIED,
    "nemotron_h": {"hybrid_override_pattern": "M-*EME"},
    "paddleocr_vl_text": _mrope(3, 4, 5),
    "phimoe": {"num_experts_per_tok": 2},
    "qwen2_5_omni_text": _mrope(2, 3, 3),
    "qwen2_5_vl_text": _MROPE,
    "qwen2_vl_text": _MROPE,
    "qwen3_omni_moe_text": {"sliding_window": None},
    "qwen3_vl_moe_text": {"sliding_window": None},
    "qwen4_exp_text": _INDEXER | {"indexer_kv_heads": 1},
    "step3p5": {"layer_types": _WINDOWED, "num_sliding_attention_heads": 9, "sliding_window": 5},
}
SCALINGS = (
    {"rope_type": "default"},
    {"rope_type": "linear", "factor": 3.0},
    {"rope_type": "dynamic", "factor": 2.5},
    {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128},
    {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.5,
        "high_freq_factor": 5.0,
        "original_max_position_embeddings": 128,
    },
)
# Two are draft heads. The towers of the rest need timm, or have defaults that do not build.
NOT_BUILT = (
    *("gemma4_assistant", "gemma4_unified_assistant", "fast_vlm", "gemma3n", "perception_lm"),
    *("apertus1p5", "aya_vision", "fun_asr_nano"),
)
# transformers builds these only inside a wrapper whose tower must be made to match.
ONLY_WRAPPED = ("granite4_vision_text", "granite_docling_text")
_OWN_SCALING = ("mistral4", "phi3", "phimoe")


def library_defaults(model_type):
    return CONFIG_MAPPING[model_type]().to_dict()


def wrappers_without_records():
    """transformers' generative types whose default language model is one that llmsize reads."""
    generative = MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES.keys() - RECORDS.keys()
    for model_type in sorted(generative):
        sections = CONFIG_MAPPING[model_type].sub_configs
        if "thinker_config" in sections:
            yield model_type
        elif "text_config" in sections and model_type not in NOT_BUILT:
            text_type = library_defaults(model_type)["text_config"]["model_type"]
            yield from [model_type] * (text_type in FAMILIES)


def generate(model_type, seed):
    """Odd seeds flip the flags that the even seed before them did not, and leave keys out."""
    defaults = library_defaults(model_type)
    config = {"model_type": model_type} | _flags(defaults, model_type, seed)
    if model_type not in FAMILIES:
        return config | _wrapped(model_type, defaults, seed)

    chance = random.Random(f"{model_type} {seed}")
    for key, size in TEXT_SIZES.items():
        if key in defaults and (key in ALWAYS_GIVEN or seed % 2 == 0 or chance.random() < 0.5):
            config[key] = size
    if "kv_lora_rank" in defaults:
        config |= {"num_key_value_heads": config["num_attention_heads"], "head_dim": None}
    if "rope_theta" in (defaults.get("rope_parameters") or {}) and seed % 2 == 0:
        scaling = {} if model_type in _OWN_SCALING else chance.choice(SCALINGS)
        config |= {"rope_theta": 31_000.0, "rope_scaling": scaling or None}
    config |= {key: 0 for key in defaults if key.endswith("_token_id")}
    config |= PARTICULARS.get(model_type, {})
    return {key: value for key, value in config.items() if value is not None}


def _wrapped(model_type, defaults, seed):
    """A tower that llmsize counts is made small and uneven. Any other keeps its defaults."""
    if thinker := defaults.get("thinker_config"):
        return {"thinker_config": generate(thinker["model_type"], seed)}
    text = generate(defaults["text_config"]["model_type"], seed)
    if not (model_type in WRAPPERS and WRAPPERS[model_type].tower):
        is_tied = "tie_word_embeddings" in defaults and text.get("tie_word_embeddings", False)
        text["tie_word_embeddings"] = is_tied
        repeated = {key: text[key] for key in ("hidden_size", "vocab_size") if key in defaults}
        if "out_hidden_size" in (defaults.get("vision_config") or {}):
            defaults["vision_config"]["out_hidden_size"] = text["hidden_size"]
        repeated |= {"text_config": text, "tie_word_embeddings": is_tied}
        return defaults | repeated | PARTICULARS.get(model_type, {})
    vision = defaults["vision_config"] or library_defaults(f"{model_type}_vision")
    config = {"text_config": text}
    config["vision_config"] = {key: VISION_SIZES[key] for key in VISION_SIZES if key in vision}
    if "projection_hidden_size" in defaults:
        config["projection_hidden_size"] = VISION_SIZES["hidden_size"]
    return config


def _flags(defaults, model_type, seed):
    chance = random.Random(f"{model_type} flags {seed // 2}")
    flags = [key for key, value in sorted(defaults.items()) if isinstance(value, bool)]
    flipped = [key for key in flags if (chance.random() < 0.5) == seed % 2]
    return {key: not defaults[key] for key in flipped if not key.startswith(NEVER_FLIPPED)}
