"""Phi, and StableLM, which is built like it."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, moe, stack, windowed
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope


def phi(config: Config) -> Architecture:
    qk_norm = "head" if config.flag("qk_layernorm") else None
    rope = read_rope(config, partial=True)
    attention = grouped_attention(config, bias=True, qk_norm=qk_norm, rope=rope)
    beside = mlp(config, gated=False, bias=True, parallel=True, norms="none")
    return Architecture(stack(config, attention, beside), norm="layer", head_bias=True)


def phi3(config: Config) -> Architecture:
    # Early configs call LongRoPE "yarn".
    rope = read_rope(config, partial=True, scaling_is="longrope")
    attention = windowed(config, grouped_attention(config, bias=False, fused=True, rope=rope))
    return Architecture(stack(config, attention, mlp(config, fused=True)))


def phimoe(config: Config) -> Architecture:
    attention = windowed(config, grouped_attention(config))
    layers = stack(config, attention, moe(config, "intermediate_size"))
    return Architecture(layers, norm="layer", head_bias=config.flag("lm_head_bias"))


def stablelm(config: Config) -> Architecture:
    attention = grouped_attention(
        config,
        head_dim=None,
        bias=config.flag("use_qkv_bias") and "qkv",
        qk_norm="per_head" if config.flag("qk_layernorm") else None,
        rope=read_rope(config, partial=True),
    )
    parallel = config.flag("use_parallel_residual")
    feedforward = mlp(config, parallel=parallel, norms="none" if parallel else "before")
    return Architecture(stack(config, attention, feedforward), norm="layer")
