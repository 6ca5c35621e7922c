"""Llama 4: chunked attention with RoPE, and every few layers, full attention without."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    rotating_layers,
    stack,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import Keys, attention_keys, each_layer, mlp_keys, moe_keys
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model


def read_llama4(config: Config) -> Architecture:
    rotating = rotating_layers(config)
    meanings = {"chunked_attention": True, "full_attention": False}
    chunked = config.per_layer("layer_types", meanings) or rotating
    base = grouped_attention(config, rope=None)
    rotary = {"rope": read_rope(config), "qk_norm": "plain" if config.flag("use_qk_norm") else None}
    chunk = config.tokens("attention_chunk_size")
    kinds = {
        (is_chunked, rotates): base.replace(
            chunk=chunk if is_chunked else None, **(rotary if rotates else {})
        )
        for is_chunked, rotates in set(zip(chunked, rotating, strict=True))
    }
    mixers = [kinds[kind] for kind in zip(chunked, rotating, strict=True)]

    sparse = config.indices("moe_layers")
    if sparse is None:
        step = config.size("interleave_moe_layer_step")
        sparse = frozenset(range(step - 1, config.layers, step))
    experts = with_shared_experts(moe(config, "intermediate_size"))
    is_sparse = (layer in sparse for layer in range(config.layers))
    feedforward = choose(is_sparse, experts, mlp(config, "intermediate_size_mlp"))
    return Architecture(stack(config, mixers, feedforward))


def write_llama4(model: Model) -> Keys:
    layers = [part for part in each_layer(model, Attention) if part]
    keys = attention_keys(model) | moe_keys(model, "intermediate_size")
    keys |= mlp_keys(model, "intermediate_size_mlp")
    return keys | {
        "no_rope_layers": [int(bool(part.rope)) for part in layers],
        "layer_types": ["chunked_attention" if part.chunk else "full_attention" for part in layers],
        "attention_chunk_size": next((part.chunk for part in layers if part.chunk), None),
        "use_qk_norm": any(part.qk_norm for part in layers),
        "moe_layers": [layer for layer, part in enumerate(each_layer(model, Moe)) if part],
    }


def _has_chunks(file: Converted) -> bool:
    """A window of 0 turns off the chunks, and with them the layers that have no RoPE."""
    return bool(file.settings.raw("attention.sliding_window") != 0)


_GGUF_KEYS: GgufKeys = {
    "intermediate_size": "expert_feed_forward_length",
    "intermediate_size_mlp": "feed_forward_length",
    "interleave_moe_layer_step": "interleave_moe_layer_step",
    # The file holds none of these. They are fixed in llama.cpp's src/models/llama4.cpp.
    "attention_chunk_size": lambda file: 8192 if _has_chunks(file) else None,
    "no_rope_layer_interval": lambda file: 4 if _has_chunks(file) else file.layers + 1,
    "use_qk_norm": lambda file: file.settings.count("expert_count") != 128,
}


LLAMA4_TEXT = Family(
    types=("llama4_text",),
    read=read_llama4,
    writer=Writer(write_llama4, "Llama4ForCausalLM"),
    aliases={"num_experts": ("num_local_experts",)},
    gguf=Gguf(("llama4",), _GGUF_KEYS),
    defaults={
        "vocab_size": 202_048,
        "hidden_size": 5120,
        "num_hidden_layers": 48,
        "max_position_embeddings": 131_072,
        "intermediate_size": 8192,
        "intermediate_size_mlp": 16_384,
        "num_attention_heads": 40,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "num_experts_per_tok": 1,
        "num_experts": 16,
        "interleave_moe_layer_step": 1,
        "use_qk_norm": True,
        "no_rope_layer_interval": 4,
        "attention_chunk_size": 8192,
        "rope_theta": 500_000,
    },
)


LLAMA4 = Wrapper(
    types=("llama4",),
    text=LLAMA4_TEXT,
    tower=towers.llama4,
    text_decides_tying=True,
    defaults={
        "vision_config": {
            "hidden_size": 768,
            "num_hidden_layers": 34,
            "intermediate_size": 5632,
            "vision_output_dim": 7680,
            "image_size": 448,
            "patch_size": 14,
            "projector_input_dim": 4096,
            "projector_output_dim": 4096,
        }
    },
)
