"""Falcon, and Falcon-H1, which runs Mamba 2 beside attention."""

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    mlp,
    multi_head_attention,
    plain_mlp,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.mamba import MAMBA2_GGUF_KEYS, expanded_mamba2_mixer
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, has
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import Keys, first, mlp_keys, rope_keys
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import Model


def read_falcon(config: Config) -> Architecture:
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
    feedforward = plain_mlp(config, "ffn_hidden_size", bias=bias, parallel=parallel, norms=norms)
    return Architecture(stack(config, attention, feedforward), norm="layer")


def read_falcon_h1(config: Config) -> Architecture:
    bias_in, bias_out = config.flag("mamba_proj_bias"), config.flag("projectors_bias")
    mixer = expanded_mamba2_mixer(
        config,
        config.optional_size("mamba_d_ssm"),
        bias=bias_in if bias_in == bias_out else "in" if bias_in else "out",
        gated_norm=config.flag("mamba_rms_norm"),
        parallel=True,
        norms="none",
    )
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, grouped_attention(config), mixer, feedforward))


def write_falcon(model: Model) -> Keys:
    attention, feedforward = first(model, Attention), first(model, Mlp)
    kv_heads = attention.kv_heads or attention.heads
    keys = mlp_keys(model, "ffn_hidden_size") | {
        "num_attention_heads": attention.heads,
        "num_key_value_heads": kv_heads,
        "multi_query": kv_heads == 1,
        "new_decoder_architecture": kv_heads not in (1, attention.heads),
        "bias": bool(attention.bias),
        "parallel_attn": feedforward.parallel,
        "num_ln_in_parallel_attn": 1 if feedforward.norms == "none" else 2,
        "alibi": not attention.rope,
    }
    return keys | ({"rope_parameters": rope_keys(model, attention)} if attention.rope else {})


FALCON = Family(
    types=("falcon",),
    read=read_falcon,
    ignores=("num_key_value_heads",),
    writer=Writer(write_falcon, "FalconForCausalLM"),
    aliases={"num_key_value_heads": ("num_kv_heads",)},
    gguf=Gguf(
        ("falcon",),
        {
            "new_decoder_architecture": True,
            "num_ln_in_parallel_attn": lambda file: 2 if file.has("attn_norm_2") else 1,
            "ffn_hidden_size": "feed_forward_length",
            "bias": has("attn_qkv.bias"),
        },
    ),
    defaults={
        "vocab_size": 65_024,
        "hidden_size": 4544,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "num_attention_heads": 71,
        "multi_query": True,
        "parallel_attn": True,
        "tie_word_embeddings": True,
    },
)


FALCON_H1 = Family(
    types=("falcon_h1",),
    read=read_falcon_h1,
    ignores=("mamba_expand",),
    gguf=Gguf(
        ("falcon-h1",),
        {
            **MAMBA2_GGUF_KEYS,
            "mamba_d_ssm": "ssm.inner_size",
            "mamba_rms_norm": has("ssm_norm"),
            "projectors_bias": has("ssm_out.bias"),
        },
    ),
    defaults={
        "vocab_size": 128_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 8192,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "mamba_d_ssm": 1024,
        "mamba_n_heads": 128,
        "mamba_n_groups": 1,
        "mamba_d_state": 256,
        "mamba_d_conv": 4,
        "mamba_conv_bias": True,
    },
)
