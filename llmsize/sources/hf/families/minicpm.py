"""MiniCPM 3: latent attention in a dense model."""

from llmsize.sources.hf.builders import Architecture, latent_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family


def read_minicpm3(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, latent_attention(config), feedforward))


MINICPM3 = Family(
    types=("minicpm3",),
    read=read_minicpm3,
    defaults={
        "vocab_size": 73_448,
        "hidden_size": 2560,
        "num_hidden_layers": 62,
        "max_position_embeddings": 32_768,
        "intermediate_size": 6400,
        "num_attention_heads": 40,
        "tie_word_embeddings": True,
        "kv_lora_rank": 256,
        "q_lora_rank": 768,
        "qk_nope_head_dim": 64,
        "qk_rope_head_dim": 32,
    },
)
