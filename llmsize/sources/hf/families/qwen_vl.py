"""Qwen 2 to 3 with a vision tower, and Qwen Omni, which has an audio tower too."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.families.qwen import read_qwen2, read_qwen3, read_qwen3_moe
from llmsize.sources.hf.families.qwen_next import QWEN3_5
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.gguf_keys import Gguf

QWEN2_VL_TEXT = Family(
    types=("qwen2_vl_text",),
    read=read_qwen2,
    gguf=Gguf(("qwen2vl",)),
    defaults={
        "vocab_size": 152_064,
        "hidden_size": 8192,
        "num_hidden_layers": 80,
        "max_position_embeddings": 32_768,
        "intermediate_size": 29_568,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "sliding_window": 4096,
        "max_window_layers": 80,
        "rope_theta": 1_000_000,
    },
)


QWEN2_5_VL_TEXT = Family(
    types=("qwen2_5_vl_text",),
    read=read_qwen2,
    defaults=QWEN2_VL_TEXT.defaults,
)


QWEN3_VL_TEXT = Family(
    types=("qwen3_vl_text",),
    read=read_qwen3,
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 128_000,
        "intermediate_size": 22_016,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "head_dim": 128,
        "rope_theta": 500_000,
    },
)


QWEN3_VL_MOE_TEXT = Family(
    types=("qwen3_vl_moe_text",),
    read=read_qwen3_moe,
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 128_000,
        "intermediate_size": 5632,
        "num_attention_heads": 16,
        "num_key_value_heads": 16,
        "tie_word_embeddings": True,
        "decoder_sparse_step": 1,
        "moe_intermediate_size": 1408,
        "num_experts_per_tok": 4,
        "num_experts": 60,
        "rope_theta": 500_000,
    },
)


QWEN2_VL = Wrapper(
    types=("qwen2_vl",),
    text=QWEN2_VL_TEXT,
    tower=towers.qwen2_vl,
    text_decides_tying=True,
    defaults={
        "vision_config": {
            "depth": 32,
            "embed_dim": 1280,
            "hidden_size": 3584,
            "mlp_ratio": 4,
            "patch_size": 14,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
        }
    },
)


QWEN2_5_VL = Wrapper(
    types=("qwen2_5_vl",),
    text=QWEN2_5_VL_TEXT,
    tower=towers.qwen2_5_vl,
    text_decides_tying=True,
    defaults={
        "vision_config": {
            "depth": 32,
            "hidden_size": 3584,
            "intermediate_size": 3420,
            "patch_size": 14,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
            "out_hidden_size": 3584,
        }
    },
)


QWEN3_VL = Wrapper(
    types=("qwen3_vl",),
    text=QWEN3_VL_TEXT,
    tower=towers.qwen3_vl,
    defaults={
        "vision_config": QWEN3_5.defaults["vision_config"]
        | {"deepstack_visual_indexes": [8, 16, 24]}
    },
)


QWEN3_VL_MOE = Wrapper(
    types=("qwen3_vl_moe",),
    text=QWEN3_VL_MOE_TEXT,
    tower=towers.qwen3_vl,
    defaults=QWEN3_VL.defaults,
)


QWEN2_5_OMNI_TEXT = Family(
    types=("qwen2_5_omni_text",),
    read=read_qwen2,
    defaults={
        "vocab_size": 152_064,
        "hidden_size": 3584,
        "num_hidden_layers": 28,
        "max_position_embeddings": 32_768,
        "intermediate_size": 18_944,
        "num_attention_heads": 28,
        "num_key_value_heads": 4,
        "sliding_window": 32_768,
        "max_window_layers": 28,
        "tie_word_embeddings": True,
        "rope_theta": 1_000_000,
    },
)


QWEN3_OMNI_MOE_TEXT = Family(
    types=("qwen3_omni_moe_text",),
    read=read_qwen3_moe,
    defaults={
        "vocab_size": 3584,
        "hidden_size": 2048,
        "num_hidden_layers": 28,
        "max_position_embeddings": 32_768,
        "intermediate_size": 18_944,
        "num_attention_heads": 28,
        "num_key_value_heads": 4,
        "decoder_sparse_step": 1,
        "moe_intermediate_size": 768,
        "num_experts_per_tok": 8,
        "num_experts": 128,
        "rope_theta": 1_000_000,
    },
)


QWEN3_ASR_TEXT = Family(types=("qwen3_asr_text",), read=read_qwen3, remote_code=True, defaults={})


QWEN2_5_OMNI_THINKER = Wrapper(types=("qwen2_5_omni_thinker",), text=QWEN2_5_OMNI_TEXT)


QWEN3_OMNI_MOE_THINKER = Wrapper(types=("qwen3_omni_moe_thinker",), text=QWEN3_OMNI_MOE_TEXT)
