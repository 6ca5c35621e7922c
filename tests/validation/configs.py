"""Small configs for any model type, made from the keys that transformers' config class has."""

import random

from transformers import CONFIG_MAPPING

from llmsize.sources.hf.registry import WRAPPERS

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
_MROPE = {"rope_scaling": {"type": "mrope", "mrope_section": [2, 3, 3]}}
# What a type needs to be valid, or to show all its kinds of layer. None leaves a key out.
PARTICULARS = {
    "bamba": {"attn_layer_indices": [1, 4]},
    "deepseek_v4": {"compress_ratios": [0, 4, 128], "num_hidden_layers": 3, "head_dim": 32},
    "deepseek_v2": {"num_experts_per_tok": 3},
    "gemma4_text": {
        "layer_types": ["sliding_attention", "full_attention"] * 3,
        "global_head_dim": 32,
        "num_global_key_value_heads": 2,
        "num_kv_shared_layers": 2,
        "moe_intermediate_size": 44,
        "top_k_experts": 3,
    },
    "glm_moe_dsa": {"index_topk_freq": 2},
    "granitemoehybrid": {"layer_types": _HYBRID, "position_embedding_type": "rope"},
    "lfm2": {"full_attn_idxs": [2, 5]},
    "lfm2_moe": {"layer_types": ["conv", "full_attention", "conv"] * 2},
    "ministral3": {"rope_scaling": None},
    "nemotron_h": {"hybrid_override_pattern": "M-*EME"},
    "phimoe": {"num_experts_per_tok": 2},
    "qwen3_vl_moe_text": {"sliding_window": None},
    "qwen2_5_vl_text": _MROPE,
    "qwen2_vl_text": _MROPE,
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
_OWN_SCALING = ("phi3", "phimoe")


def library_defaults(model_type):
    return CONFIG_MAPPING[model_type]().to_dict()


def generate(model_type, seed):
    """Odd seeds flip the flags that the even seed before them did not, and leave keys out."""
    defaults = library_defaults(model_type)
    config = {"model_type": model_type} | _flags(defaults, model_type, seed)
    if wrapper := WRAPPERS.get(model_type):
        vision = defaults["vision_config"] or library_defaults(f"{model_type}_vision")
        config["text_config"] = generate(wrapper.text.types[0], seed)
        config["vision_config"] = {key: VISION_SIZES[key] for key in VISION_SIZES if key in vision}
        if "projection_hidden_size" in defaults:
            config["projection_hidden_size"] = VISION_SIZES["hidden_size"]
        return config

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


def _flags(defaults, model_type, seed):
    chance = random.Random(f"{model_type} flags {seed // 2}")
    flags = [key for key, value in sorted(defaults.items()) if isinstance(value, bool)]
    flipped = [key for key in flags if (chance.random() < 0.5) == seed % 2]
    return {key: not defaults[key] for key in flipped if not key.startswith(NEVER_FLIPPED)}
