"""Muse Glimmer: gated attention, norms on both sides, and no RoPE in global layers."""

from functools import cache

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    local_layers,
    mlp,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.rope import layer_bases
from llmsize.specs.attention import Attention


def read_muse_glimmer(config: Config) -> Architecture:
    full = grouped_attention(config, qk_norm="plain", gate="channel", norms="both")
    # Its period of four is counted back from the last layer.
    usual = [(config.layers - 1 - layer) % 4 != 0 for layer in range(config.layers)]
    rotates = [base > 0 for base in layer_bases(config) or ()] or usual

    @cache
    def attention(is_local: bool, has_rope: bool) -> Attention:
        mixer = windowed(config, full) if is_local else full
        return mixer if has_rope else mixer.replace(rope=None)

    mixers = list(map(attention, local_layers(config, usual), rotates))
    return Architecture(
        stack(config, mixers, mlp(config, norms="both")),
        norm="centered_rms",
        logit_softcap=config.number("final_logit_softcapping"),
    )


MUSE_GLIMMER_TEXT = Family(
    types=("muse_glimmer_text",),
    read=read_muse_glimmer,
    gguf=Gguf(("muse-glimmer",), parameters_per_element={"attn_q_norm": 0, "attn_k_norm": 0}),
    defaults={
        "vocab_size": 202_048,
        "hidden_size": 6656,
        "num_hidden_layers": 52,
        "max_position_embeddings": 131_072,
        "intermediate_size": 19_968,
        "num_attention_heads": 32,
        "num_key_value_heads": 2,
        "head_dim": 128,
        "sliding_window": 2048,
        "final_logit_softcapping": 20,
    },
)
