"""EXAONE 3, which is built as Llama is, EXAONE 4, and EXAONE with experts."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    grouped_attention,
    mlp,
    rope_in_windows_only,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import dense_then_sparse
from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.attention import Attention
from llmsize.specs.model import AnyPart


def read_exaone4(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False, qk_norm="head", norms="after")
    feedforward = mlp(config, norms="after")
    return Architecture(stack(config, _mixers(config, attention), feedforward))


def read_exaone_moe(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False, qk_norm="head")
    return Architecture(stack(config, _mixers(config, attention), dense_then_sparse(config)))


def _mixers(config: Config, attention: Attention) -> list[AnyPart]:
    pattern = config.raw("sliding_window_pattern")  # A period, or letters such as "LLLG".
    is_letters = isinstance(pattern, str) and pattern.isalpha()
    period = len(pattern) if is_letters else config.count("sliding_window_pattern") or 4
    return rope_in_windows_only(config, attention, all_but_every(config, period))


EXAONE = Family(
    types=("exaone",),
    read=read_llama,
    gguf=Gguf(("exaone",)),
    defaults={
        "vocab_size": 102_400,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "rope_theta": 500_000,
    },
)


EXAONE4 = Family(
    types=("exaone4",),
    read=read_exaone4,
    gguf=Gguf(("exaone4",)),
    defaults={
        "vocab_size": 102_400,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 16_384,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "sliding_window": 4096,
        "sliding_window_pattern": 4,
    },
)


EXAONE_MOE = Family(
    types=("exaone_moe",),
    read=read_exaone_moe,
    gguf=Gguf(("exaone-moe",)),
    defaults={
        **EXAONE4.defaults,
        "first_k_dense_replace": 1,
        "moe_intermediate_size": 1024,
        "num_experts": 64,
        "num_experts_per_tok": 8,
        "n_shared_experts": 1,
    },
)
