"""GLM with experts. GLM 5 takes up DeepSeek's sparse attention, and GLM 5 Next adds KDA."""

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import (
    INDEXER_GGUF_KEYS,
    LATENT_GGUF_KEYS,
    indexed_layers,
    read_deepseek_v3,
    read_indexer,
    sparse_latent_attention,
    with_indexers,
    write_deepseek_v32,
)
from llmsize.sources.hf.families.kimi import KDA_GGUF_KEYS, kda_mixer
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.streams import stream_mixing
from llmsize.sources.hf.writers import (
    Keys,
    attention_keys,
    dense_then_sparse_keys,
    each_layer,
    first,
)
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.model import Model


def read_glm4_moe(config: Config) -> Architecture:
    attention = grouped_attention(
        config,
        bias=config.flag("attention_bias") and "qkv",
        qk_norm="head" if config.flag("use_qk_norm") else None,
        rope=read_rope(config, partial=True),
    )
    feedforward = choose(sparse_layers(config), moe_with_shared_experts(config), mlp(config))
    return Architecture(stack(config, attention, feedforward), mtp_like_layer=-1)


def read_glm_moe_dsa(config: Config) -> Architecture:
    return with_indexers(config, indexed_layers(config))


def read_glm5_next(config: Config) -> Architecture:
    streams = config.size("hc_mult")
    mixing = stream_mixing(config, outputs=(2 + streams) * streams, scales=3)
    if config.count("qk_rope_head_dim"):
        raise config.unsupported("qk_rope_head_dim", "a rotary part in this type")
    indexer = read_indexer(config).replace(pool=config.size("index_kpool"))
    attention = sparse_latent_attention(
        config, indexed_layers(config), indexer, rope=None, extra_weights=mixing
    )
    kda = kda_mixer(config, config.section("linear_attn_config"), extra_weights=mixing)
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or all_but_every(config, 4)
    mixers = [kda if is_kda else mla for is_kda, mla in zip(recurrent, attention, strict=True)]
    experts = moe_with_shared_experts(config, extra_weights=mixing)
    feedforward = choose(sparse_layers(config), experts, mlp(config, extra_weights=mixing))
    return Architecture(stack(config, mixers, feedforward))


def write_glm4_moe(model: Model) -> Keys:
    keys = attention_keys(model) | dense_then_sparse_keys(model)
    return keys | {"use_qk_norm": bool(first(model, Attention).qk_norm)}


def write_glm_moe_dsa(model: Model) -> Keys:
    indexers = [part and part.indexer for part in each_layer(model, LatentAttention)]
    types = ["full" if indexer else "shared" for indexer in indexers]
    return write_deepseek_v32(model) | {"indexer_types": types}


GLM4_MOE = Family(
    types=("glm4_moe",),
    read=read_glm4_moe,
    writer=Writer(write_glm4_moe, "Glm4MoeForCausalLM"),
    gguf=Gguf(("glm4moe",)),
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 151_552,
        "hidden_size": 4096,
        "num_hidden_layers": 46,
        "max_position_embeddings": 131_072,
        "intermediate_size": 10_944,
        "num_attention_heads": 96,
        "num_key_value_heads": 8,
        "moe_intermediate_size": 1408,
        "num_experts_per_tok": 8,
        "n_shared_experts": 1,
        "num_experts": 128,
        "first_k_dense_replace": 1,
        "partial_rotary_factor": 0.5,
    },
)


GLM_MOE_DSA = Family(
    types=("glm_moe_dsa",),
    read=read_glm_moe_dsa,
    writer=Writer(write_glm_moe_dsa, "GlmMoeDsaForCausalLM"),
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("glm-dsa",), {**LATENT_GGUF_KEYS, **INDEXER_GGUF_KEYS}),
    defaults={
        "vocab_size": 154_880,
        "hidden_size": 6144,
        "num_hidden_layers": 78,
        "max_position_embeddings": 202_752,
        "intermediate_size": 12_288,
        "moe_intermediate_size": 2048,
        "num_attention_heads": 64,
        "n_shared_experts": 1,
        "num_experts": 256,
        "kv_lora_rank": 512,
        "q_lora_rank": 2048,
        "qk_rope_head_dim": 64,
        "v_head_dim": 256,
        "qk_nope_head_dim": 192,
        "num_experts_per_tok": 8,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 32,
        "first_k_dense_replace": 3,
        "index_skip_topk_offset": 2,
    },
)


GLM4V_MOE_TEXT = Family(
    types=("glm4v_moe_text",),
    read=read_glm4_moe,
    aliases=GLM4_MOE.aliases,
    defaults={
        **GLM4_MOE.defaults,
        "vocab_size": 151_424,
        "max_position_embeddings": 65_536,
        "attention_bias": True,
    },
)


GLM4_MOE_LITE = Family(
    types=("glm4_moe_lite",),
    read=read_deepseek_v3,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 154_880,
        "hidden_size": 2048,
        "num_hidden_layers": 47,
        "max_position_embeddings": 202_752,
        "intermediate_size": 10_240,
        "num_attention_heads": 20,
        "moe_intermediate_size": 1536,
        "n_shared_experts": 1,
        "num_experts": 64,
        "num_experts_per_tok": 4,
        "first_k_dense_replace": 1,
        "kv_lora_rank": 512,
        "q_lora_rank": 768,
        "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 192,
        "v_head_dim": 256,
    },
)


GLM5_NEXT_TEXT = Family(
    types=("glm5_next_text",),
    read=read_glm5_next,
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(
        ("glm5-next",),
        {
            **LATENT_GGUF_KEYS,
            **INDEXER_GGUF_KEYS,
            **KDA_GGUF_KEYS,
            "index_kpool": "attention.indexer.kpool",
            "hc_mult": "hyper_connection.count",
        },
    ),
    defaults={
        "vocab_size": 154_880,
        "hidden_size": 4096,
        "num_hidden_layers": 45,
        "max_position_embeddings": 1_048_576,
        "intermediate_size": 12_288,
        "num_attention_heads": 64,
        "moe_intermediate_size": 2048,
        "n_shared_experts": 1,
        "num_experts": 288,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 3,
        "kv_lora_rank": 512,
        "q_lora_rank": 1536,
        "qk_nope_head_dim": 256,
        "v_head_dim": 256,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 32,
        "index_kpool": 16,
        "index_skip_topk_offset": 2,
        "linear_head_dim": 128,
        "linear_num_heads": 64,
        "linear_conv_kernel_dim": 4,
        "hc_mult": 4,
    },
)
