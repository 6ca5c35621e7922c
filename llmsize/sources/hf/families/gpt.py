"""GPT-2 and its kin: LayerNorm, and a plain MLP."""

from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    mlp,
    multi_head_attention,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope
from llmsize.specs.feedforward import Mlp
from llmsize.specs.rope import Rope


def gpt2(config: Config) -> Architecture:
    return _with_learned_positions(config, kv_heads=None)


def gpt_bigcode(config: Config) -> Architecture:
    return _with_learned_positions(config, kv_heads=1 if config.flag("multi_query") else None)


def _with_learned_positions(config: Config, kv_heads: int | None) -> Architecture:
    if config.flag("add_cross_attention"):
        raise config.unsupported("add_cross_attention", "cross-attention")
    attention = multi_head_attention(config, kv_heads=kv_heads, bias=True, fused=True)
    layers = stack(config, attention, _plain_mlp(config, "n_inner", bias=True))
    return Architecture(layers, norm="layer", learned_positions=True)


def gptj(config: Config) -> Architecture:
    rope = Rope(base=10_000, dims=config.optional_size("rotary_dim"))
    beside = _plain_mlp(config, "n_inner", bias=True, parallel=True, norms="none")
    layers = stack(config, multi_head_attention(config, rope=rope), beside)
    return Architecture(layers, norm="layer", head_bias=True)


def gpt_neox(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    bias, parallel = config.flag("attention_bias"), config.flag("use_parallel_residual")
    attention = multi_head_attention(config, bias=bias, fused=True, rope=rope)
    feedforward = mlp(config, gated=False, bias=True, parallel=parallel)
    return Architecture(stack(config, attention, feedforward), norm="layer")


def opt(config: Config) -> Architecture:
    bias, pre_norm = config.flag("enable_bias"), config.flag("do_layer_norm_before")
    norms = "before" if pre_norm else "after"
    attention = multi_head_attention(config, bias=bias, norms=norms)
    embedding_dim = config.optional_size("word_embed_proj_dim")
    return Architecture(
        stack(config, attention, mlp(config, "ffn_dim", gated=False, bias=bias, norms=norms)),
        norm="layer" if config.flag("layer_norm_elementwise_affine") else "plain",
        learned_positions=True,
        position_offset=2,
        embedding_dim=None if embedding_dim == config.hidden_size else embedding_dim,
        final_norm=pre_norm and not config.flag("_remove_final_layer_norm"),
    )


def bloom(config: Config) -> Architecture:
    attention = multi_head_attention(config, bias=True, fused=True)
    layers = stack(config, attention, Mlp(expand=4, gated=False, bias=True))
    return Architecture(layers, norm="layer", embedding_norm=True)


def mpt(config: Config) -> Architecture:
    options = config.section("attn_config", {"alibi": True, "attn_type": "multihead_attention"})
    usual = options.flag("alibi") and options.text("attn_type") == "multihead_attention"
    if not usual or options.flag("qk_ln"):
        raise config.unsupported("attn_config", "MPT with other than plain ALiBi attention")
    if not config.flag("no_bias"):
        raise config.unsupported("no_bias", "MPT with biases")
    feedforward = Mlp(expand=config.number("expansion_ratio") or 4, gated=False)
    layers = stack(config, multi_head_attention(config, fused=True), feedforward)
    return Architecture(layers, norm="layer_no_bias")


def falcon(config: Config) -> Architecture:
    grouped, bias = config.flag("new_decoder_architecture"), config.flag("bias")
    kv_heads = 1 if config.flag("multi_query") else None
    attention = multi_head_attention(
        config,
        kv_heads=config.optional_size("num_key_value_heads") if grouped else kv_heads,
        bias=bias,
        fused=True,
        rope=None if config.flag("alibi") else read_rope(config),
    )
    parallel = config.flag("parallel_attn")
    norm_count = config.optional_size("num_ln_in_parallel_attn") or (2 if grouped else 1)
    norms = "none" if parallel and norm_count != 2 else "before"
    feedforward = _plain_mlp(config, "ffn_hidden_size", bias=bias, parallel=parallel, norms=norms)
    return Architecture(stack(config, attention, feedforward), norm="layer")


def starcoder2(config: Config) -> Architecture:
    bias = config.flag("use_bias")
    attention = windowed(config, grouped_attention(config, bias=bias))
    return Architecture(stack(config, attention, mlp(config, gated=False, bias=bias)), norm="layer")


def _plain_mlp(config: Config, width_key: str, **traits: Any) -> Mlp:
    """Four times the hidden size, unless the config says otherwise."""
    width = config.optional_size(width_key)
    return Mlp(width=width, expand=None if width else 4, gated=False, **traits)
