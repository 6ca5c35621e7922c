"""Sarvam and Param 2, which are built as GLM 4.5 or DeepSeek V3 is."""

from llmsize.sources.hf.families.deepseek import read_deepseek_v3
from llmsize.sources.hf.families.glm import read_glm4_moe
from llmsize.sources.hf.family import Family

SARVAM_MLA = Family(
    types=("sarvam_mla",),
    read=read_deepseek_v3,
    defaults={
        "vocab_size": 262_144,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 16_384,
        "num_attention_heads": 64,
        "moe_intermediate_size": 2048,
        "n_shared_experts": 1,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 1,
        "kv_lora_rank": 512,
        "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 128,
        "v_head_dim": 128,
    },
)


SARVAM_MOE = Family(
    types=("sarvam_moe",),
    read=read_glm4_moe,
    aliases={"attention_bias": ("use_qkv_bias",)},
    defaults={
        "vocab_size": 262_144,
        "hidden_size": 4096,
        "num_hidden_layers": 19,
        "max_position_embeddings": 131_072,
        "intermediate_size": 8192,
        "num_attention_heads": 64,
        "num_key_value_heads": 4,
        "head_dim": 64,
        "moe_intermediate_size": 1024,
        "n_shared_experts": 1,
        "num_experts": 128,
        "num_experts_per_tok": 6,
        "first_k_dense_replace": 1,
        "use_qk_norm": True,
        "rope_theta": 8_000_000,
    },
)


PARAM2MOE = Family(
    types=("param2moe",),
    read=read_glm4_moe,
    aliases=SARVAM_MOE.aliases,
    defaults={
        "vocab_size": 128_000,
        "hidden_size": 2048,
        "num_hidden_layers": 21,
        "max_position_embeddings": 32_768,
        "intermediate_size": 9216,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 64,
        "tie_word_embeddings": True,
        "moe_intermediate_size": 2048,
        "n_shared_experts": 2,
        "num_experts": 64,
        "num_experts_per_tok": 6,
        "first_k_dense_replace": 1,
        "use_qk_norm": True,
        "rope_theta": 500_000,
    },
)
