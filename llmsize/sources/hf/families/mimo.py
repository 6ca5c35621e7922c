"""MiMo 7B, which is built as Qwen2 is, and V2, where most layers have a short window and sinks."""

from llmsize.sources.hf.builders import (
    IS_SET,
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.qwen import read_qwen2
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, two_ropes
from llmsize.sources.hf.rope import rope_for


def read_mimo_v2_flash(config: Config) -> Architecture:
    full = grouped_attention(
        config,
        v_dim=config.size("v_head_dim"),
        bias=config.flag("attention_bias") and "qkv",
        rope=rope_for(config, "full_attention", partial=True),
    )
    # The older key leaves out the token's own position.
    behind = config.tokens("sliding_window_size")
    local = full.replace(
        kv_heads=config.optional_size("swa_num_key_value_heads") or 2 * full.kv_head_count,
        window=behind + 1 if behind else config.tokens("sliding_window"),
        sinks=True,
        rope=rope_for(config, "sliding_attention", "swa_rope_theta", partial=True),
    )
    usual = [False, *all_but_every(config, 6)[1:]]
    is_local = local_layers(config, config.per_layer("hybrid_layer_pattern", IS_SET) or usual)
    sparse = config.per_layer("moe_layer_freq", IS_SET) or sparse_layers(config)
    feedforward = choose(sparse, moe(config), mlp(config))
    return Architecture(stack(config, choose(is_local, local, full), feedforward))


MIMO_V2_FLASH = Family(
    types=("mimo_v2_flash", "mimo_v2"),
    read=read_mimo_v2_flash,
    ignores=("attention_chunk_size",),
    gguf=Gguf(
        ("mimo2",),
        {
            "v_head_dim": "attention.value_length",
            "swa_num_key_value_heads": "attention.head_count_kv",
            "rope_parameters": two_ropes,
        },
    ),
    defaults={
        "vocab_size": 152_576,
        "hidden_size": 4096,
        "num_hidden_layers": 48,
        "max_position_embeddings": 131_072,
        "intermediate_size": 16_384,
        "num_attention_heads": 64,
        "num_key_value_heads": 4,
        "moe_intermediate_size": 2048,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "head_dim": 192,
        "v_head_dim": 128,
        "sliding_window": 129,
        "rope_theta": 5_000_000,
        "swa_rope_theta": 10_000,
        "partial_rotary_factor": 0.334,
        "first_k_dense_replace": 1,
    },
)


MIMO = Family(
    types=("mimo",),
    read=read_qwen2,
    remote_code=True,
    defaults={},
)
