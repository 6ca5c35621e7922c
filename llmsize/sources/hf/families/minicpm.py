"""MiniCPM: Llama, then with latent attention (3), then with gated attention and experts (5)."""

from llmsize.errors import quoted
from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    latent_attention,
    mlp,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import LATENT_GGUF_KEYS, dense_then_sparse
from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.families.qwen import read_qwen2, read_qwen3
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf

_VERSIONS = {"2.5": read_llama, "2.6": read_qwen2, "4.0": read_llama, "4.5": read_qwen3}


def read_minicpm3(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, latent_attention(config), feedforward))


def read_minicpm5_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, gate=True)
    return Architecture(stack(config, attention, dense_then_sparse(config)))


def read_minicpmv(config: Config) -> Architecture:
    """MiniCPM-V and -o keep their language model's keys at the top, and `version` says which."""
    read = _VERSIONS.get(str(config.raw("version")))
    if not read:
        raise config.unsupported("version", f"version {quoted(config.raw('version'))}")
    return read(config)


MINICPM3 = Family(
    types=("minicpm3",),
    read=read_minicpm3,
    gguf=Gguf(("minicpm3",), LATENT_GGUF_KEYS),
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


MINICPM = Family(
    types=("minicpm",),
    read=read_llama,
    remote_code=True,
    gguf=Gguf(("minicpm",)),
    defaults={"tie_word_embeddings": True},
)


MINICPM5_MOE = Family(
    types=("minicpm5_moe",),
    read=read_minicpm5_moe,
    aliases={"num_experts": ("n_routed_experts",)},
    defaults={
        "vocab_size": 130_560,
        "hidden_size": 2048,
        "num_hidden_layers": 28,
        "max_position_embeddings": 524_288,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "num_key_value_heads": 2,
        "head_dim": 128,
        "moe_intermediate_size": 512,
        "num_experts": 160,
        "num_experts_per_tok": 16,
        "n_shared_experts": 1,
        "first_k_dense_replace": 1,
        "rope_theta": 5_000_000,
    },
)


MINICPMV = Family(
    types=("minicpmv", "minicpmo"),
    read=read_minicpmv,
    remote_code=True,
    defaults={},
)
