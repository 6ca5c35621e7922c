"""The configs that a training step is run on: the model's own, and smaller ones like it."""

from collections.abc import Iterator, Mapping
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.sources.hf.registry import EVERY_ALIAS
from llmsize.sources.load import load
from llmsize.specs.model import Block, Model
from llmsize.training.torch_kernels import MAMBA2_CHUNK
from llmsize.validation.hf.build import library_call, library_config

# The most that each size may be in a narrowed model. A key's aliases are held to it too.
_NARROW = {
    **dict.fromkeys(("hidden_size", "word_embed_proj_dim"), 256),
    **dict.fromkeys(("intermediate_size", "intermediate_size_mlp", "ffn_dim"), 512),
    **dict.fromkeys(("ffn_hidden_size", "n_inner", "shared_intermediate_size"), 512),
    **dict.fromkeys(("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size"), 64),
    **dict.fromkeys(("vocab_size", "vocab_size_per_layer_input"), 2048),
    **dict.fromkeys(("num_attention_heads", "linear_num_heads", "index_n_heads"), 4),
    **dict.fromkeys(("q_lora_rank", "o_lora_rank", "moe_latent_size"), 128),
    **dict.fromkeys(("n_group", "topk_group", "mamba_n_groups", "o_groups"), 1),
    "moe_intermediate_size": 32,
    "num_experts": 16,
    "num_experts_per_tok": 4,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "mamba_num_heads": 8,
    "mamba_d_ssm": 512,
}


def text_config(model: Model) -> dict[str, Any]:
    """The language model's config with every default filled in, and with no dropout."""
    source = model.origin.label
    with library_call("read this config", source):
        config = library_config(model.origin.config or {}, source)
        data: dict[str, Any] = config.get_text_config().to_dict()
    rates = (key for key, value in data.items() if "drop" in key and isinstance(value, float))
    chunks = data.keys() & {"chunk_size", "mamba_chunk_size"}  # A spec has no field for it.
    return data | dict.fromkeys(rates, 0.0) | dict.fromkeys(chunks, MAMBA2_CHUNK)


def smaller_models(config: Mapping[str, Any]) -> Iterator[Model]:
    """With half the layers, and half again, down to the fewest that have every kind of block."""
    model = load(config)
    layers, fewest = model.layers, _fewest_layers(model)
    while layers > fewest:
        layers = max(layers // 2, fewest)
        if cut := _first_layers(config, model, layers):
            yield cut


def smallest_model(config: Mapping[str, Any]) -> Model | None:
    """The fewest layers, with few heads, narrow layers and a small vocabulary."""
    *_, shallow = load(config), *smaller_models(config)
    try:
        return load(_narrowed(shallow.origin.config or {}))
    except LlmsizeError:  # Its sizes depend on each other in some way that is not known here.
        return None


def _fewest_layers(model: Model) -> int:
    """Two at least, so that one layer's backward follows another's."""
    order = model.layer_blocks
    needed = max(2, *(order.index(name) + 1 for name in set(order)))
    return min(needed, model.layers)


def _first_layers(config: Mapping[str, Any], model: Model, layers: int) -> Model | None:
    """None if the cut config does not read back with the same kinds of block."""
    cut = {
        key: value[:layers] if isinstance(value, list) and len(value) == model.layers else value
        for key, value in config.items()
    }
    try:
        shorter = load(cut | dict.fromkeys(_names_in(config, "num_hidden_layers"), layers))
    except LlmsizeError:
        return None
    return shorter if _kinds(shorter) == _kinds(model) and shorter.layers == layers else None


def _kinds(model: Model) -> set[Block]:
    return {model.blocks[name] for name in model.layer_blocks}


def _narrowed(config: Mapping[str, Any]) -> dict[str, Any]:
    sizes: dict[str, Any] = {
        name: min(config[name], most)
        for key, most in _NARROW.items()
        for name in _names_in(config, key)
        if type(config[name]) is int
    }
    heads = next(iter(_names_in(config, "num_attention_heads")), None)
    for name in _names_in(config, "num_key_value_heads"):
        if heads and config[name]:
            sizes[name] = min(config[name], 2) if config[name] < config[heads] else sizes[heads]
    # Mamba 2's heads must make up its channels, which have shrunk with the hidden size.
    for heads, head_dim in (("mamba_n_heads", "mamba_d_head"), ("num_heads", "head_dim")):
        if config.keys() >= {heads, head_dim}:
            expand = config.get("mamba_expand") or config.get("expand") or 2
            channels = sizes.get("mamba_d_ssm") or expand * sizes["hidden_size"]
            sizes |= {heads: 8, head_dim: channels // 8}
    return {**config, **sizes, "pad_token_id": None}


def _names_in(config: Mapping[str, Any], key: str) -> list[str]:
    return [name for name in (key, *EVERY_ALIAS.get(key, ())) if name in config]
