"""Beam: gated attention, norms on both sides, and experts with no shared one."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    sparse_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, two_ropes
from llmsize.sources.hf.rope import rope_for, rope_section
from llmsize.specs.part import ExtraWeight
from llmsize.specs.rope import Rope


def read_beam(config: Config) -> Architecture:
    heads = config.size("num_attention_heads")
    gate_bias = ExtraWeight(name="gate_bias", shape=(heads,), component="attention")
    traits = {"qk_norm": "head", "gate": "channel", "norms": "both", "extra_weights": (gate_bias,)}
    full = grouped_attention(config, rope=_rope(config, "full_attention"), **traits)
    local = windowed(config, full, rope=_rope(config, "sliding_attention"))
    is_local = local_layers(config, [*all_but_every(config, 6)[:-1], False])
    feedforward = choose(
        sparse_layers(config), moe(config, norms="both"), mlp(config, norms="both")
    )
    return Architecture(
        stack(config, choose(is_local, local, full), feedforward),
        logit_softcap=config.number("final_logit_softcapping"),
    )


def _rope(config: Config, layer_type: str) -> Rope | None:
    """A type of layer with no settings has no RoPE."""
    return rope_for(config, layer_type) if rope_section(config).raw(layer_type) else None


BEAM = Family(
    types=("beam",),
    read=read_beam,
    gguf=Gguf(
        ("beam",),
        {
            "rope_parameters": lambda file: {
                "sliding_attention": two_ropes(file)["sliding_attention"]
            }
        },
    ),
    defaults={
        "vocab_size": 151_936,
        "hidden_size": 5120,
        "num_hidden_layers": 52,
        "max_position_embeddings": 8192,
        "intermediate_size": 20_480,
        "num_attention_heads": 48,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "sliding_window": 512,
        "moe_intermediate_size": 2560,
        "num_experts": 256,
        "num_experts_per_tok": 8,
        "first_k_dense_replace": 3,
        "final_logit_softcapping": 30,
        "rope_parameters": {"sliding_attention": {"rope_theta": 10_000}},
    },
)
