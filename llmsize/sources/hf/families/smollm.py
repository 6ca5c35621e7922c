"""SmolLM 3, which leaves RoPE out of some layers."""

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    local_layers,
    mlp,
    rotating_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf


def read_smollm3(config: Config) -> Architecture:
    rotating = rotating_layers(config)
    use_window = config.flag("use_sliding_window")
    local = local_layers(config, [use_window and not rotates for rotates in rotating])
    window = config.tokens("sliding_window") if use_window else None
    base = grouped_attention(config)
    kinds = {
        (is_local, rotates): base.replace(
            window=window if is_local else None, rope=base.rope if rotates else None
        )
        for is_local, rotates in set(zip(local, rotating, strict=True))
    }
    mixers = [kinds[kind] for kind in zip(local, rotating, strict=True)]
    return Architecture(stack(config, mixers, mlp(config, bias=config.flag("mlp_bias"))))


SMOLLM3 = Family(
    types=("smollm3",),
    read=read_smollm3,
    gguf=Gguf(("smollm3",)),
    defaults={
        "vocab_size": 128_256,
        "hidden_size": 2048,
        "num_hidden_layers": 36,
        "max_position_embeddings": 32_768,
        "intermediate_size": 11_008,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "no_rope_layer_interval": 4,
        "tie_word_embeddings": True,
        "rope_theta": 2_000_000,
    },
)
