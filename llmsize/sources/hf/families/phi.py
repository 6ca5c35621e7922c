"""Phi 1 to 4, and Phi 3.5 MoE."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, moe, stack, windowed
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf, has
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import Keys, attention_keys, local_attention, mlp_keys
from llmsize.specs.model import Model


def read_phi(config: Config) -> Architecture:
    qk_norm = "head" if config.flag("qk_layernorm") else None
    rope = read_rope(config, partial=True)
    attention = grouped_attention(config, bias=True, qk_norm=qk_norm, rope=rope)
    beside = mlp(config, gated=False, bias=True, parallel=True, norms="none")
    return Architecture(stack(config, attention, beside), norm="layer", head_bias=True)


def read_phi3(config: Config) -> Architecture:
    # Early configs call LongRoPE "yarn".
    rope = read_rope(config, partial=True, scaling_is="longrope")
    attention = windowed(config, grouped_attention(config, bias=False, fused=True, rope=rope))
    return Architecture(stack(config, attention, mlp(config, fused=True)))


def read_phimoe(config: Config) -> Architecture:
    attention = windowed(config, grouped_attention(config))
    layers = stack(config, attention, moe(config, "intermediate_size"))
    return Architecture(layers, norm="layer", head_bias=config.flag("lm_head_bias"))


def write_phi3(model: Model) -> Keys:
    keys = attention_keys(model) | mlp_keys(model)
    original = keys["rope_parameters"].get("original_max_position_embeddings")
    if original:  # The type's default for this would win over the one in rope_parameters.
        keys["original_max_position_embeddings"] = original
    return keys | {"sliding_window": local_attention(model).window}


PHI = Family(
    types=("phi",),
    read=read_phi,
    gguf=Gguf(("phi2",), {"qk_layernorm": has("attn_q_norm")}),
    defaults={
        "vocab_size": 51_200,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "partial_rotary_factor": 0.5,
    },
)


PHI3 = Family(
    types=("phi3",),
    read=read_phi3,
    writer=Writer(write_phi3, "Phi3ForCausalLM"),
    gguf=Gguf(
        ("phi3",), {"original_max_position_embeddings": "rope.scaling.original_context_length"}
    ),
    defaults={
        "vocab_size": 32_064,
        "hidden_size": 3072,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "original_max_position_embeddings": 4096,
    },
)


PHIMOE = Family(
    types=("phimoe",),
    read=read_phimoe,
    gguf=Gguf(("phimoe",), {"lm_head_bias": has("output.bias")}),
    defaults={
        "vocab_size": 32_064,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 131_072,
        "intermediate_size": 6400,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "num_experts_per_tok": 2,
        "num_experts": 16,
        "rope_theta": 1_000_000,
    },
)


PHI3_V = Wrapper(types=("phi3_v",), text=PHI3)
