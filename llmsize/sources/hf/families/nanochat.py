"""nanochat: a plain MLP, and norms with no parameters."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family


def read_nanochat(config: Config) -> Architecture:
    layers = stack(config, grouped_attention(config, qk_norm="plain"), mlp(config, gated=False))
    softcap = config.number("final_logit_softcapping")
    return Architecture(layers, norm="plain", embedding_norm=True, logit_softcap=softcap)


NANOCHAT = Family(
    types=("nanochat",),
    read=read_nanochat,
    defaults={
        "vocab_size": 50_304,
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "max_position_embeddings": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 6,
        "final_logit_softcapping": 15,
    },
)
