"""BitNet b1.58: Llama, with a norm before each part's last matrix."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.part import ExtraWeight


def read_bitnet(config: Config) -> Architecture:
    def inner_norm(size: int | str) -> tuple[ExtraWeight]:
        return (ExtraWeight(name="inner_norm", shape=(size,), component="norm"),)

    attention = grouped_attention(config, extra_weights=inner_norm("hidden_size"))
    feedforward = mlp(config, extra_weights=inner_norm(config.size("intermediate_size")))
    return Architecture(stack(config, attention, feedforward))


BITNET = Family(
    types=("bitnet",),
    read=read_bitnet,
    gguf=Gguf(("bitnet",)),
    defaults={
        "vocab_size": 128_256,
        "hidden_size": 2560,
        "num_hidden_layers": 30,
        "max_position_embeddings": 2048,
        "intermediate_size": 6912,
        "num_attention_heads": 20,
        "num_key_value_heads": 5,
        "rope_theta": 500_000,
    },
)
