"""Youtu-LLM: latent attention in a dense model."""

from llmsize.sources.hf.builders import Architecture, latent_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family


def read_youtu(config: Config) -> Architecture:
    return Architecture(stack(config, latent_attention(config), mlp(config)))


YOUTU = Family(
    types=("youtu",),
    read=read_youtu,
    defaults={
        "vocab_size": 128_256,
        "hidden_size": 2048,
        "num_hidden_layers": 32,
        "max_position_embeddings": 131_072,
        "intermediate_size": 6144,
        "num_attention_heads": 16,
        "tie_word_embeddings": True,
        "kv_lora_rank": 512,
        "q_lora_rank": 1536,
        "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 128,
        "v_head_dim": 128,
    },
)
