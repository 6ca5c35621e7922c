"""A.X K1 and K2: DeepSeek V3 and V3.2, with more norms and gates."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    latent_attention,
    mlp,
    moe_with_shared_experts,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import DEEPSEEK_V3, read_indexer
from llmsize.sources.hf.family import Family
from llmsize.specs.part import ExtraWeight


def read_axk1(config: Config) -> Architecture:
    experts = moe_with_shared_experts(config, norms="both")
    feedforward = choose(sparse_layers(config), experts, mlp(config))
    return Architecture(stack(config, latent_attention(config), feedforward))


def read_axk2(config: Config) -> Architecture:
    rank, q_rank = config.size("gated_norm_rank"), config.size("q_lora_rank")
    norm_gate = (
        ExtraWeight(name="norm_gate_down", shape=(rank, "hidden_size"), component="norm"),
        ExtraWeight(name="norm_gate_up", shape=("hidden_size", rank), component="norm"),
    )
    plain = latent_attention(config, top_k=config.size("index_topk"), indexer=read_indexer(config))
    # The queries and a gate come from the low-rank query both before and after its norm.
    query_shape = (plain.heads * (plain.nope_dim + plain.rope_dim), q_rank)
    gate_shape = (plain.heads * plain.v_dim, 2 * q_rank)
    beside_query = (
        ExtraWeight(name="q_up_unnormed", shape=query_shape, component="attention"),
        ExtraWeight(name="q_gate", shape=gate_shape, component="attention"),
    )
    attention = plain.replace(extra_weights=beside_query + norm_gate)
    experts = moe_with_shared_experts(config, extra_weights=norm_gate)
    return Architecture(
        stack(config, attention, choose(sparse_layers(config), experts, mlp(config)))
    )


AXK1 = Family(
    types=("axk1",),
    read=read_axk1,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        **DEEPSEEK_V3.defaults,
        "vocab_size": 163_840,
        "max_position_embeddings": 32_768,
        "num_attention_heads": 64,
        "num_experts": 192,
        "first_k_dense_replace": 1,
    },
)


AXK2 = Family(
    types=("axk2",),
    read=read_axk2,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 163_840,
        "hidden_size": 2048,
        "num_hidden_layers": 48,
        "max_position_embeddings": 131_072,
        "intermediate_size": 5120,
        "num_attention_heads": 32,
        "moe_intermediate_size": 512,
        "n_shared_experts": 1,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 1,
        "kv_lora_rank": 128,
        "q_lora_rank": 384,
        "qk_rope_head_dim": 32,
        "qk_nope_head_dim": 64,
        "v_head_dim": 64,
        "index_topk": 2048,
        "index_head_dim": 128,
        "index_n_heads": 16,
        "gated_norm_rank": 16,
    },
)
