"""StarCoder 2."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack, windowed
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has


def read_starcoder2(config: Config) -> Architecture:
    bias = config.flag("use_bias")
    attention = windowed(config, grouped_attention(config, bias=bias))
    return Architecture(stack(config, attention, mlp(config, gated=False, bias=bias)), norm="layer")


STARCODER2 = Family(
    types=("starcoder2",),
    read=read_starcoder2,
    gguf=Gguf(("starcoder2",), {"use_bias": has("attn_q.bias", "attn_qkv.bias")}),
    defaults={
        "vocab_size": 49_152,
        "hidden_size": 3072,
        "num_hidden_layers": 30,
        "max_position_embeddings": 4096,
        "intermediate_size": 12_288,
        "num_attention_heads": 24,
        "num_key_value_heads": 2,
        "use_bias": True,
        "tie_word_embeddings": True,
    },
)
