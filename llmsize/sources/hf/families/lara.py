"""Lara Mini: DeltaNet, windows with RoPE and global layers without, all over experts."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, moe, stack, windowed
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.qwen_next import gated_deltanet
from llmsize.sources.hf.family import Family
from llmsize.specs.model import AnyPart

_USUAL = ("linear", "sliding", "linear", "full", "sliding")


def read_lara_mini(config: Config) -> Architecture:
    attention = grouped_attention(config, qk_norm="head")
    mixers: dict[str, AnyPart] = {
        "linear_attention": gated_deltanet(config),
        "sliding_attention": windowed(config, attention),
        "full_attention": attention.replace(rope=None),
    }
    usual = [mixers[f"{_USUAL[layer % len(_USUAL)]}_attention"] for layer in range(config.layers)]
    experts = moe(config, shared_width=config.count("shared_expert_intermediate_size"))
    return Architecture(stack(config, config.per_layer("layer_types", mixers) or usual, experts))


LARA_MINI = Family(
    types=("lara_mini",),
    read=read_lara_mini,
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 1024,
        "num_hidden_layers": 34,
        "max_position_embeddings": 131_072,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "tie_word_embeddings": True,
        "sliding_window": 512,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_num_key_heads": 8,
        "linear_num_value_heads": 16,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts": 128,
        "num_experts_per_tok": 4,
    },
)
