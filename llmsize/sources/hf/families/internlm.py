"""InternLM 2 and 3: Llama under other keys."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import LLAMA
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has


def read_internlm3(config: Config) -> Architecture:
    """Published configs have `qkv_bias`, and `bias` for every other matrix."""
    has_bias = config.flag("bias") or config.flag("mlp_bias")
    qkv_bias = config.flag("attention_bias")
    bias = has_bias if qkv_bias == has_bias else "qkv" if qkv_bias else "out"
    return Architecture(
        stack(config, grouped_attention(config, bias=bias), mlp(config, bias=has_bias))
    )


def read_internlm2(config: Config) -> Architecture:
    attention = grouped_attention(config, head_dim=None, bias=config.flag("bias"), fused=True)
    return Architecture(stack(config, attention, mlp(config)))


INTERNLM2 = Family(
    types=("internlm2",),
    read=read_internlm2,
    remote_code=True,
    gguf=Gguf(("internlm2",), {"bias": has("attn_q.bias")}),
    defaults={**LLAMA.defaults, "vocab_size": 103_168, "bias": True},
)


INTERNLM3 = Family(
    types=("internlm3",),
    read=read_internlm3,
    aliases={"attention_bias": ("qkv_bias",)},
    defaults={
        "vocab_size": 128_512,
        "hidden_size": 4096,
        "num_hidden_layers": 48,
        "max_position_embeddings": 32_768,
        "intermediate_size": 10_240,
        "num_attention_heads": 32,
        "num_key_value_heads": 2,
        "head_dim": 128,
    },
)
