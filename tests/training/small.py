"""Small Hugging Face configs, one for each kind of architecture."""

_BASE = {
    "vocab_size": 512,
    "hidden_size": 128,
    "intermediate_size": 384,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "pad_token_id": 0,
}
_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 64}
_CHANGES = {
    "llama": {},
    "qwen3": {"head_dim": 64, "tie_word_embeddings": True},
    "mistral": {"sliding_window": 64},
    "phi3": {},
    "gemma2": {"head_dim": 32},
    "gpt_neox": {},
    "gpt_oss": {"head_dim": 32, "num_local_experts": 4, "num_experts_per_tok": 2},
    "mixtral": {"num_local_experts": 4, "num_experts_per_tok": 2},
    "qwen3_moe": {**_EXPERTS, "num_experts": 8},
    "lfm2": {"full_attn_idxs": [1], "block_auto_adjust_ff_dim": False},
    "mamba": {"intermediate_size": 256, "num_hidden_layers": 2},
    "mamba2": {"num_heads": 4, "head_dim": 64, "n_groups": 2, "state_size": 32},
    "kimi_linear": {
        **_EXPERTS,
        "num_hidden_layers": 2,
        "num_key_value_heads": 4,
        "num_experts": 8,
        "layer_types": ["linear_attention", "full_attention"],
        "linear_num_heads": 2,
        "linear_head_dim": 64,
    },
    "deepseek_v3": {
        **_EXPERTS,
        "num_key_value_heads": 4,
        "n_routed_experts": 8,
        "n_group": 1,
        "topk_group": 1,
        "first_k_dense_replace": 1,
        "q_lora_rank": 48,
        "kv_lora_rank": 32,
        "qk_nope_head_dim": 16,
        "qk_rope_head_dim": 16,
        "v_head_dim": 32,
    },
    "qwen3_next": {
        **_EXPERTS,
        "head_dim": 32,
        "num_experts": 8,
        "shared_expert_intermediate_size": 64,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
    },
}


def small_config(model_type):
    if model_type == "gpt2":
        return {"model_type": "gpt2", "n_embd": 128, "n_head": 4, "n_layer": 2, "vocab_size": 512}
    return {"model_type": model_type, **_BASE, **_CHANGES[model_type]}
