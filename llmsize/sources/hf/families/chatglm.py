"""The dense GLMs: ChatGLM 2 and 3, GLM-4, and the language models of GLM-4V and GLM-OCR."""

from typing import Any

from llmsize.sources.hf.builders import (
    Architecture,
    grouped_attention,
    mlp,
    multi_head_attention,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.rope import read_rope
from llmsize.specs.part import Norms
from llmsize.specs.rope import Rope


def read_chatglm(config: Config) -> Architecture:
    bias, grouped = config.flag("add_bias_linear"), config.flag("multi_query_attention")
    attention = multi_head_attention(
        config,
        kv_heads=config.size("multi_query_group_num") if grouped else None,
        head_dim=config.optional_size("kv_channels"),
        bias=bias or (config.flag("add_qkv_bias") and "qkv"),
        fused=True,
        rope=Rope(base=10_000 * (config.number("rope_ratio") or 1), fraction=0.5),
    )
    return Architecture(
        stack(config, attention, mlp(config, "ffn_hidden_size", bias=bias, fused=True)),
        vocab_size=config.optional_size("padded_vocab_size"),
        norm="rms" if config.flag("rmsnorm") else "layer",
        final_norm=config.flag("post_layer_norm"),
    )


def read_glm(config: Config) -> Architecture:
    return _glm(config, "before", bias=config.flag("attention_bias") and "qkv")


def read_glm4(config: Config) -> Architecture:
    return _glm(config, "both", bias=config.flag("attention_bias") and "qkv")


def read_glm4v(config: Config) -> Architecture:
    return _glm(config, "both", bias="qkv", head_dim=None)


def read_glm_ocr(config: Config) -> Architecture:
    return _glm(config, "both", bias=False)


def _glm(config: Config, norms: Norms, **traits: Any) -> Architecture:
    attention = grouped_attention(
        config, norms=norms, rope=read_rope(config, partial=True), **traits
    )
    return Architecture(stack(config, attention, mlp(config, norms=norms, fused=True)))


CHATGLM = Family(
    types=("chatglm",),
    read=read_chatglm,
    remote_code=True,
    aliases={"max_position_embeddings": ("seq_length",)},
    defaults={"rmsnorm": True, "post_layer_norm": True},
)


GLM = Family(
    types=("glm",),
    read=read_glm,
    gguf=Gguf(("chatglm",)),
    defaults={
        "vocab_size": 151_552,
        "hidden_size": 4096,
        "num_hidden_layers": 40,
        "max_position_embeddings": 131_072,
        "intermediate_size": 13_696,
        "num_attention_heads": 32,
        "num_key_value_heads": 2,
        "head_dim": 128,
        "attention_bias": True,
        "partial_rotary_factor": 0.5,
    },
)


GLM4 = Family(
    types=("glm4",),
    read=read_glm4,
    gguf=Gguf(("glm4",)),
    defaults=GLM.defaults,
)


GLM4V_TEXT = Family(
    types=("glm4v_text",),
    read=read_glm4v,
    defaults={
        "vocab_size": 151_552,
        "hidden_size": 4096,
        "num_hidden_layers": 40,
        "max_position_embeddings": 32_768,
        "intermediate_size": 13_696,
        "num_attention_heads": 32,
        "num_key_value_heads": 2,
    },
)


GLM_OCR_TEXT = Family(
    types=("glm_ocr_text",),
    read=read_glm_ocr,
    defaults={
        "vocab_size": 59_392,
        "hidden_size": 1024,
        "num_hidden_layers": 16,
        "max_position_embeddings": 131_072,
        "intermediate_size": 4096,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
    },
)
