"""Seed-OSS."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has


def read_seed_oss(config: Config) -> Architecture:
    qkv, out = config.flag("attention_bias"), config.flag("attention_out_bias")
    attention = grouped_attention(config, bias=qkv if qkv == out else "qkv" if qkv else "out")
    return Architecture(stack(config, attention, mlp(config, bias=config.flag("mlp_bias"))))


SEED_OSS = Family(
    types=("seed_oss",),
    read=read_seed_oss,
    gguf=Gguf(("seed_oss",), {"attention_out_bias": has("attn_output.bias")}),
    defaults={
        "vocab_size": 155_136,
        "hidden_size": 4096,
        "num_hidden_layers": 64,
        "max_position_embeddings": 524_288,
        "intermediate_size": 27_648,
        "num_attention_heads": 80,
        "num_key_value_heads": 8,
        "attention_bias": True,
        "head_dim": 128,
    },
)
