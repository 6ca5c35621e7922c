"""MiniMax M2."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, moe, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import Keys, attention_keys, moe_keys
from llmsize.specs.model import Model


def read_minimax_m2(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    if rope.fraction == 1 and not config.has("partial_rotary_factor"):
        rope = rope.replace(dims=config.optional_size("rotary_dim"))
    attention = grouped_attention(config, bias=False, qk_norm="full", rope=rope)
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def write_minimax_m2(model: Model) -> Keys:
    return attention_keys(model) | moe_keys(model, "intermediate_size")


MINIMAX_M2 = Family(
    types=("minimax_m2",),
    read=read_minimax_m2,
    write=write_minimax_m2,
    gguf=("minimax-m2",),
    aliases={"num_experts": ("num_local_experts",)},
    defaults={
        "vocab_size": 200_064,
        "hidden_size": 3072,
        "num_hidden_layers": 62,
        "max_position_embeddings": 196_608,
        "intermediate_size": 1536,
        "num_attention_heads": 48,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "rope_theta": 5_000_000,
    },
)
